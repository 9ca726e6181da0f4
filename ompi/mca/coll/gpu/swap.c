/* All-to-all in place: each pair of ranks in turn sets its two blocks aside and exchanges them. */
#include "ompi/mca/coll/gpu/batch.h"
#include "ompi/mca/coll/gpu/movement.h"
#include "ompi/mca/coll/gpu/space.h"

#define SWAPS_IN_FLIGHT 2

typedef struct {
    coll_batch_t batch;
    coll_space_t aside;
} swap_t;

typedef struct {
    gpu_request_t super;
    int rank, size, turn, status;
    swap_t swaps[SWAPS_IN_FLIGHT];
    gpu_data_t blocks[];
} swapper_t;

static int start(gpu_request_t *request)
{
    swapper_t *swapper = (swapper_t *) request;
    swapper->turn = 0;
    swapper->status = OMPI_SUCCESS;
    return OMPI_SUCCESS;
}

/* Two ranks meet in the turn that is the sum of their numbers, so all go in the same order. */
static void take_turn(swapper_t *swapper, swap_t *swap)
{
    const int peer = (swapper->turn++ + swapper->size - swapper->rank) % swapper->size;
    const gpu_data_t *block = &swapper->blocks[peer];
    if (0 == block->bytes) {
        return;
    }
    swap->aside = coll_space_take(block->context, block->bytes);
    const gpu_data_t aside = coll_space_data(&swap->aside, 0, block->bytes);
    coll_keep_first_error(&swapper->status, gpu_data_copy(&aside, block, block->bytes));
    coll_batch_receive(&swap->batch, (coll_block_t){block->buffer, block->count, block->type},
                       peer);
    coll_batch_send(&swap->batch, coll_bytes(aside.buffer, aside.bytes), peer);
}

/* Returns true once there is nothing left for this swap to do. */
static bool advance_swap(swapper_t *swapper, swap_t *swap)
{
    while (coll_batch_done(&swap->batch)) {
        coll_space_release(&swap->aside);
        if (swapper->turn == swapper->size) {
            return true;
        }
        take_turn(swapper, swap);
    }
    return false;
}

static int advance(gpu_request_t *request)
{
    swapper_t *swapper = (swapper_t *) request;
    bool finished = true;
    for (int i = 0; i < SWAPS_IN_FLIGHT; i++) {
        finished &= advance_swap(swapper, &swapper->swaps[i]);
    }
    return finished ? swapper->status : OPAL_ERR_RESOURCE_BUSY;
}

static void destroy(gpu_request_t *request)
{
    swapper_t *swapper = (swapper_t *) request;
    for (int i = 0; i < SWAPS_IN_FLIGHT; i++) {
        coll_batch_free(&swapper->swaps[i].batch);
    }
    for (int peer = 0; peer < swapper->size; peer++) {
        OMPI_DATATYPE_RELEASE(swapper->blocks[peer].type);
    }
}

int coll_swap_blocks(const coll_call_t *call)
{
    static const gpu_request_ops_t ops = {.start = start, .advance = advance, .destroy = destroy};
    const int size = ompi_comm_size(call->comm), tag = coll_call_tags(call, 1);
    swapper_t *swapper =
        coll_call_request(call, sizeof(*swapper) + size * sizeof(gpu_data_t), &ops);
    swapper->rank = ompi_comm_rank(call->comm);
    swapper->size = size;
    for (int i = 0; i < SWAPS_IN_FLIGHT; i++) {
        swapper->swaps[i].batch =
            (coll_batch_t){.comm = call->comm, .tag = tag, .status = &swapper->status};
    }
    for (int peer = 0; peer < size; peer++) {
        const bool stays = peer == swapper->rank;
        swapper->blocks[peer] =
            coll_locate(stays ? coll_bytes(NULL, 0) : coll_side_block(&call->receive, peer));
        OMPI_DATATYPE_RETAIN(swapper->blocks[peer].type);
    }
    return coll_call_issue(call, &swapper->super);
}
