/* Seeded random numbers and data patterns. */
#ifndef TEST_RANDOM_H
#define TEST_RANDOM_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t state;
} test_random_t;

/** TEST_SEED from the environment, or 1. */
uint64_t test_seed(void);

/** A generator fixed by the seed, the case's name and `stream`: the same on every rank. */
test_random_t test_random(uint64_t stream);

uint64_t test_random_next(test_random_t *random);

/** From 0 to `bound` - 1. */
size_t test_random_below(test_random_t *random, size_t bound);

/** From 0 to `most`, with each power of two about as likely as any other. */
size_t test_random_size(test_random_t *random, size_t most);

/** Writes the first `size` bytes of the endless sequence that `key` names. */
void test_pattern(void *bytes, size_t size, uint64_t key);

#endif
