/* Random nested datatypes, and the memory that they reach. */
#ifndef TEST_RANDOM_TYPE_H
#define TEST_RANDOM_TYPE_H

#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>

/**
 * Two recipes that differ only in `layout` and the flags give types of one signature, so either
 * may receive what the other sends.
 */
typedef struct {
    uint64_t signature; /**< Seeds which elements there are, and in which order. */
    uint64_t layout;    /**< Seeds where they lie. */
    int bytes;          /**< The type's size stays near or below this. It is never 0. */
    bool overlap;       /**< Elements may share bytes, which only a send allows. */
    bool backward;      /**< The outermost extent may be negative. */
    bool odd;           /**< Strides need not be multiples of the size of the elements. */
} recipe_t;

/** Returns a committed derived type whose repetitions do not overlap. The caller frees it. */
MPI_Datatype random_type(recipe_t recipe);

/** The offsets from `low` up to, but not including, `high`. */
typedef struct {
    MPI_Aint low, high;
} span_t;

/** The bytes between the first and the last that `count` elements of `type` touch. */
span_t type_span(MPI_Datatype type, MPI_Aint count);

MPI_Aint type_extent(MPI_Datatype type);
int type_size(MPI_Datatype type);

#endif
