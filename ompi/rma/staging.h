/* Runs a one-sided call of any kind on host mirrors of its device operands. */
#ifndef OMPI_CUDA_RMA_STAGING_H
#define OMPI_CUDA_RMA_STAGING_H

#include "ompi/rma/window.h"

#include "ompi/op/op.h"

typedef enum {
    RMA_PUT,
    RMA_GET,
    RMA_ACCUMULATE,
    RMA_GET_ACCUMULATE,
    RMA_FETCH_AND_OP,
    RMA_COMPARE_AND_SWAP,
} rma_kind_t;

typedef struct {
    const void *address;
    size_t count;
    ompi_datatype_t *type; /**< NULL if the call has no such buffer */
} rma_buffer_t;

typedef struct {
    int rank;
    ptrdiff_t displacement;
    size_t count;
    ompi_datatype_t *type;
} rma_target_t;

typedef struct {
    rma_kind_t kind;
    rma_buffer_t buffers[RMA_ROLES];
    rma_target_t target;
    ompi_op_t *op;
    ompi_win_t *win;
    ompi_request_t **request; /**< NULL unless it is a request form */
} rma_call_t;

/** Changes `call`. */
int rma_run(rma_call_t *call);

#endif
