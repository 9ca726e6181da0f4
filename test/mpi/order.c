/* Messages come after the work that the program queued on the default stream, and after no other.
 */
#include "test/mpi/ring.h"

#include <semaphore.h>
#include <time.h>

static void for_each_path(void (*try)(ring_t *ring), bool on_sender)
{
    static const test_memory_t kinds[] = {TEST_DEVICE, TEST_POOL, TEST_MANAGED};
    static const test_memory_t far_kinds[] = {TEST_DEVICE, TEST_POOL, TEST_HOST};
    static const size_t sizes[] = {8, 3000, 200 * KIB};
    for (int distance = 0; distance < 2; distance++) {
        for (size_t pairing = 0; pairing < COUNT_OF(kinds) * COUNT_OF(far_kinds); pairing++) {
            const test_memory_t near = kinds[pairing / COUNT_OF(far_kinds)];
            const test_memory_t far = far_kinds[pairing % COUNT_OF(far_kinds)];
            for (size_t size = 0; size < COUNT_OF(sizes); size++) {
                ring_t ring = ring_open(on_sender ? near : far, on_sender ? far : near, sizes[size],
                                        distance);
                /* Twice, because setting a path up may wait for the GPU by chance. */
                try(&ring);
                ring_refill(&ring);
                try(&ring);
                ring_close(&ring);
            }
        }
    }
}

static test_buffer_t write_message_later(const ring_t *ring)
{
    test_fill(&ring->out, 0);
    return test_fill_later(&ring->out, ring_key(ring, test_rank));
}

/* One rank at a time, or a rank's receive would wait on behalf of its send. */
static void pass_with_late_work(ring_t *ring, test_buffer_t (*before_send)(const ring_t *),
                                test_buffer_t (*before_receive)(const ring_t *))
{
    for (int sender = 0; sender < test_ranks; sender++) {
        MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
        test_buffer_t late = {0};
        if (sender == ring->previous) {
            late = before_receive ? before_receive(ring) : late;
            ring_start_receive(ring, &requests[0]);
        }
        if (sender == test_rank) {
            late = before_send ? before_send(ring) : late;
            ring_start_send(ring, &requests[1]);
        }
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        if (late.data) {
            test_finish_later(&late);
        }
    }
    ring_check(ring, ring->in.size);
}

static void send_after_late_write(ring_t *ring)
{
    pass_with_late_work(ring, write_message_later, NULL);
}

static void send_carries_what_the_default_stream_has_yet_to_write(void)
{
    for_each_path(send_after_late_write, true);
}

static test_buffer_t spoil_receive_later(const ring_t *ring)
{
    return test_fill_later(&ring->in, 0);
}

static void receive_after_late_write(ring_t *ring)
{
    pass_with_late_work(ring, NULL, spoil_receive_later);
}

static void receive_is_not_overwritten_by_earlier_default_stream_work(void)
{
    for_each_path(receive_after_late_write, false);
}

static void restart_after_late_write(ring_t *ring)
{
    MPI_Request requests[2];
    MPI_Send_init(ring->out.data, ring->size, MPI_BYTE, ring->next, RING_TAG, MPI_COMM_WORLD,
                  &requests[0]);
    const test_buffer_t late = write_message_later(ring);
    MPI_Start(&requests[0]);
    ring_start_receive(ring, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    ring_check(ring, ring->in.size);
    test_finish_later(&late);
    MPI_Request_free(&requests[0]);
}

static void persistent_send_is_ordered_at_its_start(void)
{
    for_each_path(restart_after_late_write, true);
}

static void sends_in_flight_each_come_after_their_own_writes(void)
{
    ring_t rings[20];
    test_buffer_t late[COUNT_OF(rings)];
    MPI_Request requests[2 * COUNT_OF(rings)];
    for (size_t i = 0; i < COUNT_OF(rings); i++) {
        rings[i] = ring_open(i % 3 ? TEST_DEVICE : TEST_POOL, TEST_HOST, 50 * KIB, 1);
        late[i] =
            test_buffer_filled(TEST_PINNED, rings[i].out.size, ring_key(&rings[i], test_rank));
        test_fill(&rings[i].out, 0);
    }
    for (size_t i = 0; i < COUNT_OF(rings); i++) {
        test_copy_later(&rings[i].out, &late[i], CU_STREAM_LEGACY);
        ring_start_send(&rings[i], &requests[2 * i]);
    }
    for (size_t i = 0; i < COUNT_OF(rings); i++) {
        ring_start_receive(&rings[i], &requests[2 * i + 1]);
    }
    MPI_Waitall(COUNT_OF(requests), requests, MPI_STATUSES_IGNORE);
    for (size_t i = 0; i < COUNT_OF(rings); i++) {
        ring_check(&rings[i], rings[i].in.size);
        test_finish_later(&late[i]);
        ring_close(&rings[i]);
    }
}

/* A gate stands for a kernel that runs until the test lets it end. */
static sem_t gate;

static void CUDA_CB wait_at_gate(void *unused)
{
    const struct timespec deadline = {.tv_sec = time(NULL) + 20};
    (void) unused;
    if (0 != sem_timedwait(&gate, &deadline)) {
        FAIL("MPI waited for the GPU");
    }
}

static void close_gate(CUstream stream)
{
    CHECK_EQUAL(sem_init(&gate, 0, 0), 0);
    CHECK_CUDA(cuLaunchHostFunc(stream, wait_at_gate, NULL));
}

static void open_gate(CUstream stream)
{
    CHECK_EQUAL(sem_post(&gate), 0);
    CHECK_CUDA(cuStreamSynchronize(stream));
}

static void starting_a_large_send_does_not_wait_for_the_gpu(void)
{
    static const test_memory_t kinds[] = {TEST_DEVICE, TEST_POOL};
    for (size_t i = 0; i < 2 * COUNT_OF(kinds); i++) {
        MPI_Request requests[2];
        ring_t ring = ring_open(kinds[i / 2], TEST_DEVICE, MIB, (int) i % 2);
        ring_pass(&ring);
        ring_refill(&ring);
        close_gate(CU_STREAM_LEGACY);
        ring_start_send(&ring, &requests[0]);
        MPI_Barrier(MPI_COMM_WORLD);
        ring_start_receive(&ring, &requests[1]);
        open_gate(CU_STREAM_LEGACY);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        ring_check(&ring, ring.in.size);
        ring_close(&ring);
    }
}

/* The busy GPU may in turn be waiting for what the receiver does after the other message. */
static void starting_many_sends_on_a_busy_gpu_holds_no_other_sender_up(void)
{
    ring_t own = ring_open(TEST_DEVICE, TEST_DEVICE, 50 * KIB, 0);
    MPI_Request requests[40];
    const size_t size = 8 * KIB;
    const test_buffer_t all = test_buffer_filled(TEST_DEVICE, COUNT_OF(requests) * size, test_rank);
    ring_try(TEST_DEVICE, TEST_DEVICE, size, 1);
    if (0 == test_rank) {
        close_gate(CU_STREAM_LEGACY);
    }
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        if (0 == test_rank) {
            MPI_Isend(all.data + i * size, (int) size, MPI_BYTE, 1, 0, MPI_COMM_WORLD,
                      &requests[i]);
        } else {
            MPI_Irecv(all.data + i * size, (int) size, MPI_BYTE, 0, 0, MPI_COMM_WORLD,
                      &requests[i]);
        }
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (1 == test_rank) {
        ring_pass(&own);
        ring_check(&own, own.in.size);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (0 == test_rank) {
        open_gate(CU_STREAM_LEGACY);
    }
    MPI_Waitall(COUNT_OF(requests), requests, MPI_STATUSES_IGNORE);
    CHECK_PATTERN(&all, 0);
    test_buffer_free(&all);
    ring_close(&own);
}

static void check_messages_overtake(CUstream stream)
{
    static const test_memory_t kinds[] = {TEST_DEVICE, TEST_POOL, TEST_HOST};
    for (size_t i = 0; i < 2 * COUNT_OF(kinds); i++) {
        ring_t ring = ring_open(kinds[i / 2], TEST_DEVICE, i % 2 ? 8 : 200 * KIB, 1);
        ring_pass(&ring);
        ring_refill(&ring);
        close_gate(stream);
        ring_pass(&ring);
        open_gate(stream);
        ring_check(&ring, ring.in.size);
        ring_close(&ring);
    }
}

static void messages_do_not_wait_for_the_programs_other_streams(void)
{
    CUstream stream;
    CHECK_CUDA(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    check_messages_overtake(stream);
    CHECK_CUDA(cuStreamDestroy(stream));
}

static void when_switched_off_messages_do_not_wait_for_the_default_stream(void)
{
    check_messages_overtake(CU_STREAM_LEGACY);
}

int main(int argc, char **argv)
{
    static const test_case_t cases[] = {
        TEST_CASE(send_carries_what_the_default_stream_has_yet_to_write),
        TEST_CASE(receive_is_not_overwritten_by_earlier_default_stream_work),
        TEST_CASE(persistent_send_is_ordered_at_its_start),
        TEST_CASE(sends_in_flight_each_come_after_their_own_writes),
        TEST_CASE(starting_a_large_send_does_not_wait_for_the_gpu),
        TEST_CASE(starting_many_sends_on_a_busy_gpu_holds_no_other_sender_up),
        TEST_CASE(messages_do_not_wait_for_the_programs_other_streams),
        TEST_CASE(when_switched_off_messages_do_not_wait_for_the_default_stream),
        {0},
    };
    return test_main(argc, argv, cases, MPI_THREAD_SINGLE);
}
