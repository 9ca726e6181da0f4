/* One message from each rank to the rank some distance on, with guard bytes round each receive. */
#include "test/mpi/ring.h"

/* Odd and unequal, so that no copy can count on alignment. */
enum {
    SEND_MARGIN = 13,
    RECEIVE_MARGIN = 67
};

MPI_Comm ring_communicator = MPI_COMM_WORLD;

static uint64_t rounds;

uint64_t ring_key(const ring_t *ring, int rank)
{
    return ring->round << 16 | (uint64_t) rank;
}

static uint64_t background_key(const ring_t *ring)
{
    return ~ring_key(ring, test_rank);
}

ring_t ring_open(test_memory_t from, test_memory_t to, size_t size, int distance)
{
    ring_t ring = {
        .whole_out = test_buffer(from, size + SEND_MARGIN),
        .whole_in = test_buffer(to, RECEIVE_MARGIN + size + RECEIVE_MARGIN),
        .size = (int) size,
        .next = (test_rank + distance) % test_ranks,
        .previous = (test_rank + test_ranks - distance) % test_ranks,
    };
    test_describe("%zu bytes from %s to %s memory, %d ranks on", size, test_memory_name(from),
                  test_memory_name(to), distance);
    ring.out = test_slice(&ring.whole_out, SEND_MARGIN, size);
    ring.in = test_slice(&ring.whole_in, RECEIVE_MARGIN, size);
    ring_refill(&ring);
    return ring;
}

void ring_close(const ring_t *ring)
{
    test_buffer_free(&ring->whole_out);
    test_buffer_free(&ring->whole_in);
}

void ring_refill(ring_t *ring)
{
    ring->round = ++rounds;
    test_fill(&ring->out, ring_key(ring, test_rank));
    test_fill(&ring->whole_in, background_key(ring));
}

void ring_check(const ring_t *ring, size_t arrived)
{
    char *expected = test_malloc(ring->whole_in.size);
    test_pattern(expected, ring->whole_in.size, background_key(ring));
    test_pattern(expected + RECEIVE_MARGIN, arrived, ring_key(ring, ring->previous));
    CHECK_BYTES(&ring->whole_in, expected);
    free(expected);
}

void ring_start_send(const ring_t *ring, MPI_Request *request)
{
    MPI_Isend(ring->out.data, ring->size, MPI_BYTE, ring->next, RING_TAG, ring_communicator,
              request);
}

void ring_start_receive(const ring_t *ring, MPI_Request *request)
{
    MPI_Irecv(ring->in.data, ring->size, MPI_BYTE, ring->previous, RING_TAG, ring_communicator,
              request);
}

void ring_pass(const ring_t *ring)
{
    MPI_Request requests[2];
    ring_start_receive(ring, &requests[0]);
    ring_start_send(ring, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

void ring_try(test_memory_t from, test_memory_t to, size_t size, int distance)
{
    ring_t ring = ring_open(from, to, size, distance);
    ring_pass(&ring);
    ring_check(&ring, size);
    CHECK_PATTERN(&ring.out, ring_key(&ring, test_rank));
    ring_close(&ring);
}

void ring_try_each_path(int distance)
{
    ring_try(TEST_DEVICE, TEST_DEVICE, 8, distance);
    ring_try(TEST_DEVICE, TEST_DEVICE, 200 * KIB, distance);
    ring_try(TEST_POOL, TEST_DEVICE, 200 * KIB, distance);
    ring_try(TEST_DEVICE, TEST_HOST, 200 * KIB, distance);
    ring_try(TEST_HOST, TEST_DEVICE, 200 * KIB, distance);
}

void for_each_ring(void (*try)(ring_t *ring))
{
    /* One size for each of Open MPI's protocols, and one memory kind for each of our paths. */
    static const size_t sizes[] = {24, 9001, 300 * KIB + 5};
    static const test_memory_t kinds[] = {TEST_DEVICE, TEST_POOL, TEST_HOST};
    for (int distance = 0; distance < 2; distance++) {
        for (size_t pairing = 0; pairing < COUNT_OF(kinds) * COUNT_OF(kinds); pairing++) {
            for (size_t size = 0; size < COUNT_OF(sizes); size++) {
                ring_t ring = ring_open(kinds[pairing / COUNT_OF(kinds)],
                                        kinds[pairing % COUNT_OF(kinds)], sizes[size], distance);
                try(&ring);
                ring_close(&ring);
            }
        }
    }
}
