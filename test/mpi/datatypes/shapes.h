/* The datatypes that applications use most. Each is committed, and the caller frees it. */
#ifndef TEST_SHAPES_H
#define TEST_SHAPES_H

#include <mpi.h>

/** Every other one of 2 * `count` elements. */
MPI_Datatype strided(int count, MPI_Datatype element);

/** `count` doubles at irregular distances, in no order. */
MPI_Datatype scattered(int count);

/** One `side` x `side` face of a cube of doubles, across the given axis. Axis 2 has no runs. */
MPI_Datatype face(int side, int axis);

/** The neighbours in a ring of all ranks. */
int next_rank(void);
int previous_rank(void);

#endif
