/* A buffer as MPI describes it, where it lives, and moving it to and from packed bytes. */
#ifndef OMPI_CUDA_GPU_DATA_H
#define OMPI_CUDA_GPU_DATA_H

#include "ompi/gpu/gpu.h"

#include "ompi/datatype/ompi_datatype.h"

enum {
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
} gpu_data_t;

/** The quickest test, inline, for the commonest host buffers. */
static inline bool gpu_is_common_host(const void *buffer, const ompi_datatype_t *type)
{
    return (type->super.flags & OPAL_DATATYPE_FLAG_CONTIGUOUS) &&
           cuda_host_map_holds(cuda->host_map, (uintptr_t) buffer + type->super.true_lb);
}

/** A quick test with no driver call. If it fails, use `gpu_data_locate`. */
static inline bool gpu_is_plain_host(const void *buffer, const ompi_datatype_t *type)
{
    if (gpu_is_common_host(buffer, type)) {
        return true;
    }
    const char *first = (const char *) ((uintptr_t) buffer + type->super.true_lb);
    ptrdiff_t span = type->super.true_ub - type->super.true_lb;
    /* The GPU's addresses lie between the heap and the stack, so both ends must be near. */
    return cuda->is_plain_host(first) &&
           ((type->super.flags & OPAL_DATATYPE_FLAG_CONTIGUOUS) ||
            (span < GPU_NEAR_SPAN && cuda->is_plain_host(first + span - 1)));
}

/** Not for MPI_IN_PLACE. Usually one driver call, and none for plain host memory. */
int gpu_data_locate(gpu_data_t *data, const void *buffer, size_t count, ompi_datatype_t *type);

/** `count` elements from element `first` on, with no driver call. */
gpu_data_t gpu_data_slice(const gpu_data_t *data, size_t first, size_t count);

/**
 * Adds the packing of device data's first `bytes` to a job of its context: one copy if it is
 * contiguous, else one kernel. `packed` is pinned or device memory. Keep the type until the job
 * ends.
 */
void gpu_data_pack(cuda_job_t *job, const gpu_data_t *data, void *packed, size_t bytes);
void gpu_data_unpack(cuda_job_t *job, const gpu_data_t *data, const void *packed, size_t bytes);

/** As those two, with one copy for each block. `packed` may be any memory. */
void gpu_data_copy_blocks(cuda_job_t *job, const gpu_data_t *data, void *packed, size_t bytes,
                          bool unpack);

/** As those two, for host data. */
int gpu_data_convert(const gpu_data_t *data, void *packed, size_t bytes, bool unpack);

/** The offsets from `buffer` of the first byte, and of the one after the last. */
void gpu_data_bounds(const gpu_data_t *data, ptrdiff_t *low, ptrdiff_t *high);

/** Copies the first `bytes` between any two buffers, host or device, and waits for it. */
int gpu_data_copy(const gpu_data_t *to, const gpu_data_t *from, size_t bytes);

#endif
