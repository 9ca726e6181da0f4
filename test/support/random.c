/* Seeded random numbers and data patterns (SplitMix64). */
#include "test/support/support.h"

uint64_t test_seed(void)
{
    const char *text = getenv("TEST_SEED");
    return text ? strtoull(text, NULL, 0) : 1;
}

uint64_t test_random_next(test_random_t *random)
{
    uint64_t bits = random->state += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
}

static void mix_in(test_random_t *random, uint64_t value)
{
    random->state ^= value;
    random->state = test_random_next(random);
}

test_random_t test_random(uint64_t stream)
{
    test_random_t random = {test_seed()};
    for (const char *letter = test_case_name(); *letter; letter++) {
        mix_in(&random, (unsigned char) *letter);
    }
    mix_in(&random, stream);
    return random;
}

size_t test_random_below(test_random_t *random, size_t bound)
{
    return test_random_next(random) % bound;
}

size_t test_random_size(test_random_t *random, size_t most)
{
    size_t bits = 1;
    while (most >> bits) {
        bits++;
    }
    size_t top = most >> test_random_below(random, bits);
    return top - test_random_below(random, top / 2 + 2) % (top + 1);
}

void test_pattern(void *bytes, size_t size, uint64_t key)
{
    test_random_t random = {0};
    mix_in(&random, key);
    /* Multiples of an odd step are cheap, and no word repeats, so misplaced data shows. */
    uint64_t word = test_random_next(&random), step = test_random_next(&random) | 1;
    char *next = bytes;
    for (; size >= sizeof(word); size -= sizeof(word), next += sizeof(word), word += step) {
        memcpy(next, &word, sizeof(word));
    }
    memcpy(next, &word, size);
}
