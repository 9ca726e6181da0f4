/* Runs a one-sided call of any kind on host mirrors of its device operands. */
#include "ompi/rma/staging.h"

#include "ompi/gpu/request.h"

typedef struct {
    gpu_request_t super;
    rma_window_t *window;
    rma_transfer_t *transfer;
    ompi_request_t *inner;
} staged_request_t;

#define BUFFER(b) (void *) (b)->address, (b)->count, (b)->type
#define TARGET(t) (t)->rank, (t)->displacement, (t)->count, (t)->type
#define EITHER_FORM(name, ...)                                                                     \
    (request ? inner->osc_r##name(__VA_ARGS__, win, request) : inner->osc_##name(__VA_ARGS__, win))

static int call_inner(const rma_call_t *call, ompi_request_t **request)
{
    ompi_win_t *win = call->win;
    const ompi_osc_base_module_t *inner = &rma_window(win)->inner;
    const rma_buffer_t *origin = &call->buffers[RMA_ORIGIN], *result = &call->buffers[RMA_RESULT];
    const rma_target_t *target = &call->target;
    switch (call->kind) {
    case RMA_PUT:
        return EITHER_FORM(put, BUFFER(origin), TARGET(target));
    case RMA_GET:
        return EITHER_FORM(get, BUFFER(result), TARGET(target));
    case RMA_ACCUMULATE:
        return EITHER_FORM(accumulate, BUFFER(origin), TARGET(target), call->op);
    case RMA_GET_ACCUMULATE:
        return EITHER_FORM(get_accumulate, BUFFER(origin), BUFFER(result), TARGET(target),
                           call->op);
    case RMA_FETCH_AND_OP:
        return inner->osc_fetch_and_op(origin->address, (void *) result->address, target->type,
                                       target->rank, target->displacement, call->op, win);
    default:
        return inner->osc_compare_and_swap(origin->address, call->buffers[RMA_COMPARE].address,
                                           (void *) result->address, target->type, target->rank,
                                           target->displacement, win);
    }
}

static int pass_on(const rma_call_t *call, const void *located, ompi_request_t **request)
{
    bool hinted = rma_hint_begin(rma_window(call->win), located);
    return rma_hint_end(hinted, call_inner(call, request));
}

static int advance(gpu_request_t *base)
{
    staged_request_t *request = (staged_request_t *) base;
    if (!REQUEST_COMPLETE(request->inner)) {
        return OPAL_ERR_RESOURCE_BUSY;
    }
    int rc = gpu_request_finish(request->inner, MPI_STATUS_IGNORE);
    int settled = rma_window_settle(request->window, request->transfer);
    return OMPI_SUCCESS == rc ? settled : rc;
}

/* Leaves our request unstarted. A flush completes its transfer too, so the window shares that. */
static int pass_on_with_request(rma_window_t *window, const rma_call_t *call,
                                rma_transfer_t *transfer)
{
    static const gpu_request_ops_t ops = {.advance = advance};
    staged_request_t *request = gpu_request_create(sizeof(*request), &ops, NULL, false);
    if (!request) {
        return OMPI_ERR_OUT_OF_RESOURCE;
    }
    ompi_request_t *handle = gpu_request_handle(&request->super);
    handle->req_type = OMPI_REQUEST_WIN;
    handle->req_mpi_object.win = call->win;
    int rc = pass_on(call, NULL, &request->inner);
    if (OMPI_SUCCESS != rc) {
        ompi_request_free(&handle);
        return rc;
    }
    OBJ_RETAIN(transfer);
    request->window = window;
    request->transfer = transfer;
    *call->request = handle;
    return OMPI_SUCCESS;
}

/*
 * Keeps a long epoch's mirrors within the pinned pool. Where the epoch allows no flush, the
 * component refuses this one without harm, and the mirrors stay until the epoch ends.
 */
static int make_room(rma_window_t *window)
{
    uint64_t serial = window->issued;
    if (window->held <= cuda->settings->pinned_limit / 2 ||
        OMPI_SUCCESS != window->inner.osc_flush_local_all(window->win)) {
        return OMPI_SUCCESS;
    }
    return rma_window_settle_all(window, RMA_ALL_TARGETS, serial);
}

/* A put or get needs only bytes, but Open MPI copies faster between equal predefined types. */
static int flags_of(const rma_call_t *call, int role)
{
    bool as_bytes = (RMA_PUT == call->kind || RMA_GET == call->kind) &&
                    !ompi_datatype_is_predefined(call->buffers[role].type);
    return (RMA_RESULT == role ? 0 : GPU_OPERAND_DOWNLOAD) | (as_bytes ? 0 : GPU_OPERAND_ELEMENTS);
}

static int stage(rma_call_t *call, const gpu_data_t *located, rma_transfer_t *transfer)
{
    memset(transfer->operands, 0, sizeof(transfer->operands));
    transfer->target = call->target.rank;
    transfer->fetched = call->target.count * call->target.type->super.size;
    if (located[RMA_RESULT].context && located[RMA_RESULT].bytes < transfer->fetched) {
        transfer->fetched = located[RMA_RESULT].bytes;
    }
    for (int role = 0; role < RMA_ROLES; role++) {
        gpu_operand_t *operand = &transfer->operands[role];
        if (located[role].context) {
            int rc = gpu_operand_create(operand, &located[role], flags_of(call, role));
            if (OMPI_SUCCESS != rc) {
                return rc;
            }
            call->buffers[role] = (rma_buffer_t){operand->address, operand->count, operand->type};
        }
    }
    return OMPI_SUCCESS;
}

static int run_staged(rma_call_t *call, const gpu_data_t *located)
{
    rma_window_t *window = rma_window(call->win);
    int rc = make_room(window);
    if (OMPI_SUCCESS != rc) {
        return rc;
    }
    rma_transfer_t *transfer = OBJ_NEW(rma_transfer_t);
    if (!transfer) {
        return OMPI_ERR_OUT_OF_RESOURCE;
    }
    rc = stage(call, located, transfer);
    if (OMPI_SUCCESS == rc) {
        rc = call->request ? pass_on_with_request(window, call, transfer)
                           : pass_on(call, NULL, NULL);
    }
    if (OMPI_SUCCESS != rc) {
        OBJ_RELEASE(transfer);
        return rc;
    }
    rma_window_add(window, transfer);
    return call->request ? gpu_request_issue((gpu_request_t *) *call->request, call->request) : rc;
}

/* MPI_NO_OP ignores the origin, whose arguments may then be anything. */
static bool needs_locating(const rma_call_t *call, int role)
{
    const rma_buffer_t *buffer = &call->buffers[role];
    return buffer->type && !(RMA_ORIGIN == role && MPI_NO_OP == call->op) &&
           !gpu_is_plain_host(buffer->address, buffer->type);
}

int rma_run(rma_call_t *call)
{
    gpu_data_t located[RMA_ROLES];
    const void *host = NULL;
    bool on_device = false;
    for (int role = 0; role < RMA_ROLES; role++) {
        const rma_buffer_t *buffer = &call->buffers[role];
        located[role].context = NULL;
        if (needs_locating(call, role)) {
            int rc = gpu_data_locate(&located[role], buffer->address, buffer->count, buffer->type);
            if (OMPI_SUCCESS != rc) {
                return rc;
            }
            on_device |= NULL != located[role].context;
            host = located[role].contiguous;
        }
    }
    return on_device ? run_staged(call, located) : pass_on(call, host, call->request);
}
