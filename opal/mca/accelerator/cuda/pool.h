/* Pinned buffers and device scratch, kept within their limits. api.h has the contracts. */
#ifndef OMPI_CUDA_POOL_H
#define OMPI_CUDA_POOL_H

#include "opal/mca/accelerator/cuda/api.h"

cuda_buffer_t *cuda_pool_take(cuda_context_t *context, cuda_pool_t pool, size_t size);
/** NULL if only a temporary allocation would do. */
cuda_buffer_t *cuda_pool_take_kept_scratch(cuda_context_t *context, size_t size);
void cuda_pool_release(cuda_buffer_t *buffer);

/** Whether that allocation is our scratch, and if so whether it is a temporary one. */
bool cuda_pool_owns(const cuda_memory_t *memory, bool *temporary);

void cuda_pools_finalize(void);

#endif
