/*
 * Chooses the path of a collective that only moves data. The lower modules send and receive through
 * our pml, which is all that most calls need. But they copy a rank's own block, and some blocks
 * that they pass on, with Open MPI's datatype engine: one driver call for each piece, through the
 * host.
 */
#include "ompi/coll/move/movement.h"

#include <sys/param.h>

#include "ompi/coll/choice.h"
#include "ompi/coll/delegate.h"
#include "ompi/coll/lower.h"
#include "ompi/coll/move/ways.h"
#include "ompi/coll/parameters.h"
#include "ompi/coll/prelude.h"
#include "ompi/coll/strangers.h"

typedef struct {
    coll_shape_t shape;
    bool on_device;
    bool staged;
    cuda_range_t send_on_host, receive_on_host;
} plan_t;

static coll_shape_t shape_of(const coll_call_t *call)
{
    const bool inter = OMPI_COMM_IS_INTER(call->comm);
    const int all = inter ? ompi_comm_remote_size(call->comm) : ompi_comm_size(call->comm);
    const int at_root = call->root == (inter ? MPI_ROOT : ompi_comm_rank(call->comm)) ? all : 0;
    const bool has_block = MPI_ROOT != call->root && MPI_PROC_NULL != call->root;
    const bool sends = has_block && MPI_IN_PLACE != call->send.buffer;
    switch (call->kind) {
    case COLL_BCAST:
        return (coll_shape_t){0, MPI_PROC_NULL != call->root};
    case COLL_GATHER:
    case COLL_GATHERV:
        return (coll_shape_t){sends, at_root};
    case COLL_SCATTER:
    case COLL_SCATTERV:
        return (coll_shape_t){at_root, has_block && MPI_IN_PLACE != call->receive.buffer};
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
    const int size = COLL_BCAST == call->kind ? 1 : ompi_comm_size(call->comm);
    return coll_side_bytes(shape.receive > 0 ? &call->receive : &call->send, size);
}

/* A vote holds host programs up, and a network takes longer to fill than a GPU. */
#define LARGER_ACROSS_NODES 4

static bool is_large(const coll_call_t *call, size_t bytes, size_t factor)
{
    const coll_path_t path = coll_ruled_path(call, bytes);
    return bytes > 0 && !coll_may_be_of_idup(call, bytes) &&
           (COLL_PATH_ANY == path ? bytes / factor >= coll_parameters.direct_reduce_min
                                  : COLL_PATH_DIRECT == path);
}

/* Within a node, Open MPI's blocking gathers keep blocks in host memory on the way. Across nodes,
 * it cuts a broadcast small, and sends an allgather's blocks to each rank of a node. */
static bool gains_by_schedule(const coll_call_t *call, coll_shape_t shape)
{
    const bool gathers_all = COLL_ALLGATHER == call->kind || COLL_ALLGATHERV == call->kind;
    if (call->kind >= COLL_ALLTOALL) {
        /* No rank knows how large the others' blocks are in the v and w forms. */
        return MPI_IN_PLACE == call->send.buffer &&
               (COLL_ALLTOALL != call->kind || is_large(call, whole_bytes(call, shape), 1));
    }
    if (!gathers_all && COLL_GATHER != call->kind && COLL_BCAST != call->kind) {
        return false;
    }
    const size_t bytes = whole_bytes(call, shape);
    if (!is_large(call, bytes, 1)) {
        return false;
    }
    return 1 == coll_seating(call)->nodes
               ? COLL_BLOCKING == call->form && COLL_BCAST != call->kind
               : COLL_GATHER != call->kind && is_large(call, bytes, LARGER_ACROSS_NODES);
}

size_t coll_move_device_bytes(const coll_call_t *call)
{
    const coll_shape_t shape = shape_of(call);
    if (!coll_side_on_device(&call->send, shape.send) &&
        !coll_side_on_device(&call->receive, shape.receive)) {
        return 0;
    }
    return MAX(coll_side_bytes(&call->send, shape.send),
               coll_side_bytes(&call->receive, shape.receive));
}

static int serve(const coll_call_t *call, const void *state, coll_accord_t accord)
{
    const plan_t *plan = state;
    if (COLL_ALONE != accord) {
        return coll_move_by_schedule(call, plan->shape);
    }
    if (plan->staged) {
        return coll_move_staged(call, plan->shape);
    }
    if (!plan->on_device && COLL_ALLTOALLW != call->kind) {
        return coll_call_lower_on_host(call, plan->send_on_host, plan->receive_on_host);
    }
    if (COLL_BCAST == call->kind || OMPI_COMM_IS_INTER(call->comm)) {
        return coll_delegate_as_it_is(call);
    }
    if (COLL_ALLTOALLV == call->kind || COLL_ALLTOALLW == call->kind) {
        return MPI_IN_PLACE == call->send.buffer ? coll_delegate_as_it_is(call)
                                                 : coll_move_around_own_block(call);
    }
    return coll_move_packed(call, plan->shape);
}

int coll_move(const coll_call_t *call)
{
    const bool inter = OMPI_COMM_IS_INTER(call->comm);
    const coll_shape_t shape = shape_of(call);
    const coll_place_t from = coll_side_place(&call->send, shape.send),
                       to = coll_side_place(&call->receive, shape.receive);
    /* Open MPI's datatype engine takes a block for what its first byte is. */
    const bool staged = coll_stranger_serves(call) || from.starts_on_host || to.starts_on_host;
    const coll_prelude_t prelude = {
        .serve = serve,
        .contexts = {from.context, to.context},
        .send_blocks = shape.send,
        .receive_blocks = shape.receive,
        .votes = !inter && gains_by_schedule(call, shape) && coll_may_vote(call),
        /* coll/libnbc gives wrong data or hangs if blocks in place are uneven. */
        .insists = call->kind >= COLL_ALLTOALLV && COLL_BLOCKING != call->form,
        .copies = staged || (!inter && COLL_BCAST != call->kind)};
    const plan_t plan = {shape, NULL != from.context || NULL != to.context, staged, from.on_host,
                         to.on_host};
    int rc;
    return coll_offer_to_nccl(call, plan.on_device, &rc)
               ? rc
               : coll_after_prelude(call, &prelude, &plan, sizeof(plan));
}
