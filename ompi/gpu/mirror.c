#include "ompi/gpu/mirror.h"

#include <stdlib.h>

/* A typed copy starts at such a boundary, as its elements' alignment assumes. */
enum {
    TYPED_ALIGNMENT = 64
};

/* The address that, with `low` added, falls first within `memory`. */
static void *origin_within(const void *memory, ptrdiff_t low)
{
    return (void *) (((uintptr_t) memory - low + TYPED_ALIGNMENT - 1) &
                     -(uintptr_t) TYPED_ALIGNMENT);
}

static int lay_out_typed(gpu_mirror_t *mirror)
{
    ptrdiff_t low, high;
    gpu_data_bounds(&mirror->data, &low, &high);
    if (NULL != mirror->data.contiguous) {
        mirror->address = origin_within(mirror->buffer->address, low);
        mirror->packed = (char *) ((uintptr_t) mirror->address + low);
        return OMPI_SUCCESS;
    }
    mirror->spread = malloc(high - low + TYPED_ALIGNMENT);
    mirror->address = origin_within(mirror->spread, low);
    return NULL == mirror->spread ? OMPI_ERR_OUT_OF_RESOURCE : OMPI_SUCCESS;
}

int gpu_mirror_create(gpu_mirror_t *mirror, const gpu_data_t *data, gpu_mirror_layout_t layout)
{
    bool typed = GPU_MIRROR_TYPED == layout;
    size_t slack = typed ? (size_t) data->type->super.true_lb % TYPED_ALIGNMENT : 0;
    *mirror = (gpu_mirror_t){.data = *data, .layout = layout};
    mirror->buffer = cuda->take(data->context, CUDA_POOL_PINNED, data->bytes + slack);
    if (NULL == mirror->buffer) {
        return OMPI_ERR_OUT_OF_RESOURCE;
    }
    OMPI_DATATYPE_RETAIN(data->type);
    mirror->address = mirror->packed = mirror->buffer->address;
    int rc = typed ? lay_out_typed(mirror) : OMPI_SUCCESS;
    if (OMPI_SUCCESS != rc) {
        gpu_mirror_release(mirror);
    }
    return rc;
}

static void release_bounce(gpu_mirror_t *mirror)
{
    cuda->release(mirror->bounce);
    mirror->bounce = NULL;
}

void gpu_mirror_release(gpu_mirror_t *mirror)
{
    if (NULL != mirror->buffer) {
        release_bounce(mirror);
        cuda->release(mirror->buffer);
        free(mirror->spread);
        OMPI_DATATYPE_RELEASE(mirror->data.type);
    }
    *mirror = (gpu_mirror_t){0};
}

/* Between the packed bytes and the typed copy. */
static int convert(gpu_mirror_t *mirror, bool to_spread)
{
    gpu_data_t spread = {mirror->address, mirror->data.count, mirror->data.type,
                         .bytes = mirror->data.bytes};
    return NULL == mirror->spread
               ? OMPI_SUCCESS
               : gpu_data_convert(&spread, mirror->packed, spread.bytes, to_spread);
}

static void begin(gpu_mirror_t *mirror, cuda_stream_role_t role, size_t bytes, bool upload)
{
    const gpu_data_t *data = &mirror->data;
    cuda_job_t *job = &mirror->job;
    bool out_of_reach = mirror->buffer->pageable && NULL == data->contiguous;
    if (out_of_reach && !data->mixed) {
        mirror->bounce = cuda->take(data->context, CUDA_POOL_SCRATCH, bytes);
    }
    if (!data->mixed) { /* The accelerator counts those copies itself. */
        cuda->count(cuda_bytes_staged, bytes);
    }
    cuda->job_begin(job, data->context, role);
    if (NULL != mirror->bounce && upload) {
        cuda->job_copy(job, mirror->bounce->address, mirror->packed, bytes);
        gpu_data_unpack(job, data, mirror->bounce->address, bytes);
    } else if (NULL != mirror->bounce) {
        gpu_data_pack(job, data, mirror->bounce->address, bytes);
        cuda->job_copy(job, mirror->packed, mirror->bounce->address, bytes);
    } else if (out_of_reach) {
        gpu_data_copy_blocks(job, data, mirror->packed, bytes, upload);
    } else if (upload) {
        gpu_data_unpack(job, data, mirror->packed, bytes);
    } else {
        gpu_data_pack(job, data, mirror->packed, bytes);
    }
}

static int copy(gpu_mirror_t *mirror, size_t bytes, bool upload)
{
    if (0 == bytes) {
        return OMPI_SUCCESS;
    }
    begin(mirror, CUDA_STREAM_MEMCPY, bytes, upload);
    int rc = cuda->job_wait(&mirror->job);
    release_bounce(mirror);
    return rc;
}

int gpu_mirror_download(gpu_mirror_t *mirror)
{
    int rc = copy(mirror, mirror->data.bytes, false);
    return OMPI_SUCCESS == rc ? convert(mirror, true) : rc;
}

int gpu_mirror_upload(gpu_mirror_t *mirror, size_t bytes)
{
    int rc = convert(mirror, false);
    return OMPI_SUCCESS == rc ? copy(mirror, bytes, true) : rc;
}

int gpu_mirror_upload_start(gpu_mirror_t *mirror, size_t bytes)
{
    int rc = convert(mirror, false);
    if (OMPI_SUCCESS == rc) {
        begin(mirror, CUDA_STREAM_TRANSFER, bytes, true);
        rc = cuda->job_submit(&mirror->job);
    }
    if (OMPI_SUCCESS != rc) {
        release_bounce(mirror);
    }
    return rc;
}

int gpu_mirror_upload_test(gpu_mirror_t *mirror)
{
    int rc = cuda->job_test(&mirror->job);
    if (OPAL_ERR_RESOURCE_BUSY != rc) {
        release_bounce(mirror);
    }
    return rc;
}
