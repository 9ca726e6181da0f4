#include "ompi/gpu/data.h"

#include "ompi/gpu/blocks.h"
#include "ompi/gpu/plan.h"

static char *offset_by(const void *buffer, ptrdiff_t offset)
{
    return (char *) ((uintptr_t) buffer + offset); /* The buffer may be MPI_BOTTOM. */
}

void gpu_data_bounds(const gpu_data_t *data, ptrdiff_t *low, ptrdiff_t *high)
{
    const opal_datatype_t *type = &data->type->super;
    ptrdiff_t last_element = (ptrdiff_t) (data->count - 1) * (type->ub - type->lb);
    *low = type->true_lb + (last_element < 0 ? last_element : 0);
    *high = type->true_ub + (last_element > 0 ? last_element : 0);
}

static gpu_data_t describe(const void *buffer, size_t count, ompi_datatype_t *type)
{
    const opal_datatype_t *layout = &type->super;
    gpu_data_t data = {(void *) buffer, count, type, .bytes = count * layout->size};
    if ((layout->flags & OPAL_DATATYPE_FLAG_CONTIGUOUS) &&
        (count <= 1 || layout->ub - layout->lb == (ptrdiff_t) layout->size)) {
        data.contiguous = offset_by(buffer, layout->true_lb);
    }
    return data;
}

/* Only MPI_BOTTOM may reach several objects, but programs also measure from one object to another.
 */
static int may_leave_host(const gpu_data_t *data, const char *last, size_t span, bool *may)
{
    cuda_memory_t memory = {0};
    int rc = OMPI_SUCCESS;
    if (NULL == data->contiguous && MPI_BOTTOM != data->buffer && span >= GPU_NEAR_SPAN) {
        rc = cuda->locate(last, &memory);
    }
    *may = NULL == data->contiguous && (MPI_BOTTOM == data->buffer || NULL != memory.context);
    return rc;
}

int gpu_data_locate(gpu_data_t *data, const void *buffer, size_t count, ompi_datatype_t *type)
{
    *data = describe(buffer, count, type);
    if (0 == data->bytes || gpu_is_plain_host(buffer, type)) {
        return OMPI_SUCCESS;
    }
    ptrdiff_t low, high;
    gpu_data_bounds(data, &low, &high);
    cuda_memory_t memory;
    int rc = cuda->locate(offset_by(buffer, low), &memory);
    if (OMPI_SUCCESS != rc) {
        return rc;
    }

    bool scattered;
    if (NULL == memory.context) {
        rc = may_leave_host(data, offset_by(buffer, high - 1), high - low, &scattered);
    } else {
        data->context = memory.context;
        scattered = (uintptr_t) offset_by(buffer, high) - memory.base > memory.size;
    }
    if (OMPI_SUCCESS != rc || !scattered) {
        return rc;
    }
    data->contiguous = NULL; /* No copy may cross from one allocation into its neighbour. */
    return gpu_blocks_locate(data);
}

gpu_data_t gpu_data_slice(const gpu_data_t *data, size_t first, size_t count)
{
    const opal_datatype_t *type = &data->type->super;
    gpu_data_t slice = describe(offset_by(data->buffer, (ptrdiff_t) first * (type->ub - type->lb)),
                                count, data->type);
    if (0 != slice.bytes && NULL != data->context) {
        slice.context = data->context;
        slice.mixed = data->mixed;
        slice.contiguous = NULL == data->contiguous ? NULL : slice.contiguous;
    }
    return slice;
}

static void transfer(cuda_job_t *job, const gpu_data_t *data, void *packed, size_t bytes,
                     bool unpack)
{
    cuda_pack_t pack;
    if (0 == bytes || OMPI_SUCCESS != job->status) {
        return;
    }
    if (NULL != data->contiguous) {
        cuda->job_copy(job, unpack ? data->contiguous : packed, unpack ? packed : data->contiguous,
                       bytes);
    } else if (!data->mixed && cuda->has_kernels(data->context) &&
               gpu_plan_pack(data, packed, bytes, &pack)) {
        pack.unpack = unpack;
        cuda->job_pack(job, &pack);
    } else {
        gpu_data_copy_blocks(job, data, packed, bytes, unpack);
    }
}

void gpu_data_pack(cuda_job_t *job, const gpu_data_t *data, void *packed, size_t bytes)
{
    transfer(job, data, packed, bytes, false);
}

void gpu_data_unpack(cuda_job_t *job, const gpu_data_t *data, const void *packed, size_t bytes)
{
    transfer(job, data, (void *) packed, bytes, true);
}
