#include "bench/measure/heap.h"

#include <unistd.h>

#include "bench/measure/trial.h"

#define HOLES 64
#define LARGEST_HOLE 4096

/* Kept until the end, so that the holes between them stay. */
static void *kept;

static void *take_some(void)
{
    return test_malloc(sizeof(kept) + (size_t) random() % LARGEST_HOLE);
}

void heap_shuffle(void)
{
    void *holes[HOLES];
    for (int i = 0; i < HOLES; i++) {
        holes[i] = take_some();
        void **block = (void **) take_some();
        *block = kept;
        kept = (void *) block;
    }
    for (int i = 0; i < HOLES; i++) {
        free(holes[i]);
    }
}

void heap_prepare(void)
{
    srandom((unsigned) getpid());
    heap_shuffle();
}
