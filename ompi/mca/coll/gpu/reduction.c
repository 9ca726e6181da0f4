/* Chooses the path of a reduction. Whatever all ranks must share follows from what all ranks know.
 */
#include "ompi/mca/coll/gpu/reduction.h"

/* Elements in one rank's input. */
static size_t input_count(const coll_call_t *call)
{
    const int size = ompi_comm_size(call->comm);
    if (COLL_REDUCE_SCATTER != call->kind) {
        return (size_t) call->receive.count * (COLL_REDUCE_SCATTER_BLOCK == call->kind ? size : 1);
    }
    size_t count = 0;
    for (int rank = 0; rank < size; rank++) {
        count += COLL_COUNT_AT(call->receive.counts, rank);
    }
    return count;
}

static size_t output_count(const coll_call_t *call)
{
    const int rank = ompi_comm_rank(call->comm);
    switch (call->kind) {
    case COLL_REDUCE:
        return call->root == (OMPI_COMM_IS_INTER(call->comm) ? MPI_ROOT : rank)
                   ? call->receive.count
                   : 0;
    case COLL_REDUCE_SCATTER:
        return COLL_COUNT_AT(call->receive.counts, rank);
    case COLL_EXSCAN:
        return 0 == rank ? 0 : call->receive.count;
    default:
        return call->receive.count;
    }
}

static void locate_operands(const coll_call_t *call, size_t count, coll_operands_t *operands)
{
    ompi_datatype_t *type = call->receive.type;
    const bool in_root_group = MPI_ROOT == call->root || MPI_PROC_NULL == call->root;
    operands->in_place = MPI_IN_PLACE == call->send.buffer;
    void *input = operands->in_place ? call->receive.buffer : call->send.buffer;
    operands->input = coll_locate((coll_block_t){input, in_root_group ? 0 : count, type});
    if (operands->in_place) {
        operands->output = gpu_data_slice(&operands->input, 0, output_count(call));
    } else {
        operands->output =
            coll_locate((coll_block_t){call->receive.buffer, output_count(call), type});
    }
}

/* The pipeline cuts between elements, so a chunk must have room for one from each rank. */
static bool suits_pipeline(const coll_call_t *call, size_t bytes, coll_gpu_path_t path)
{
    return (bytes >= coll_parameters.direct_reduce_min || COLL_GPU_PATH_DIRECT == path) &&
           bytes > 0 &&
           call->receive.type->super.size <= coll_chunk_bytes() / ompi_comm_size(call->comm);
}

int coll_reduce(const coll_call_t *call)
{
    int rc;
    if (coll_offer_to_nccl(call, &rc)) {
        return rc;
    }

    const size_t count = input_count(call), bytes = count * call->receive.type->super.size;
    coll_operands_t operands;
    locate_operands(call, count, &operands);
    bool on_device = NULL != operands.input.context || NULL != operands.output.context;

    const coll_gpu_path_t path = coll_ruled_path(call, bytes);
    const coll_layout_t *layout =
        suits_pipeline(call, bytes, path) ? coll_shared_layout(call) : NULL;
    if (NULL == layout) {
        return on_device ? coll_reduce_mirrored(call, &operands) : coll_call_lower(call);
    }

    /* The other forms cannot wait to hear from their peers, and the lower module cannot be called
     * later, when its tags would no longer match. So they take the pipeline on any memory. */
    if (COLL_BLOCKING == call->form) {
        rc = coll_call_any(call, &on_device);
        if (OMPI_SUCCESS != rc) {
            return rc;
        }
        if (!on_device) {
            return coll_call_lower(call);
        }
    }
    return coll_reduce_pipelined(call, &operands, layout, COLL_GPU_PATH_STAGED == path);
}
