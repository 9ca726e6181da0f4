/* Many messages in flight from rank 0 to rank 1, and what they share. */
#include "test/mpi/parcel.h"

#include <unistd.h>

enum {
    WINDOW = 24,
    FACES = 6,
    /* How many messages meet in a pass depends on timing, so a case tries until enough have. */
    MOST_ROUNDS = 300,
    TURN_MICROSECONDS = 2000
};

static parcel_t parcels[WINDOW];
static MPI_Request requests[WINDOW];
static int open_parcels;
static uint64_t key;

static void open_alike(int count, size_t size, bool gaps)
{
    CHECK_EQUAL(test_ranks, 2);
    test_skip_repeats(false);
    test_describe("%d messages of %zu bytes%s", count, size, gaps ? " with gaps" : "");
    for (open_parcels = 0; open_parcels < count; open_parcels++) {
        parcels[open_parcels] = parcel_open(TEST_DEVICE, size, gaps);
    }
}

static void close_all(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    while (open_parcels > 0) {
        parcel_close(&parcels[--open_parcels]);
    }
}

static void post_all(void)
{
    for (int i = 0; 1 == test_rank && i < open_parcels; i++) {
        MPI_Irecv(PARCEL(&parcels[i]), 0, 0, MPI_COMM_WORLD, &requests[i]);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; 0 == test_rank && i < open_parcels; i++) {
        MPI_Isend(PARCEL(&parcels[i]), 1, 0, MPI_COMM_WORLD, &requests[i]);
    }
}

/* The data is written late. */
static void start_round(void)
{
    key += WINDOW;
    for (int i = 0; i < open_parcels; i++) {
        if (0 == test_rank) {
            parcel_write_later(&parcels[i], key + (uint64_t) i, CU_STREAM_LEGACY);
        } else {
            parcel_blank_later(&parcels[i], CU_STREAM_LEGACY);
        }
    }
    post_all();
}

/* Each rank looks away while the other acts, so that it finds many messages at once. */
static void take_turns(void)
{
    int done;
    usleep(1 == test_rank ? TURN_MICROSECONDS : 0);
    for (int turn = 0; turn < 2; turn++) {
        for (int tests = 0; tests < 20; tests++) {
            MPI_Testall(open_parcels, requests, &done, MPI_STATUSES_IGNORE);
        }
        usleep(2 * TURN_MICROSECONDS);
    }
}

static void finish_round(void)
{
    CHECK_MPI(MPI_Waitall(open_parcels, requests, MPI_STATUSES_IGNORE));
    for (int i = 0; 1 == test_rank && i < open_parcels; i++) {
        parcel_check(&parcels[i], key + (uint64_t) i, parcels[i].size);
    }
    CHECK_CUDA(cuCtxSynchronize());
}

static unsigned long long launches(void)
{
    return test_driver_calls_to("cuLaunchKernel");
}

static unsigned long long launches_in_a_round(void)
{
    const unsigned long long before = launches();
    start_round();
    take_turns();
    finish_round();
    return launches() - before;
}

static void run_until_rank_launches(int rank, unsigned long long most)
{
    for (int round = 0;; round++) {
        CHECK_AT_MOST(round, MOST_ROUNDS);
        const unsigned long long count = launches_in_a_round();
        if (test_sum(rank == test_rank && count > 0 && count <= most)) {
            return;
        }
    }
}

static void pass_one(void)
{
    if (0 == test_rank) {
        MPI_Send(PARCEL(parcels), 1, 0, MPI_COMM_WORLD);
    } else {
        MPI_Recv(PARCEL(parcels), 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

/* It must come before any other kernel or burst of its job. */
static void first_burst_and_first_sum_do_not_wait_for_another_stream(void)
{
    CUstream stream;
    test_need_emulator();
    CHECK_CUDA(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    const test_buffer_t sum = test_buffer_filled(TEST_DEVICE, 2 * sizeof(int), 0);
    open_alike(WINDOW, 16 * KIB, false);
    pass_one();
    test_gate_t *gate = test_gate_close(stream);
    const unsigned long long before = launches();
    for (int round = 0; !test_sum(launches() - before) && round < MOST_ROUNDS; round++) {
        post_all();
        take_turns();
        MPI_Waitall(WINDOW, requests, MPI_STATUSES_IGNORE);
    }
    CHECK(test_sum(launches() - before) > 0);
    CHECK_MPI(MPI_Allreduce(sum.data, sum.data + sizeof(int), 1, MPI_INT, MPI_BOR, MPI_COMM_WORLD));
    test_gate_open(gate);
    CHECK_CUDA(cuStreamSynchronize(stream));
    CHECK_CUDA(cuStreamDestroy(stream));
    close_all();
    test_buffer_free(&sum);
}

static void bursts_of_contiguous_messages_share_launches(void)
{
    test_need_emulator();
    open_alike(WINDOW, 16 * KIB, false);
    run_until_rank_launches(1, WINDOW / 4);
    close_all();
    open_alike(WINDOW, 8, false);
    run_until_rank_launches(0, WINDOW / 4);
    run_until_rank_launches(1, WINDOW / 4);
    close_all();
}

static void few_or_long_contiguous_messages_keep_to_the_copy_engines(void)
{
    test_need_emulator();
    for (int is_long = 0; is_long < 2; is_long++) {
        open_alike(is_long ? 9 : FACES, is_long ? MIB + 16 : 16 * KIB, false);
        for (int round = 0; round < 4; round++) {
            CHECK_EQUAL(launches_in_a_round(), 0);
        }
        close_all();
    }
}

static void long_message_is_copied_while_later_receives_are_posted(void)
{
    enum {
        NEVER_SENT = 1
    };
    static MPI_Request later[MOST_ROUNDS];
    test_need_emulator();
    open_alike(2, 2 * MIB, false);
    for (int round = 0; round < 3; round++) {
        pass_one(); /* Then it is mapped. */
    }
    if (0 == test_rank) {
        parcel_write(parcels, ++key);
        MPI_Recv(NULL, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        pass_one();
    } else {
        const unsigned long long before = test_driver_calls_to("cuMemcpy");
        MPI_Irecv(PARCEL(parcels), 0, 0, MPI_COMM_WORLD, requests);
        MPI_Send(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
        int posted = 0;
        for (; test_driver_calls_to("cuMemcpy") == before; posted++) {
            CHECK(posted < MOST_ROUNDS);
            usleep(posted * TURN_MICROSECONDS / 10);
            MPI_Irecv(PARCEL(&parcels[1]), 0, NEVER_SENT, MPI_COMM_WORLD, &later[posted]);
        }
        for (int i = 0; i < posted; i++) {
            MPI_Cancel(&later[i]);
        }
        CHECK_MPI(MPI_Waitall(posted, later, MPI_STATUSES_IGNORE));
        CHECK_MPI(MPI_Wait(requests, MPI_STATUS_IGNORE));
        parcel_check(parcels, ++key, parcels->size);
    }
    close_all();
}

static void faces_of_a_halo_share_launches(void)
{
    test_need_emulator();
    open_alike(FACES, 120 * PARCEL_BLOCK, true);
    run_until_rank_launches(0, 2);
    run_until_rank_launches(1, FACES / 2);
    close_all();
}

static void random_bursts_arrive_whole(void)
{
    test_random_t shared = test_random(0), own = test_random(1 + (uint64_t) test_rank);
    for (long trial = 0; trial < test_setting("TEST_TRIALS", 12); trial++) {
        open_alike(0, 0, false);
        test_describe("trial %ld", trial);
        for (; open_parcels < WINDOW; open_parcels++) {
            const size_t unit = test_random_below(&shared, 2) ? 1 : PARCEL_BLOCK;
            const size_t size = (1 + test_random_size(&shared, 64 * KIB / unit)) * unit;
            const test_memory_t kind = test_random_below(&own, 4)
                                           ? TEST_DEVICE
                                           : test_random_below(&own, TEST_MEMORY_KINDS);
            const bool gaps = 0 == test_random_below(&own, 4);
            parcels[open_parcels] = parcel_open(kind, size, gaps);
        }
        for (int round = 0; round < 3; round++) {
            launches_in_a_round();
        }
        close_all();
    }
}

static void failed_shared_launch_still_gives_right_data(void)
{
    test_need_emulator();
    for (size_t size = 8; size <= 16 * KIB; size *= 2 * KIB) {
        open_alike(WINDOW, size, false);
        run_until_rank_launches(1, WINDOW);
        const unsigned long long before = test_injected_failures();
        test_inject("cuLaunchKernel:1+");
        run_until_rank_launches(1, WINDOW);
        test_inject(NULL);
        CHECK(0 == test_rank || test_injected_failures() > before);
        close_all();
    }
}

/* False if no launch was seen before the round was over. */
static bool delay_a_launch(void)
{
    int done = 0;
    const unsigned long long before = launches();
    usleep(TURN_MICROSECONDS);
    while (!done && launches() == before) {
        MPI_Testall(open_parcels, requests, &done, MPI_STATUSES_IGNORE);
    }
    test_inject("cuEventQuery:1+:600");
    const double until = MPI_Wtime() + 0.01;
    for (int tests = 0; !done && (tests < 600 || MPI_Wtime() < until); tests++) {
        MPI_Testall(open_parcels, requests, &done, MPI_STATUSES_IGNORE);
    }
    test_inject(NULL);
    return !done;
}

/* It must come last in its job. */
static void launch_that_waits_for_the_gpu_sends_later_bursts_to_the_copy_engines(void)
{
    test_need_emulator();
    open_alike(WINDOW, 16 * KIB, false);
    run_until_rank_launches(1, WINDOW);
    for (bool delayed = false; !delayed;) {
        start_round();
        delayed = 1 == test_rank && delay_a_launch();
        finish_round();
        delayed = test_sum(delayed);
    }
    for (int round = 0; round < 3; round++) {
        CHECK_EQUAL(launches_in_a_round(), 0);
    }
    close_all();
}

/* It must come before any other send of its job that is not ready. */
static void send_needs_an_ipc_event_only_while_its_stream_is_busy(void)
{
    test_need_emulator();
    open_alike(1, 64 * KIB, false);
    for (int round = 0; round < 3; round++) {
        pass_one();
    }
    CHECK_EQUAL(test_driver_calls_to("cuIpcOpenEventHandle"), 0);
    if (0 == test_rank) {
        test_gate_t *gate = test_gate_close(CU_STREAM_LEGACY);
        MPI_Isend(PARCEL(parcels), 1, 0, MPI_COMM_WORLD, requests);
        test_gate_open(gate);
        MPI_Wait(requests, MPI_STATUS_IGNORE);
    } else {
        pass_one();
        CHECK_EQUAL(test_driver_calls_to("cuIpcOpenEventHandle"), 1);
    }
    close_all();
}

/* The pair's test runs twice, by copy and then by kernel, and must not notice work left out. */
static void model_passes_for_a_sound_pair_of_gpus(void)
{
    const unsigned long long staged = test_counter("bytes_staged");
    for (int gaps = 0; gaps < 2; gaps++) {
        open_alike(1, 24 * KIB, gaps);
        test_skip_repeats(true);
        pass_one();
        close_all();
    }
    CHECK_EQUAL(test_counter("bytes_staged"), staged);
}

int main(int argc, char **argv)
{
    static const test_case_t cases[] = {
        TEST_CASE(model_passes_for_a_sound_pair_of_gpus),
        TEST_CASE(send_needs_an_ipc_event_only_while_its_stream_is_busy),
        TEST_CASE(first_burst_and_first_sum_do_not_wait_for_another_stream),
        TEST_CASE(bursts_of_contiguous_messages_share_launches),
        TEST_CASE(few_or_long_contiguous_messages_keep_to_the_copy_engines),
        TEST_CASE(long_message_is_copied_while_later_receives_are_posted),
        TEST_CASE(faces_of_a_halo_share_launches),
        TEST_CASE(random_bursts_arrive_whole),
        TEST_CASE(failed_shared_launch_still_gives_right_data),
        TEST_CASE(launch_that_waits_for_the_gpu_sends_later_bursts_to_the_copy_engines),
        {0},
    };
    return test_main(argc, argv, cases, MPI_THREAD_SINGLE);
}
