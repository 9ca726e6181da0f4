/* Many messages at once arrive whole and in order, whichever path they take. Any number of ranks.
 */
#include "test/mpi/ring.h"

typedef enum {
    RECEIVES_FIRST,
    SENDS_FIRST,
    RECEIVES_IN_REVERSE
} flood_order_t;

/* Cuts a ring's message into `count` messages, all in flight together. */
static void flood(const ring_t *ring, int count, flood_order_t order)
{
    const int each = ring->size / count;
    MPI_Request *requests = test_malloc(2 * (size_t) count * sizeof(MPI_Request));
    for (int phase = 0; phase < 2; phase++) {
        const bool receiving = (RECEIVES_FIRST == order) == (0 == phase);
        for (int i = 0; i < count; i++) {
            const int part = receiving && RECEIVES_IN_REVERSE == order ? count - 1 - i : i;
            const int tag = RECEIVES_IN_REVERSE == order ? part : 0;
            const size_t offset = (size_t) part * (size_t) each;
            MPI_Request *request = &requests[phase * count + i];
            if (!receiving) {
                MPI_Isend(ring->out.data + offset, each, MPI_BYTE, ring->next, tag, MPI_COMM_WORLD,
                          request);
                continue;
            }
            MPI_Irecv(ring->in.data + offset, each, MPI_BYTE, ring->previous, tag, MPI_COMM_WORLD,
                      request);
            if (RECEIVES_IN_REVERSE == order) {
                MPI_Wait(request, MPI_STATUS_IGNORE);
            }
        }
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Waitall(2 * count, requests, MPI_STATUSES_IGNORE);
    ring_check(ring, ring->in.size);
    free((void *) requests);
}

static void try_flood(test_memory_t from, test_memory_t to, int count, size_t each,
                      flood_order_t order)
{
    ring_t ring = ring_open(from, to, (size_t) count * each, 1);
    flood(&ring, count, order);
    ring_close(&ring);
}

static void flood_of_1500_expected_messages_arrives(void)
{
    try_flood(TEST_DEVICE, TEST_DEVICE, 1500, 20000, RECEIVES_FIRST);
    try_flood(TEST_POOL, TEST_HOST, 1500, 20000, RECEIVES_FIRST);
    try_flood(TEST_HOST, TEST_DEVICE, 1500, 20000, RECEIVES_FIRST);
}

static void flood_of_1500_unexpected_messages_arrives(void)
{
    try_flood(TEST_DEVICE, TEST_DEVICE, 1500, 80000, SENDS_FIRST);
    try_flood(TEST_POOL, TEST_DEVICE, 1500, 20000, SENDS_FIRST);
}

static void many_small_messages_keep_their_order(void)
{
    try_flood(TEST_DEVICE, TEST_DEVICE, 1500, 8, SENDS_FIRST);
    try_flood(TEST_DEVICE, TEST_DEVICE, 200, 3000, RECEIVES_FIRST);
}

/* The last send is received first, so it must go while the earlier ones hold all the scratch. */
static void message_never_waits_for_the_scratch_of_another(void)
{
    const size_t limit = test_parameter("accelerator_cuda_scratch_limit");
    const size_t each = limit / 4 + 10 * KIB;
    const test_buffer_t out = test_buffer_filled(TEST_POOL, each, 1);
    const test_buffer_t in = test_buffer(TEST_DEVICE, each);
    MPI_Request sends[6];
    for (int tag = 0; tag < (int) COUNT_OF(sends); tag++) {
        MPI_Isend(out.data, (int) each, MPI_BYTE, (test_rank + 1) % test_ranks, tag, MPI_COMM_WORLD,
                  &sends[tag]);
    }
    for (int tag = (int) COUNT_OF(sends) - 1; tag >= 0; tag--) {
        const test_buffer_t tail = test_slice(&in, each - KIB, KIB);
        test_fill(&tail, 0);
        MPI_Recv(in.data, (int) each, MPI_BYTE, MPI_ANY_SOURCE, tag, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
        CHECK_PATTERN(&in, 1);
    }
    MPI_Waitall(COUNT_OF(sends), sends, MPI_STATUSES_IGNORE);
    CHECK_AT_MOST(test_counter("scratch_bytes"), limit);
    CHECK_AT_MOST(test_counter("pinned_bytes"), test_parameter("accelerator_cuda_pinned_limit"));
    test_buffer_free(&out);
    test_buffer_free(&in);
}

static void messages_can_be_received_in_reverse(void)
{
    try_flood(TEST_DEVICE, TEST_DEVICE, 100, 50000, RECEIVES_IN_REVERSE);
    try_flood(TEST_VMM, TEST_MANAGED, 100, 50000, RECEIVES_IN_REVERSE);
}

static void freed_and_reused_address_carries_its_new_data(void)
{
    test_random_t random = test_random(0);
    for (int round = 0; round < 100; round++) {
        /* Mostly one size and kind, which gives the same address again; sometimes an overlap. */
        const bool odd_one = 0 == test_random_below(&random, 4);
        const size_t size = odd_one ? 5000 + test_random_size(&random, 3 * MIB) : 100 * KIB;
        ring_try(odd_one ? test_random_below(&random, TEST_MEMORY_KINDS) : TEST_DEVICE, TEST_DEVICE,
                 size, 1);
    }
}

/* Small allocations may share one block of the driver's, and with it one IPC handle. */
static void neighbouring_allocations_can_be_freed_in_any_order(void)
{
    test_random_t random = test_random(0);
    ring_t rings[4];
    for (size_t i = 0; i < COUNT_OF(rings); i++) {
        rings[i] = ring_open(TEST_DEVICE, TEST_DEVICE, 10 * KIB, 1);
    }
    for (int round = 0; round < 20; round++) {
        for (size_t i = 0; i < COUNT_OF(rings); i++) {
            ring_refill(&rings[i]);
            ring_pass(&rings[i]);
            ring_check(&rings[i], rings[i].in.size);
        }
        ring_t *replaced = &rings[test_random_below(&random, COUNT_OF(rings))];
        ring_close(replaced);
        *replaced = ring_open(TEST_DEVICE, TEST_DEVICE, 10 * KIB, 1);
    }
    for (size_t i = 0; i < COUNT_OF(rings); i++) {
        ring_close(&rings[i]);
    }
}

typedef struct {
    int from, to, tag;
    uint64_t key;
    size_t size;
    test_buffer_t out, in;
} message_t;

enum {
    MOST_MESSAGES = 12
};

/* Every rank draws the same message, and makes the buffers of its own ends. */
static message_t draw_message(test_random_t *random)
{
    message_t message = {0};
    message.from = (int) test_random_below(random, (size_t) test_ranks);
    message.to = (int) test_random_below(random, (size_t) test_ranks);
    message.tag = (int) test_random_below(random, 2);
    message.key = test_random_next(random);
    message.size = test_random_size(random, 2 * MIB);
    for (int end = 0; end < 2; end++) {
        const test_memory_t kind = test_random_below(random, 2)
                                       ? TEST_DEVICE
                                       : test_random_below(random, TEST_MEMORY_KINDS);
        const int gpu = (int) test_random_below(random, 2);
        const size_t spare = test_random_size(random, 10000);
        test_use_gpu(test_rank + gpu);
        if (0 == end && test_rank == message.from) {
            message.out = test_buffer_filled(kind, message.size + spare, message.key);
        } else if (1 == end && test_rank == message.to) {
            message.in = test_buffer_filled(kind, message.size + spare, ~message.key);
        }
    }
    test_use_gpu(test_rank);
    return message;
}

/* Starts the sends in order and the receives in order, interleaved at random. */
static void start_messages(const message_t *messages, size_t count, test_random_t *random,
                           MPI_Request *sends, MPI_Request *receives)
{
    for (size_t sent = 0, posted = 0; sent < count || posted < count;) {
        if (posted == count || (sent < count && test_random_below(random, 2))) {
            const message_t *message = &messages[sent];
            sends[sent] = MPI_REQUEST_NULL;
            if (test_rank == message->from) {
                (test_random_below(random, 4) ? MPI_Isend : MPI_Issend)(
                    message->out.data, (int) message->size, MPI_BYTE, message->to, message->tag,
                    MPI_COMM_WORLD, &sends[sent]);
            }
            sent++;
        } else {
            const message_t *message = &messages[posted];
            receives[posted] = MPI_REQUEST_NULL;
            if (test_rank == message->to) {
                MPI_Irecv(message->in.data, (int) message->in.size, MPI_BYTE, message->from,
                          test_random_below(random, 4) ? message->tag : MPI_ANY_TAG, MPI_COMM_WORLD,
                          &receives[posted]);
            }
            posted++;
        }
    }
}

static void check_and_free_receive(const message_t *message, const MPI_Status *status)
{
    int count;
    char *expected = test_malloc(message->in.size);
    MPI_Get_count(status, MPI_BYTE, &count);
    CHECK_EQUAL(count, message->size);
    CHECK_EQUAL(status->MPI_TAG, message->tag);
    test_pattern(expected, message->in.size, ~message->key);
    test_pattern(expected, message->size, message->key);
    CHECK_BYTES(&message->in, expected);
    free(expected);
    test_buffer_free(&message->in);
}

static void random_traffic_arrives(void)
{
    test_random_t shared = test_random(0), own = test_random(1 + (uint64_t) test_rank);
    for (int round = 0; round < 80; round++) {
        message_t messages[MOST_MESSAGES];
        MPI_Request requests[2 * MOST_MESSAGES];
        const size_t count = 1 + test_random_below(&shared, MOST_MESSAGES);
        for (size_t i = 0; i < count; i++) {
            messages[i] = draw_message(&shared);
        }
        start_messages(messages, count, &own, requests, requests + count);

        /* Each buffer is freed as soon as its request ends, while others are in flight. */
        for (;;) {
            int ended;
            MPI_Status status;
            MPI_Waitany(2 * (int) count, requests, &ended, &status);
            if (MPI_UNDEFINED == ended) {
                break;
            }
            const message_t *message =
                &messages[(size_t) ended < count ? (size_t) ended : ended - count];
            test_describe("round %d, %zu bytes from rank %d to %d", round, message->size,
                          message->from, message->to);
            if ((size_t) ended < count) {
                test_fill(&message->out, 0);
                test_buffer_free(&message->out);
            } else {
                check_and_free_receive(message, &status);
            }
        }
    }
}

int main(int argc, char **argv)
{
    static const test_case_t cases[] = {
        TEST_CASE(random_traffic_arrives),
        TEST_CASE(freed_and_reused_address_carries_its_new_data),
        TEST_CASE(neighbouring_allocations_can_be_freed_in_any_order),
        TEST_CASE(messages_can_be_received_in_reverse),
        TEST_CASE(message_never_waits_for_the_scratch_of_another),
        TEST_CASE(many_small_messages_keep_their_order),
        TEST_CASE(flood_of_1500_expected_messages_arrives),
        TEST_CASE(flood_of_1500_unexpected_messages_arrives),
        {0},
    };
    return test_main(argc, argv, cases, MPI_THREAD_SINGLE);
}
