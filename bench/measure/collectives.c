/* Collectives. A size is that of one rank's block; the root is rank 0. */
#include "bench/measure/trial.h"

static MPI_Comm ring;

static size_t all_blocks(const trial_t *trial)
{
    return trial->count * (size_t) test_ranks;
}

static size_t at_root(size_t count)
{
    return 0 == test_rank ? count : 0;
}

static size_t in_own_block(const trial_t *trial, size_t index)
{
    return (size_t) test_rank * trial->count + index % trial->count;
}

void prepare_one_to_one(trial_t *trial)
{
    trial_allocate(trial, trial->count, trial->count);
}

static void prepare_in_place(trial_t *trial)
{
    trial->in_place = true;
    trial_allocate(trial, 0, trial->count);
}

static void prepare_reduce(trial_t *trial)
{
    trial_allocate(trial, trial->count, at_root(trial->count));
}

static void prepare_all_to_one(trial_t *trial)
{
    trial_allocate(trial, all_blocks(trial), trial->count);
}

static void prepare_one_to_all(trial_t *trial)
{
    trial_allocate(trial, trial->count, all_blocks(trial));
}

static void prepare_all_to_all(trial_t *trial)
{
    trial_allocate(trial, all_blocks(trial), all_blocks(trial));
}

static void prepare_gather(trial_t *trial)
{
    trial_allocate(trial, trial->count, at_root(all_blocks(trial)));
}

static void prepare_scatter(trial_t *trial)
{
    trial_allocate(trial, at_root(all_blocks(trial)), trial->count);
}

static void prepare_ring(trial_t *trial)
{
    const int periodic = 1;
    MPI_Cart_create(MPI_COMM_WORLD, 1, &test_ranks, &periodic, 0, &ring);
    trial_allocate(trial, 2 * trial->count, 2 * trial->count);
}

static void release_ring(trial_t *trial)
{
    (void) trial;
    MPI_Comm_free(&ring);
}

static void run_allreduce(trial_t *trial)
{
    MPI_Allreduce(trial->in_place ? MPI_IN_PLACE : trial->send, trial->receive, (int) trial->count,
                  MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static void run_iallreduce(trial_t *trial)
{
    MPI_Request request;
    MPI_Iallreduce(trial->send, trial->receive, (int) trial->count, MPI_DOUBLE, MPI_SUM,
                   MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void run_reduce(trial_t *trial)
{
    MPI_Reduce(trial->send, trial->receive, (int) trial->count, MPI_DOUBLE, MPI_SUM, 0,
               MPI_COMM_WORLD);
}

static void run_reduce_scatter_block(trial_t *trial)
{
    MPI_Reduce_scatter_block(trial->send, trial->receive, (int) trial->count, MPI_DOUBLE, MPI_SUM,
                             MPI_COMM_WORLD);
}

static void run_scan(trial_t *trial)
{
    MPI_Scan(trial->send, trial->receive, (int) trial->count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static void run_bcast(trial_t *trial)
{
    MPI_Bcast(trial->receive, (int) trial->count, MPI_DOUBLE, 0, MPI_COMM_WORLD);
}

static void run_gather(trial_t *trial)
{
    const int count = (int) trial->count;
    MPI_Gather(trial->send, count, MPI_DOUBLE, trial->receive, count, MPI_DOUBLE, 0,
               MPI_COMM_WORLD);
}

static void run_scatter(trial_t *trial)
{
    const int count = (int) trial->count;
    MPI_Scatter(trial->send, count, MPI_DOUBLE, trial->receive, count, MPI_DOUBLE, 0,
                MPI_COMM_WORLD);
}

static void run_allgather(trial_t *trial)
{
    const int count = (int) trial->count;
    MPI_Allgather(trial->send, count, MPI_DOUBLE, trial->receive, count, MPI_DOUBLE,
                  MPI_COMM_WORLD);
}

static void run_alltoall(trial_t *trial)
{
    const int count = (int) trial->count;
    MPI_Alltoall(trial->send, count, MPI_DOUBLE, trial->receive, count, MPI_DOUBLE, MPI_COMM_WORLD);
}

static void run_neighbor_alltoall(trial_t *trial)
{
    const int count = (int) trial->count;
    MPI_Neighbor_alltoall(trial->send, count, MPI_DOUBLE, trial->receive, count, MPI_DOUBLE, ring);
}

double summed(const trial_t *trial, size_t index)
{
    return sum_sent(trial, test_ranks, index);
}

static double own_block_summed(const trial_t *trial, size_t index)
{
    return summed(trial, in_own_block(trial, index));
}

static double scanned(const trial_t *trial, size_t index)
{
    return sum_sent(trial, test_rank + 1, index);
}

static double from_root(const trial_t *trial, size_t index)
{
    return sent(trial, 0, index);
}

static double scattered(const trial_t *trial, size_t index)
{
    return sent(trial, 0, in_own_block(trial, index));
}

static double gathered(const trial_t *trial, size_t index)
{
    return sent(trial, (int) (index / trial->count), index % trial->count);
}

static double transposed(const trial_t *trial, size_t index)
{
    return sent(trial, (int) (index / trial->count), in_own_block(trial, index));
}

/* The first block is what the rank below sent upwards, and the second the reverse. */
static double from_neighbors(const trial_t *trial, size_t index)
{
    if (index < trial->count) {
        return sent(trial, (test_rank + test_ranks - 1) % test_ranks, index + trial->count);
    }
    return sent(trial, (test_rank + 1) % test_ranks, index - trial->count);
}

const bench_case_t collective_cases[] = {
    {"allreduce", prepare_one_to_one, run_allreduce, summed, NULL},
    {"allreduce_in_place", prepare_in_place, run_allreduce, summed, NULL},
    {"iallreduce", prepare_one_to_one, run_iallreduce, summed, NULL},
    {"reduce", prepare_reduce, run_reduce, summed, NULL},
    {"reduce_scatter_block", prepare_all_to_one, run_reduce_scatter_block, own_block_summed, NULL},
    {"scan", prepare_one_to_one, run_scan, scanned, NULL},
    {"bcast", prepare_in_place, run_bcast, from_root, NULL},
    {"gather", prepare_gather, run_gather, gathered, NULL},
    {"scatter", prepare_scatter, run_scatter, scattered, NULL},
    {"allgather", prepare_one_to_all, run_allgather, gathered, NULL},
    {"alltoall", prepare_all_to_all, run_alltoall, transposed, NULL},
    {"neighbor_alltoall", prepare_ring, run_neighbor_alltoall, from_neighbors, release_ring},
    {0},
};
