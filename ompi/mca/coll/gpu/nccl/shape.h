/* How a communicator is spread over nodes, from what its processes published. */
#ifndef COLL_GPU_NCCL_SHAPE_H
#define COLL_GPU_NCCL_SHAPE_H

#include "ompi/mca/coll/gpu/nccl/backend.h"

/** Sends nothing. False, on every rank, unless all have these plug-ins with equal settings. */
bool nccl_shape_of(ompi_communicator_t *comm, rules_shape_t *shape);

/** For memory that only some ranks might lack, when they cannot tell the others. */
void *nccl_must_have(void *memory);

#endif
