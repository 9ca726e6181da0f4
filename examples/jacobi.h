/* The argument of the Jacobi kernel. */
#ifndef EXAMPLE_JACOBI_H
#define EXAMPLE_JACOBI_H

#include <stdint.h>

/** Both grids have `rows` rows between two halo rows. The first and last columns stay fixed. */
typedef struct {
    uint64_t from, to; /* device addresses */
    uint32_t rows, columns;
} jacobi_step_t;

#endif
