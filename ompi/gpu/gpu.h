/* The accelerator, as the parts of mca_coll_gpu.so see it. */
#ifndef OMPI_CUDA_GPU_H
#define OMPI_CUDA_GPU_H

#include "ompi_config.h"

#include "ompi/constants.h"
#include "opal/mca/accelerator/cuda/api.h"

/** Set before any hook is installed or any module is made. */
extern __attribute__((visibility("hidden"))) const cuda_api_t *cuda;

/** Finds the accelerator. Returns NULL on success, else why we must stand aside. */
const char *gpu_attach(void);

#endif
