/* A stand-in in host memory for a device buffer: pinned while the pool has room, else pageable. */
#ifndef OMPI_CUDA_GPU_MIRROR_H
#define OMPI_CUDA_GPU_MIRROR_H

#include "ompi/gpu/data.h"

typedef enum {
    GPU_MIRROR_PACKED, /**< `address` holds `data.bytes` packed bytes */
    GPU_MIRROR_TYPED,  /**< `address` goes with the same count and type; its gaps are undefined */
} gpu_mirror_layout_t;

/** Holds a reference to the type. A zeroed one may be released. */
typedef struct {
    void *address;
    gpu_data_t data;
    gpu_mirror_layout_t layout;
    cuda_buffer_t *buffer;
    char *packed; /**< within `buffer` */
    void *spread; /**< the typed copy of data with gaps */
    cuda_buffer_t *bounce;
    cuda_job_t job;
} gpu_mirror_t;

/** `data` must have a context. Copies nothing. */
int gpu_mirror_create(gpu_mirror_t *mirror, const gpu_data_t *data, gpu_mirror_layout_t layout);
void gpu_mirror_release(gpu_mirror_t *mirror);

/** Both wait for the copy, and count it as staged. An upload writes the first `bytes` only. */
int gpu_mirror_download(gpu_mirror_t *mirror);
int gpu_mirror_upload(gpu_mirror_t *mirror, size_t bytes);

/** An upload to poll: on success, call the test until it is not OPAL_ERR_RESOURCE_BUSY. */
int gpu_mirror_upload_start(gpu_mirror_t *mirror, size_t bytes);
int gpu_mirror_upload_test(gpu_mirror_t *mirror);

#endif
