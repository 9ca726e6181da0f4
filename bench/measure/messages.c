/* Contiguous messages and one-sided calls between two ranks. */
#include "bench/measure/trial.h"

#define MOST_IN_FLIGHT 16
#define BYTES_IN_FLIGHT (128 * MIB)

void ping_pong(const trial_t *trial, int count, MPI_Datatype type)
{
    for (int sender = 0; sender < 2; sender++) {
        if (sender == test_rank) {
            MPI_Send(trial->send, count, type, 1 - sender, 0, MPI_COMM_WORLD);
        } else {
            MPI_Recv(trial->receive, count, type, sender, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
    }
}

double from_peer(const trial_t *trial, size_t index)
{
    return sent(trial, 1 - test_rank, index);
}

static void prepare_latency(trial_t *trial)
{
    trial->operations = 2;
    trial_allocate(trial, trial->count, trial->count);
}

static void run_latency(trial_t *trial)
{
    ping_pong(trial, (int) trial->count, MPI_DOUBLE);
}

static void allocate_one_way(trial_t *trial, int sender)
{
    const size_t count = trial->count * (size_t) trial->operations;
    trial_allocate(trial, sender == test_rank ? count : 0, sender == test_rank ? 0 : count);
}

void prepare_in_flight(trial_t *trial)
{
    const size_t fit = BYTES_IN_FLIGHT / (trial->count * sizeof(double));
    CHECK(fit > 0);
    trial->operations = fit < MOST_IN_FLIGHT ? (int) fit : MOST_IN_FLIGHT;
    allocate_one_way(trial, 0);
}

static void run_bandwidth(trial_t *trial)
{
    MPI_Request requests[MOST_IN_FLIGHT];
    const int count = (int) trial->count;
    for (int i = 0; i < trial->operations; i++) {
        const size_t first = (size_t) i * trial->count;
        if (0 == test_rank) {
            MPI_Isend(trial->send + first, count, MPI_DOUBLE, 1, i, MPI_COMM_WORLD, &requests[i]);
        } else {
            MPI_Irecv(trial->receive + first, count, MPI_DOUBLE, 0, i, MPI_COMM_WORLD,
                      &requests[i]);
        }
    }
    MPI_Waitall(trial->operations, requests, MPI_STATUSES_IGNORE);
    /* A finished send may not have arrived yet. */
    MPI_Barrier(MPI_COMM_WORLD);
}

/* Over the program's own memory, which takes the btl; MPI_Win_allocate would bypass it. */
static void expose_on_rank_1(trial_t *trial, double *memory)
{
    const MPI_Aint size = 1 == test_rank ? (MPI_Aint) (trial->count * sizeof(double)) : 0;
    MPI_Win_create(memory, size, sizeof(double), MPI_INFO_NULL, MPI_COMM_WORLD, &trial->window);
    MPI_Win_lock_all(0, trial->window);
}

static void prepare_put(trial_t *trial)
{
    allocate_one_way(trial, 0);
    expose_on_rank_1(trial, trial->receive);
}

static void prepare_get(trial_t *trial)
{
    allocate_one_way(trial, 1);
    expose_on_rank_1(trial, trial->send);
}

static void run_put(trial_t *trial)
{
    const int count = (int) trial->count;
    if (0 == test_rank) {
        MPI_Put(trial->send, count, MPI_DOUBLE, 1, 0, count, MPI_DOUBLE, trial->window);
        MPI_Win_flush(1, trial->window);
    }
}

static void run_get(trial_t *trial)
{
    const int count = (int) trial->count;
    if (0 == test_rank) {
        MPI_Get(trial->receive, count, MPI_DOUBLE, 1, 0, count, MPI_DOUBLE, trial->window);
        MPI_Win_flush(1, trial->window);
    }
}

const bench_case_t message_cases[] = {
    {"latency", prepare_latency, run_latency, from_peer, NULL},
    {"bandwidth", prepare_in_flight, run_bandwidth, from_peer, NULL},
    {"put", prepare_put, run_put, from_peer, NULL},
    {"get", prepare_get, run_get, from_peer, NULL},
    {0},
};
