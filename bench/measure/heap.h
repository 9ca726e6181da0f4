/*
 * Where malloc puts things changes a host time by more than the plug-ins do, and their own blocks
 * move all later ones. So each job gets another heap, and the rounds average that out.
 */
#ifndef BENCH_HEAP_H
#define BENCH_HEAP_H

/** Before MPI_Init. */
void heap_prepare(void);

/** Moves the blocks that come next. */
void heap_shuffle(void);

#endif
