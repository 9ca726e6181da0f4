/*
 * Chooses the path of a collective that only moves data. The lower modules send and receive through
 * our pml, which is all that most calls need. But they copy a rank's own block, and some blocks
 * that they pass on, with Open MPI's datatype engine: one driver call for each piece, through the
 * host.
 */
#include "ompi/mca/coll/gpu/movement.h"

#include "ompi/mca/coll/gpu/batch.h"

static coll_shape_t shape_of(const coll_call_t *call)
{
    const int all = ompi_comm_size(call->comm);
    const int at_root = call->root == ompi_comm_rank(call->comm) ? all : 0;
    const bool sends = MPI_IN_PLACE != call->send.buffer;
    switch (call->kind) {
    case COLL_GATHER:
    case COLL_GATHERV:
        return (coll_shape_t){sends, at_root};
    case COLL_SCATTER:
    case COLL_SCATTERV:
        return (coll_shape_t){at_root, MPI_IN_PLACE != call->receive.buffer};
    case COLL_ALLGATHER:
    case COLL_ALLGATHERV:
        return (coll_shape_t){sends, all};
    default:
        return (coll_shape_t){sends ? all : 0, all};
    }
}

/* The bytes of all ranks' blocks, for the collectives in which every rank knows them. */
static size_t whole_bytes(const coll_call_t *call, coll_shape_t shape)
{
    const int size = ompi_comm_size(call->comm);
    const coll_side_t *side = shape.receive > 0 ? &call->receive : &call->send;
    if (!side->counts) {
        return size * coll_block_bytes(coll_side_block(side, 0));
    }
    size_t bytes = 0;
    for (int rank = 0; rank < size; rank++) {
        bytes += coll_block_bytes(coll_side_block(side, rank));
    }
    return bytes;
}

/* Open MPI's trees and rotations for these keep blocks in host memory on the way. */
static bool may_gather_directly(const coll_call_t *call, coll_shape_t shape)
{
    if (COLL_BLOCKING != call->form || (COLL_GATHER != call->kind && COLL_ALLGATHER != call->kind &&
                                        COLL_ALLGATHERV != call->kind)) {
        return false;
    }
    const size_t bytes = whole_bytes(call, shape);
    const coll_gpu_path_t path = coll_ruled_path(call, bytes);
    if (COLL_GPU_PATH_ANY == path ? bytes < coll_parameters.direct_reduce_min
                                  : COLL_GPU_PATH_STAGED == path) {
        return false;
    }
    const coll_layout_t *layout = coll_shared_layout(call);
    return NULL != layout && 1 == layout->nodes && layout->direct;
}

static int gather_directly(const coll_call_t *call, coll_shape_t shape)
{
    const int rank = ompi_comm_rank(call->comm), size = ompi_comm_size(call->comm);
    const coll_block_t own =
        shape.send > 0 ? coll_side_block(&call->send, 0) : coll_side_block(&call->receive, rank);
    int status = OMPI_SUCCESS;
    coll_batch_t batch = {.comm = call->comm, .tag = coll_call_tags(call, 1), .status = &status};
    for (int i = shape.send > 0 ? 0 : 1; i < size; i++) {
        const int peer = (rank + i) % size;
        if (shape.receive > 0) {
            coll_batch_receive(&batch, coll_side_block(&call->receive, peer), peer);
        }
        if (COLL_GATHER != call->kind || peer == call->root) {
            coll_batch_send(&batch, own, peer);
        }
    }
    for (bool done = false; !done;) {
        opal_progress();
        gpu_tasks_pause(); /* Another thread's task may be completing one of these requests. */
        done = coll_batch_done(&batch);
        gpu_tasks_resume();
    }
    coll_batch_free(&batch);
    return status;
}

/* No rank knows how large the others' blocks are in the v and w forms. */
static bool swaps_blocks(const coll_call_t *call, coll_shape_t shape)
{
    const bool large = COLL_ALLTOALL != call->kind ||
                       whole_bytes(call, shape) >= coll_parameters.direct_reduce_min;
    return large && NULL != coll_shared_layout(call);
}

int coll_move(const coll_call_t *call)
{
    int rc;
    if (coll_offer_to_nccl(call, &rc)) {
        return rc;
    }
    if (COLL_BCAST == call->kind || OMPI_COMM_IS_INTER(call->comm)) {
        return coll_call_lower(call);
    }

    const coll_shape_t shape = shape_of(call);
    if (may_gather_directly(call, shape)) {
        bool on_device = coll_side_on_device(&call->send, shape.send) ||
                         coll_side_on_device(&call->receive, shape.receive);
        rc = coll_call_any(call, &on_device);
        if (OMPI_SUCCESS != rc) {
            return rc;
        }
        return on_device ? gather_directly(call, shape) : coll_call_lower(call);
    }

    const bool in_place = MPI_IN_PLACE == call->send.buffer;
    if (call->kind >= COLL_ALLTOALL && in_place && swaps_blocks(call, shape)) {
        return coll_swap_blocks(call);
    }
    if (COLL_ALLTOALLV == call->kind || COLL_ALLTOALLW == call->kind) {
        return in_place ? coll_call_lower(call) : coll_move_around_own_block(call);
    }
    return coll_move_packed(call, shape);
}
