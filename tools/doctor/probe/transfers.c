/* Moves device data between the ranks, checks it, and notes which counters that raised. */
#include "tools/doctor/probe/probe.h"

#include <mpi.h>
#include <stdlib.h>

/* 1 MiB: large enough for the direct paths. */
#define ELEMENTS (1 << 18)
#define BYTES (ELEMENTS * sizeof(unsigned))

typedef struct {
    int rank;
    int size;
    driver_t *driver;
    CUdevice device;
    CUcontext context;
    CUdeviceptr source;
    CUdeviceptr target;
    unsigned *host;
} trial_t;

static void state_driver_failure(const trial_t *trial)
{
    fact_write(stdout, trial->rank, FACT_DRIVER_ERROR, 0, "%s", trial->driver->error);
    fact_write(stdout, trial->rank, FACT_DRIVER_STATE, 0, "%d", (int) DRIVER_FAILED);
}

static void insist(const trial_t *trial, bool succeeded)
{
    if (!succeeded) {
        state_driver_failure(trial);
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }
}

static bool open_gpu(trial_t *trial, int gpu)
{
    driver_t *driver = trial->driver;
    bool opened = DRIVER_CALL(driver, cuDeviceGet, &trial->device, gpu) &&
                  DRIVER_CALL(driver, cuDevicePrimaryCtxRetain, &trial->context, trial->device) &&
                  DRIVER_CALL(driver, cuCtxSetCurrent, trial->context) &&
                  DRIVER_CALL(driver, cuMemAlloc, &trial->source, BYTES) &&
                  DRIVER_CALL(driver, cuMemAlloc, &trial->target, BYTES);
    if (!opened) {
        state_driver_failure(trial);
    }
    return opened;
}

static void close_gpu(const trial_t *trial)
{
    driver_t *driver = trial->driver;
    insist(trial, 0 == trial->source || DRIVER_CALL(driver, cuMemFree, trial->source));
    insist(trial, 0 == trial->target || DRIVER_CALL(driver, cuMemFree, trial->target));
    insist(trial,
           NULL == trial->context || DRIVER_CALL(driver, cuDevicePrimaryCtxRelease, trial->device));
}

/* The sum of several ranks' patterns is the pattern of the sum of their seeds. */
static unsigned pattern(unsigned seed, unsigned index)
{
    return seed * (2 * index + 1) * 2654435761U;
}

static void fill(const trial_t *trial, CUdeviceptr buffer, unsigned seed)
{
    for (unsigned i = 0; i < ELEMENTS; i++) {
        trial->host[i] = pattern(seed, i);
    }
    insist(trial,
           DRIVER_CALL(trial->driver, cuMemcpyHtoD, buffer, trial->host, BYTES) &&
               driver_check(trial->driver, "cuCtxSynchronize", trial->driver->cuCtxSynchronize()));
}

static const char *check_target(const trial_t *trial, unsigned seed)
{
    insist(trial, DRIVER_CALL(trial->driver, cuMemcpyDtoH, trial->host, trial->target, BYTES));
    for (unsigned i = 0; i < ELEMENTS; i++) {
        if (trial->host[i] != pattern(seed, i)) {
            return "wrong";
        }
    }
    return "right";
}

static void state_outcome(const trial_t *trial, fact_t fact, int peer, const char *verdict)
{
    strings_t words = {0};
    strings_add(&words, verdict);
    counters_stop(&words);
    char *text = strings_join(&words, " ");
    fact_write(stdout, trial->rank, fact, peer, "%s", text);
    free(text);
    strings_free(&words);
}

static void try_pair(const trial_t *trial, int from, int to)
{
    if (trial->rank == from || trial->rank == to) {
        counters_start();
    }
    /* One message at a time, and none before its counters are watched. */
    MPI_Barrier(MPI_COMM_WORLD);
    if (trial->rank == from) {
        MPI_Send((void *) trial->source, ELEMENTS, MPI_UNSIGNED, to, 0, MPI_COMM_WORLD);
        state_outcome(trial, FACT_SENT, to, "sent");
    } else if (trial->rank == to) {
        fill(trial, trial->target, 0);
        MPI_Recv((void *) trial->target, ELEMENTS, MPI_UNSIGNED, from, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
        state_outcome(trial, FACT_RECEIVED, from, check_target(trial, from + 1));
    }
}

static void try_all(const trial_t *trial)
{
    fill(trial, trial->source, trial->rank + 1);
    for (int from = 0; from < trial->size; from++) {
        for (int to = 0; to < trial->size; to++) {
            if (from != to) {
                try_pair(trial, from, to);
            }
        }
    }
    fill(trial, trial->target, 0);
    counters_start();
    MPI_Allreduce((void *) trial->source, (void *) trial->target, ELEMENTS, MPI_UNSIGNED, MPI_SUM,
                  MPI_COMM_WORLD);
    state_outcome(trial, FACT_REDUCED, 0, check_target(trial, trial->size * (trial->size + 1) / 2));
    MPI_Barrier(MPI_COMM_WORLD);
}

void try_transfers(int rank, bool ready, driver_t *driver, int gpu)
{
    trial_t trial = {.rank = rank, .driver = driver, .host = new_array(BYTES, 1)};
    MPI_Comm_size(MPI_COMM_WORLD, &trial.size);
    int all_ready = ready && open_gpu(&trial, gpu);
    MPI_Allreduce(MPI_IN_PLACE, &all_ready, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
    if (all_ready) {
        try_all(&trial);
    }
    close_gpu(&trial);
    free(trial.host);
}
