/* Room for packed bytes beside the data that they come from. */
#ifndef COLL_GPU_SPACE_H
#define COLL_GPU_SPACE_H

#include "ompi/mca/coll/gpu/call.h"

/** A zeroed one may be released. */
typedef struct {
    char *bytes;
    cuda_context_t *context; /**< NULL if it is host memory */
    cuda_buffer_t *scratch;
} coll_space_t;

/** Device scratch of `context`. Host memory if that is NULL, or if the GPU has no room. */
coll_space_t coll_space_take(cuda_context_t *context, size_t size);
void coll_space_release(coll_space_t *space);

gpu_data_t coll_space_data(const coll_space_t *space, size_t offset, size_t size);

#endif
