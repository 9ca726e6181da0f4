/* Jobs whose ranks are not all alike, or do not all last. */
#include "test/mpi/ring.h"

#include <signal.h>
#include <stdio.h>

/* A rank that cannot handle device memory is given TEST_HOST_ONLY=1. */
static test_memory_t usable(test_memory_t kind)
{
    return test_setting("TEST_HOST_ONLY", 0) ? TEST_HOST : kind;
}

static void every_pair_of_ranks_exchanges_right_data(void)
{
    static const test_memory_t kinds[] = {TEST_DEVICE, TEST_POOL, TEST_HOST};
    for (int distance = 1; distance < test_ranks; distance++) {
        for (size_t i = 0; i < COUNT_OF(kinds) * COUNT_OF(kinds); i++) {
            for (size_t size = 8; size <= 512 * KIB; size *= 256) {
                ring_try(usable(kinds[i / COUNT_OF(kinds)]), usable(kinds[i % COUNT_OF(kinds)]),
                         size, distance);
            }
        }
    }
}

/* Large enough for ranks that have the plug-ins to want to agree on a path. */
static void large_collectives_give_right_data(void)
{
    const int count = (int) (MIB / sizeof(int));
    const test_buffer_t buffer = test_buffer_filled(usable(TEST_DEVICE), MIB, (uint64_t) test_rank);
    MPI_Bcast(buffer.data, count, MPI_INT, test_ranks - 1, ring_communicator);
    CHECK_PATTERN(&buffer, (uint64_t) test_ranks - 1);

    int *numbers = test_malloc(MIB);
    for (int i = 0; i < count; i++) {
        numbers[i] = i % test_ranks == test_rank ? i : 0;
    }
    test_upload(&buffer, numbers);
    MPI_Allreduce(MPI_IN_PLACE, buffer.data, count, MPI_INT, MPI_SUM, ring_communicator);
    for (int i = 0; i < count; i++) {
        numbers[i] = i;
    }
    CHECK_BYTES(&buffer, numbers);
    free(numbers);
    test_buffer_free(&buffer);
}

/* Each on a fresh communicator, where coll/han has yet to look at the nodes. */
static void small_collectives_follow_a_first_one(void)
{
    for (int first = 0; first < 3; first++) {
        MPI_Comm comm, split;
        int number = 0 == test_rank, sum = 0;
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        for (int call = 0; call < 3; call++) {
            CHECK_MPI(0 == first   ? MPI_Barrier(comm)
                      : 1 == first ? MPI_Bcast(&number, 1, MPI_INT, 0, comm)
                                   : MPI_Reduce(&number, &sum, 1, MPI_INT, MPI_SUM, 0, comm));
        }
        CHECK_EQUAL(number, 1 == first || 0 == test_rank);
        CHECK_EQUAL(sum, 2 == first && 0 == test_rank);
        CHECK_MPI(MPI_Comm_split(comm, 0, 0, &split)); /* It begins with an allgather. */
        MPI_Comm_free(&split);
        MPI_Comm_free(&comm);
    }
}

static void repeated_broadcasts_give_right_data(void)
{
    for (int root = 0; root < test_ranks; root++) {
        const test_buffer_t buffer =
            test_buffer_filled(usable(TEST_DEVICE), KIB, (uint64_t) test_rank);
        MPI_Bcast(buffer.data, KIB, MPI_BYTE, root, MPI_COMM_WORLD);
        CHECK_PATTERN(&buffer, (uint64_t) root);
        test_buffer_free(&buffer);
    }
}

static void work_with_the_other_job(MPI_Comm other, bool is_child)
{
    const int rank = test_rank, ranks = test_ranks;
    MPI_Intercomm_merge(other, is_child, &ring_communicator);
    MPI_Comm_rank(ring_communicator, &test_rank);
    MPI_Comm_size(ring_communicator, &test_ranks);
    CHECK(test_ranks > ranks);
    every_pair_of_ranks_exchanges_right_data();
    large_collectives_give_right_data();
    MPI_Barrier(ring_communicator);
    MPI_Comm_free(&ring_communicator);
    MPI_Comm_disconnect(&other);

    ring_communicator = MPI_COMM_WORLD;
    test_rank = rank;
    test_ranks = ranks;
    every_pair_of_ranks_exchanges_right_data();
}

static void spawned_ranks_exchange_right_data_with_their_parents(void)
{
    MPI_Comm other;
    const bool is_child = test_spawn(2, &other);
    work_with_the_other_job(other, is_child);
}

/* The script checks what becomes of the job. */
static void rank_1_is_killed_mid_transfer(void)
{
    MPI_Request requests[2];
    every_pair_of_ranks_exchanges_right_data();
    large_collectives_give_right_data();
    const ring_t ring = ring_open(TEST_DEVICE, TEST_DEVICE, 8 * MIB, 1);
    ring_start_send(&ring, &requests[0]);
    MPI_Probe(ring.previous, RING_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    ring_start_receive(&ring, &requests[1]);
    if (1 == test_rank) {
        (void) fprintf(stderr, "killing rank 1\n");
        (void) raise(SIGKILL);
    }
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    FAIL("the barrier ended without rank 1");
}

int main(int argc, char **argv)
{
    static const test_case_t cases[] = {
        TEST_CASE(every_pair_of_ranks_exchanges_right_data),
        TEST_CASE(large_collectives_give_right_data),
        TEST_CASE(small_collectives_follow_a_first_one),
        TEST_CASE(repeated_broadcasts_give_right_data),
        TEST_CASE(spawned_ranks_exchange_right_data_with_their_parents),
        TEST_CASE(rank_1_is_killed_mid_transfer),
        {0},
    };
    return test_main(argc, argv, cases, MPI_THREAD_SINGLE);
}
