/* Wraps a call to the lower module in the copies to and from its stand-ins. */
#include "ompi/mca/coll/gpu/proxy.h"

typedef struct {
    gpu_request_t super;
    const coll_proxy_ops_t *ops;
    coll_call_t call;
    ompi_request_t *lower;
    bool draining;
    max_align_t state[];
} proxy_t;

static void fill(const coll_proxy_ops_t *ops, void *state)
{
    if (OMPI_SUCCESS != ops->fill(state)) {
        cuda->fatal("a collective cannot read its device buffer, and the other ranks are already "
                    "waiting for the data.");
    }
}

static int start(gpu_request_t *request)
{
    proxy_t *proxy = (proxy_t *) request;
    proxy->draining = false;
    fill(proxy->ops, proxy->state);
    if (COLL_NONBLOCKING == proxy->call.form) {
        return coll_call_lower(&proxy->call);
    }
    if (OMPI_REQUEST_NOOP == proxy->lower->req_type) {
        return OMPI_SUCCESS;
    }
    return proxy->lower->req_start(1, &proxy->lower);
}

static int advance(gpu_request_t *request)
{
    proxy_t *proxy = (proxy_t *) request;
    if (!proxy->draining) {
        if (!coll_request_done(proxy->lower)) {
            return OPAL_ERR_RESOURCE_BUSY;
        }
        int rc = proxy->lower->req_status.MPI_ERROR;
        if (proxy->lower->req_persistent) {
            proxy->lower->req_state = OMPI_REQUEST_INACTIVE;
        }
        if (OMPI_SUCCESS != rc || NULL == proxy->ops->drain) {
            return rc;
        }
        rc = proxy->ops->drain(proxy->state, false);
        if (OMPI_SUCCESS != rc) {
            return rc;
        }
        proxy->draining = true;
    }
    return proxy->ops->drained(proxy->state);
}

static void destroy(gpu_request_t *request)
{
    proxy_t *proxy = (proxy_t *) request;
    if (NULL != proxy->lower) {
        ompi_request_free(&proxy->lower);
    }
    proxy->ops->release(proxy->state);
}

static int run_blocking(const coll_call_t *call, const coll_proxy_ops_t *ops, void *state)
{
    fill(ops, state);
    int rc = coll_call_lower(call);
    if (OMPI_SUCCESS == rc && NULL != ops->drain) {
        rc = ops->drain(state, true);
    }
    ops->release(state);
    return rc;
}

int coll_proxy_run(const coll_call_t *call, const coll_proxy_ops_t *ops, void *state, size_t size)
{
    static const gpu_request_ops_t request_ops = {
        .start = start, .advance = advance, .destroy = destroy};
    if (COLL_BLOCKING == call->form) {
        return run_blocking(call, ops, state);
    }

    ompi_request_t *lower = NULL;
    if (COLL_PERSISTENT == call->form) {
        coll_call_t init = *call;
        init.request = &lower;
        int rc = coll_call_lower(&init);
        if (OMPI_SUCCESS != rc) {
            ops->release(state);
            return rc;
        }
    }

    proxy_t *proxy = coll_call_request(call, sizeof(*proxy) + size, &request_ops);
    proxy->ops = ops;
    proxy->call = *call;
    proxy->call.request = &proxy->lower;
    proxy->lower = lower;
    memcpy(proxy->state, state, size);
    return coll_call_issue(call, &proxy->super);
}
