/* A reduction's buffers, and the two ways to run it. */
#ifndef COLL_GPU_REDUCTION_H
#define COLL_GPU_REDUCTION_H

#include "ompi/mca/coll/gpu/module.h"

/** A buffer that is not significant on this rank is empty. In place, both start at one address. */
typedef struct {
    gpu_data_t input, output;
    bool in_place;
} coll_operands_t;

/** Each rank decides alone: device buffers are copied to the host for the lower module. */
int coll_reduce_mirrored(const coll_call_t *call, const coll_operands_t *operands);

/** All ranks must take it together, whatever their memory. `staged` keeps kernels and IPC out. */
int coll_reduce_pipelined(const coll_call_t *call, const coll_operands_t *operands,
                          const coll_layout_t *layout, bool staged);

#endif
