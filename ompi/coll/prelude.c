#include "ompi/coll/prelude.h"

#include "ompi/coll/lower.h"
#include "ompi/coll/ordered.h"
#include "ompi/coll/tag.h"

#define FOR_VOTE "the other ranks' arrival"

enum {
    /* An idle stream needs a moment too, and the next look may be long after the call. */
    LOOKS_WITHIN_THE_CALL = 16
};

typedef struct {
    coll_count_t *counts;
    coll_displacement_t *displacements;
    ompi_datatype_t **types; /**< the bindings hold them */
} arrays_t;

typedef struct {
    gpu_request_t super;
    coll_call_t call;
    arrays_t send, receive;
    coll_prelude_t prelude;
    coll_order_t order;
    coll_vote_t vote;
    int tag, vote_status;
    bool is_served;
    ompi_request_t *inner;
    max_align_t state[];
} put_off_t;

static bool is_on_device(const coll_prelude_t *prelude)
{
    return NULL != prelude->contexts[0] || NULL != prelude->contexts[1];
}

static bool wants_schedule(const coll_prelude_t *prelude)
{
    return prelude->insists || is_on_device(prelude);
}

static int vote_and_serve(const coll_call_t *call, const coll_prelude_t *prelude, const void *state,
                          coll_accord_t *accord)
{
    gpu_trace_wait(call->traced.now, FOR_VOTE);
    int rc = coll_vote_and_wait(call, wants_schedule(prelude), accord);
    call->module->is_within_call = true;
    rc = OMPI_SUCCESS == rc ? prelude->serve(call, state, *accord) : rc;
    call->module->is_within_call = false;
    return rc;
}

static int start(gpu_request_t *request)
{
    put_off_t *put_off = (put_off_t *) request;
    coll_call_t *call = &put_off->call;
    put_off->is_served = false;
    put_off->vote_status = put_off->prelude.votes ? GPU_BUSY : OMPI_SUCCESS;
    if (COLL_NONBLOCKING == call->form) {
        coll_traced_start(&call->traced);
        put_off->tag = coll_tag_put_off(call);
    }
    coll_order_fix(&put_off->order, call->comm);
    if (put_off->prelude.votes) {
        coll_vote_call(&put_off->vote, call, put_off->tag, wants_schedule(&put_off->prelude));
    }
    for (int look = 0; look < LOOKS_WITHIN_THE_CALL && GPU_BUSY == coll_order_test(&put_off->order);
         look++) {
    }
    return OMPI_SUCCESS;
}

static int serve_late(put_off_t *put_off)
{
    if (COLL_PERSISTENT == put_off->call.form) {
        return put_off->inner->req_start(1, &put_off->inner);
    }
    coll_call_t call = put_off->call;
    call.request = &put_off->inner;
    call.traced.by_request = NULL;
    const int counter = coll_tag_put_back(&call, put_off->tag);
    const int rc = OMPI_SUCCESS != put_off->vote_status
                       ? put_off->vote_status
                       : put_off->prelude.serve(&call, put_off->state, put_off->vote.accord);
    coll_tag_move_on(&call, counter);
    return rc;
}

static int serve_once_ready(put_off_t *put_off)
{
    if (GPU_BUSY == put_off->vote_status) {
        put_off->vote_status = coll_vote_test(&put_off->vote, &put_off->call);
    }
    const int ordered = coll_order_test(&put_off->order);
    if (GPU_BUSY == ordered || GPU_BUSY == put_off->vote_status) {
        gpu_trace_wait(put_off->call.traced.now,
                       GPU_BUSY == ordered ? "earlier GPU work" : FOR_VOTE);
        return GPU_BUSY;
    }
    /* After a failure, each copy finds its own order again, and fails in its own way. */
    if (OMPI_SUCCESS != ordered) {
        coll_await_named_stream(put_off->call.comm);
    }
    gpu_order_presume(OMPI_SUCCESS == ordered ? &put_off->order.passed : NULL);
    const int rc = serve_late(put_off);
    gpu_order_presume(NULL);
    put_off->is_served = true;
    return rc;
}

static int advance(gpu_request_t *request)
{
    put_off_t *put_off = (put_off_t *) request;
    int rc = put_off->is_served ? OMPI_SUCCESS : serve_once_ready(put_off);
    if (OMPI_SUCCESS == rc) {
        ompi_request_t *inner = put_off->inner;
        rc = gpu_request_done(inner) ? inner->req_status.MPI_ERROR : GPU_BUSY;
        if (GPU_BUSY != rc && inner->req_persistent) {
            inner->req_state = OMPI_REQUEST_INACTIVE;
        }
    }
    return GPU_BUSY == rc || COLL_PERSISTENT == put_off->call.form
               ? rc
               : coll_traced_finish(&put_off->call.traced, rc);
}

/* MPI lets us read them later, but Open MPI never does, and so programs pass temporaries. */
static void copy_arrays(arrays_t *copy, coll_side_t *side, int blocks)
{
    if (0 == blocks || !side->counts) {
        return;
    }
    copy->counts = gpu_allocate(blocks * sizeof(coll_count_t));
    for (int i = 0; i < blocks; i++) {
        copy->counts[i] = (coll_count_t) COLL_COUNT_AT(side->counts, i);
    }
    side->counts = COLL_COUNTS(copy->counts);
    if (side->displacements) {
        copy->displacements = gpu_allocate(blocks * sizeof(coll_displacement_t));
        for (int i = 0; i < blocks; i++) {
            copy->displacements[i] =
                (coll_displacement_t) COLL_DISPLACEMENT_AT(side->displacements, i);
        }
        side->displacements = COLL_DISPLACEMENTS(copy->displacements);
    }
    if (side->types) {
        copy->types = (ompi_datatype_t **) gpu_allocate(blocks * sizeof(ompi_datatype_t *));
        for (int i = 0; i < blocks; i++) {
            copy->types[i] = side->types[i];
        }
        side->types = copy->types;
    }
}

static void free_arrays(arrays_t *arrays)
{
    free(arrays->counts);
    free(arrays->displacements);
    free((void *) arrays->types);
}

static void destroy(gpu_request_t *request)
{
    put_off_t *put_off = (put_off_t *) request;
    if (NULL != put_off->inner) {
        ompi_request_free(&put_off->inner);
    }
    free_arrays(&put_off->send);
    free_arrays(&put_off->receive);
}

/* `inner` is the request of a persistent call, which has been served already. */
static int put_call_off(const coll_call_t *call, const coll_prelude_t *prelude, const void *state,
                        size_t size, ompi_request_t *inner)
{
    static const gpu_request_ops_t ops = {
        .start = start, .advance = advance, .destroy = destroy, .hurries = true};
    put_off_t *put_off = coll_call_request(call, sizeof(*put_off) + size, &ops);
    put_off->call = *call;
    if (NULL == inner) {
        copy_arrays(&put_off->send, &put_off->call.send, prelude->send_blocks);
        copy_arrays(&put_off->receive, &put_off->call.receive, prelude->receive_blocks);
    }
    put_off->prelude = *prelude;
    put_off->prelude.votes &= NULL == inner;
    put_off->inner = inner;
    memcpy(put_off->order.passed.contexts, prelude->contexts, sizeof(prelude->contexts));
    memcpy(put_off->state, state, size);
    return coll_call_issue(call, &put_off->super);
}

int coll_after_prelude(const coll_call_t *call, const coll_prelude_t *prelude, const void *state,
                       size_t size)
{
    const bool waits = prelude->copies && is_on_device(prelude);
    if (COLL_NONBLOCKING == call->form && (waits || prelude->votes)) {
        if (coll_tags_allow_delay(call->module, coll_lower_module(call))) {
            return put_call_off(call, prelude, state, size, NULL);
        }
        coll_await_named_stream(call->comm);
    }

    /* MPI lets the call that makes a persistent collective wait for the other ranks. */
    coll_accord_t accord = COLL_ALONE;
    const int rc = prelude->votes ? vote_and_serve(call, prelude, state, &accord)
                                  : prelude->serve(call, state, accord);
    if (OMPI_SUCCESS != rc || COLL_PERSISTENT != call->form || !waits || COLL_ALONE != accord ||
        OMPI_REQUEST_NOOP == (*call->request)->req_type) {
        return rc;
    }
    return put_call_off(call, prelude, state, 0, *call->request);
}
