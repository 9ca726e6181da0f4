/* One message from each rank to the rank some distance on, with guard bytes round each receive. */
#ifndef TEST_RING_H
#define TEST_RING_H

#include "test/support/support.h"

enum {
    RING_TAG = 7
};

/** MPI_COMM_WORLD at first. test_rank and test_ranks must describe it. */
extern MPI_Comm ring_communicator;

typedef struct {
    test_buffer_t out, in;             /* what MPI is given */
    test_buffer_t whole_out, whole_in; /* the larger allocations that they lie in */
    int size, next, previous;
    uint64_t round;
} ring_t;

/** A `distance` of 0 sends to oneself. All ranks must open and refill their rings in step. */
ring_t ring_open(test_memory_t from, test_memory_t to, size_t size, int distance);
void ring_close(const ring_t *ring);

/** Puts new data in `out` and other data in `in`. */
void ring_refill(ring_t *ring);

/** The key of the pattern that `rank` sends this round. */
uint64_t ring_key(const ring_t *ring, int rank);

/** Checks that the first `arrived` bytes have arrived, and that nothing else has changed. */
void ring_check(const ring_t *ring, size_t arrived);

void ring_start_send(const ring_t *ring, MPI_Request *request);
void ring_start_receive(const ring_t *ring, MPI_Request *request);

/** Sends and receives. The receive is posted first. */
void ring_pass(const ring_t *ring);

/** Opens, passes, checks and closes. */
void ring_try(test_memory_t from, test_memory_t to, size_t size, int distance);

/** Tries one message for each of our paths. */
void ring_try_each_path(int distance);

/** Opens rings of several sizes and pairings, to oneself and to the next rank, for `try`. */
void for_each_ring(void (*try)(ring_t *ring));

/* Defines the case `name`, whose body follows and is run for each `ring`. */
#define RING_CASE(name)                                                                            \
    static void name##_on(ring_t *ring);                                                           \
    static void name(void)                                                                         \
    {                                                                                              \
        for_each_ring(name##_on);                                                                  \
    }                                                                                              \
    static void name##_on(ring_t *ring)

#endif
