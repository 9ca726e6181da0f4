/* Random typed buffers whose signatures match. */
#ifndef TEST_OPERAND_H
#define TEST_OPERAND_H

#include "test/mpi/datatypes/twin.h"

/** What all parties to one transfer agree on. */
typedef struct {
    recipe_t recipe;
    int count;
} signature_t;

/** Of any size up to about `most_bytes`. */
signature_t draw_signature(test_random_t *random, int most_bytes);

typedef enum {
    OPERAND_MAY_OVERLAP = 1,  /**< It will only be read. */
    OPERAND_MAY_BE_DENSE = 2, /**< It may be MPI_PACKED bytes. */
    OPERAND_MAY_GO_BACK = 4,  /**< Its extent may be negative. */
    OPERAND_MAY_BE_ODD = 8,   /**< In device memory, its strides may be odd. */
} operand_freedom_t;

/** A buffer of that signature, in any memory, layout and alignment. It owns its type. */
twin_t draw_operand(test_random_t *random, signature_t signature, int freedom);

void operand_free(twin_t *operand);

#endif
