/* A buffer as MPI describes it, and its parts. Nothing here asks the driver. */
#ifndef OMPI_CUDA_CORE_TYPED_H
#define OMPI_CUDA_CORE_TYPED_H

#include "ompi/core/gpu.h"

#include "ompi/datatype/ompi_datatype.h"

enum {
    GPU_PAGE = 4096,
    GPU_NEAR_SPAN = 1 << 30
};

/** Plain values: copy it freely. It holds no reference to the type. */
typedef struct {
    void *buffer; /**< as the program passed it, so perhaps MPI_BOTTOM */
    size_t count;
    ompi_datatype_t *type;
    size_t bytes;
    char *contiguous;        /**< the packed bytes, or NULL if the data has gaps */
    cuda_context_t *context; /**< NULL if all of it is host memory, or it is empty */
    bool mixed;              /**< no one kernel reaches all of it: host and device, or two GPUs */
    size_t skipped;          /**< packed bytes before this part, which has `bytes` of them */
    cuda_memory_t memory;    /**< that holds its first byte, if it was located and CUDA maps it */
} gpu_data_t;

/** `buffer` may be MPI_BOTTOM, or stand before the memory that a datatype's offsets reach. */
static inline char *gpu_offset_by(const void *buffer, ptrdiff_t offset)
{
    return (char *) ((uintptr_t) buffer + offset);
}

/** As host data, without a look at where it lives. */
gpu_data_t gpu_data_describe(const void *buffer, size_t count, ompi_datatype_t *type);

/** `count` elements from element `first` on, with no driver call. */
gpu_data_t gpu_data_slice(const gpu_data_t *data, size_t first, size_t count);

/** `bytes` of the packed bytes from `offset` on. A part cannot be sliced, or mirrored as typed. */
gpu_data_t gpu_data_part(const gpu_data_t *data, size_t offset, size_t bytes);

/** Of located data: its bytes, if they are contiguous host memory that is not VMM. Else nothing. */
static inline cuda_range_t gpu_data_host_range(const gpu_data_t *data)
{
    const bool is_plain = NULL != data->contiguous && !cuda_memory_is_bounded(&data->memory);
    return (cuda_range_t){(uintptr_t) data->contiguous, is_plain ? data->bytes : 0};
}

/** The offsets from `buffer` of the first byte, and of the one after the last. */
void gpu_data_bounds(const gpu_data_t *data, ptrdiff_t *low, ptrdiff_t *high);

#endif
