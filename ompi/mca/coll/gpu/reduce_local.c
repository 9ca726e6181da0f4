/* MPI_Reduce_local: one kernel if it can reach both buffers, else on the host, a chunk at a time.
 */
#include "ompi/gpu/mirror.h"
#include "ompi/mca/coll/gpu/kernel.h"
#include "ompi/mca/coll/gpu/module.h"

static int download(gpu_mirror_t *mirror, const gpu_data_t *data, void **address)
{
    *address = data->buffer;
    if (NULL == data->context) {
        return OMPI_SUCCESS;
    }
    int rc = gpu_mirror_create(mirror, data, GPU_MIRROR_TYPED);
    if (OMPI_SUCCESS != rc) {
        return rc;
    }
    *address = mirror->address;
    return gpu_mirror_download(mirror);
}

static int reduce_chunk_on_host(const gpu_data_t *in, const gpu_data_t *inout, ompi_op_t *op)
{
    gpu_mirror_t in_mirror = {0}, inout_mirror = {0};
    void *left, *right;
    int rc = download(&in_mirror, in, &left);
    if (OMPI_SUCCESS == rc) {
        rc = download(&inout_mirror, inout, &right);
    }
    if (OMPI_SUCCESS == rc) {
        ompi_op_reduce(op, left, right, inout->count, inout->type);
        rc = NULL == inout->context ? OMPI_SUCCESS : gpu_mirror_upload(&inout_mirror, inout->bytes);
    }
    gpu_mirror_release(&in_mirror);
    gpu_mirror_release(&inout_mirror);
    return rc;
}

static int reduce_on_host(const gpu_data_t *in, const gpu_data_t *inout, ompi_op_t *op)
{
    const size_t size = in->type->super.size, step = (coll_chunk_bytes() + size - 1) / size;
    int rc = OMPI_SUCCESS;
    cuda->count(cuda_bytes_reduced_staged, in->bytes);
    for (size_t first = 0; first < in->count && OMPI_SUCCESS == rc; first += step) {
        const size_t count = in->count - first < step ? in->count - first : step;
        const gpu_data_t left = gpu_data_slice(in, first, count);
        const gpu_data_t right = gpu_data_slice(inout, first, count);
        rc = reduce_chunk_on_host(&left, &right, op);
    }
    return rc;
}

static int reduce_on_device(const gpu_data_t *in, const gpu_data_t *inout, ompi_op_t *op)
{
    cuda_context_t *context = inout->context;
    cuda_reduce_t kernel;
    if (NULL == context || !coll_kernel_find(op, in->type, &kernel) ||
        !coll_kernel_reaches(&kernel, context, in) ||
        !coll_kernel_reaches(&kernel, context, inout) || !coll_kernel_allowed(context)) {
        return reduce_on_host(in, inout, op);
    }
    cuda_job_t job;
    cuda->count(cuda_bytes_reduced_direct, in->bytes);
    cuda->job_begin(&job, context, CUDA_STREAM_MEMCPY);
    coll_kernel_fold(&job, kernel, inout->buffer, (void *[]){in->buffer, inout->buffer}, 2,
                     in->count);
    return cuda->job_wait(&job);
}

int coll_reduce_local(const void *in, void *inout, coll_count_t count, ompi_datatype_t *type,
                      ompi_op_t *op, mca_coll_base_module_t *base)
{
    gpu_data_t left, right;
    int rc = gpu_data_locate(&left, in, count, type);
    if (OMPI_SUCCESS == rc) {
        rc = gpu_data_locate(&right, inout, count, type);
    }
    if (OMPI_SUCCESS != rc) {
        return rc;
    }
    if (NULL != left.context || NULL != right.context) {
        return reduce_on_device(&left, &right, op);
    }
    const mca_coll_base_comm_coll_t *lower = &((coll_module_t *) base)->lower;
    return lower->coll_reduce_local(in, inout, count, type, op, lower->coll_reduce_local_module);
}
