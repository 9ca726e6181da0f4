/* A mirror with the three arguments that describe it, for code that takes only host buffers. */
#ifndef OMPI_CUDA_GPU_OPERAND_H
#define OMPI_CUDA_GPU_OPERAND_H

#include "ompi/gpu/mirror.h"

/** A zeroed one may be released. */
typedef struct {
    void *address;
    size_t count;
    ompi_datatype_t *type;
    gpu_mirror_t mirror;
    bool owns_type;
} gpu_operand_t;

typedef enum {
    GPU_OPERAND_DOWNLOAD = 1, /**< the mirror starts with the buffer's data */
    GPU_OPERAND_ELEMENTS = 2, /**< described by its elements, not as bytes */
} gpu_operand_flags_t;

/** `data` must have a context. */
int gpu_operand_create(gpu_operand_t *operand, const gpu_data_t *data, int flags);

/** Leaves it zeroed, as does a failure to create it. */
void gpu_operand_release(gpu_operand_t *operand);

static inline bool gpu_operand_is_staged(const gpu_operand_t *operand)
{
    return NULL != operand->mirror.buffer;
}

#endif
