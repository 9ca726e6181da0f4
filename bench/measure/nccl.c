/* An allreduce by calling NCCL itself: the baseline for the NCCL back end. */
#include "bench/measure/trial.h"

#include "ompi_cuda_config.h"

#if OMPI_CUDA_HAVE_NCCL

#include <dlfcn.h>
#include <nccl.h>

/* Opened at run time, so that the other cases run without the library. */
#define NCCL(function, ...) CHECK_EQUAL(FIND(function)(__VA_ARGS__), ncclSuccess)
#define FIND(function) ((__typeof__(&(function))) find(#function))

static ncclComm_t communicator;
static CUstream stream;
static __typeof__(&ncclAllReduce) allreduce;

static void *find(const char *name)
{
    void *library = dlopen("libnccl.so.2", RTLD_NOW);
    void *function = library ? dlsym(library, name) : NULL;
    if (!function) {
        FAIL("%s", dlerror());
    }
    return function;
}

static void prepare(trial_t *trial)
{
    ncclUniqueId id;
    if (0 == test_rank) {
        NCCL(ncclGetUniqueId, &id);
    }
    MPI_Bcast(&id, sizeof(id), MPI_BYTE, 0, MPI_COMM_WORLD);
    NCCL(ncclCommInitRank, &communicator, test_ranks, id, test_rank);
    CHECK_CUDA(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    allreduce = FIND(ncclAllReduce);
    prepare_one_to_one(trial);
}

/* Waits for the result, as MPI_Allreduce must. */
static void run(trial_t *trial)
{
    CHECK_EQUAL(allreduce(trial->send, trial->receive, trial->count, ncclDouble, ncclSum,
                          communicator, stream),
                ncclSuccess);
    CHECK_CUDA(cuStreamSynchronize(stream));
}

static void release(trial_t *trial)
{
    (void) trial;
    NCCL(ncclCommDestroy, communicator);
    CHECK_CUDA(cuStreamDestroy(stream));
}

#endif

const bench_case_t nccl_cases[] = {
#if OMPI_CUDA_HAVE_NCCL
    {"nccl_allreduce", prepare, run, summed, release},
#endif
    {0},
};
