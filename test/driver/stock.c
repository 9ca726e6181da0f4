/* An ordinary GPU-aware MPI program, for CUDA support that this project did not write. */
#include "test/support/support.h"

static void pass_along(test_memory_t from, test_memory_t to, size_t size, uint64_t key)
{
    const test_buffer_t buffer = test_buffer_filled(test_rank ? to : from, size, key + test_rank);
    test_describe("%zu bytes, %s to %s", size, test_memory_name(from), test_memory_name(to));
    if (0 == test_rank) {
        MPI_Send(buffer.data, (int) size, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    } else {
        MPI_Recv(buffer.data, (int) size, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    CHECK_PATTERN(&buffer, key);
    MPI_Barrier(MPI_COMM_WORLD);
    test_buffer_free(&buffer);
}

static void messages_arrive(void)
{
    const test_memory_t kinds[] = {TEST_DEVICE, TEST_MANAGED, TEST_HOST};
    const size_t sizes[] = {8, 100 * KIB, 2 * MIB};
    uint64_t key = 0;
    for (size_t pair = 0; pair < COUNT_OF(kinds) * COUNT_OF(kinds); pair++) {
        for (size_t i = 0; i < COUNT_OF(sizes); i++) {
            pass_along(kinds[pair / COUNT_OF(kinds)], kinds[pair % COUNT_OF(kinds)], sizes[i],
                       key += 2);
        }
    }
}

static void reused_addresses_carry_new_data_over_ipc(void)
{
    enum {
        ROUNDS = 8
    };
    const size_t size = 4 * MIB;
    const unsigned long long opens = test_driver_calls_to("cuIpcOpenMem");
    const unsigned long long host_bytes = test_host_bytes();
    for (uint64_t round = 0; round < ROUNDS; round++) {
        pass_along(TEST_DEVICE, TEST_DEVICE, size, 2 * round);
    }
    CHECK(test_sum(test_driver_calls_to("cuIpcOpenMem") - opens) >= ROUNDS);
    /* Filling and checking account for twice the size. */
    CHECK_AT_MOST(test_host_bytes() - host_bytes, ROUNDS * (2 * size + KIB));
}

static void allreduce_sums_device_buffers(void)
{
    static int values[50000];
    const test_buffer_t mine = test_buffer(TEST_DEVICE, sizeof(values));
    const test_buffer_t sums = test_buffer(TEST_DEVICE, sizeof(values));
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        values[i] = (int) i + test_rank;
    }
    test_upload(&mine, values);
    MPI_Allreduce(mine.data, sums.data, COUNT_OF(values), MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        values[i] = 2 * (int) i + 1;
    }
    CHECK_BYTES(&sums, values);
    test_buffer_free(&mine);
    test_buffer_free(&sums);
}

int main(int argc, char **argv)
{
    static const test_case_t cases[] = {TEST_CASE(messages_arrive),
                                        TEST_CASE(reused_addresses_carry_new_data_over_ipc),
                                        TEST_CASE(allreduce_sums_device_buffers),
                                        {0}};
    /* UCX looks for its GPU while MPI starts. */
    const char *rank = getenv("OMPI_COMM_WORLD_RANK");
    test_use_gpu(rank ? (int) strtol(rank, NULL, 10) : 0);
    return test_main(argc, argv, cases, MPI_THREAD_SINGLE);
}
