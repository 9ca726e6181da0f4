/* Walks a typed buffer block by block, for what no single copy or kernel can do. */
#ifndef OMPI_CUDA_GPU_BLOCKS_H
#define OMPI_CUDA_GPU_BLOCKS_H

#include "ompi/gpu/data.h"

/** Sets `context` and `mixed` from every allocation that the data touches. */
int gpu_blocks_locate(gpu_data_t *data);

#endif
