#include "ompi/gpu/request.h"

#include <pthread.h>
#include <stdlib.h>

#include "ompi/communicator/communicator.h"

static pthread_key_t last_freed;

static void create_key(void)
{
    pthread_key_create(&last_freed, free);
}

/* The collective bindings still touch a request just after freeing it, as their own come from free
 * lists. So its memory goes only when the same thread frees the next. */
static void free_later(gpu_request_t *request)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_key);
    free(pthread_getspecific(last_freed));
    pthread_setspecific(last_freed, request);
}

static void drop(gpu_request_t *request)
{
    if (1 != __atomic_fetch_sub(&request->holders, 1, __ATOMIC_ACQ_REL)) {
        return;
    }
    if (NULL != request->ops->destroy) {
        request->ops->destroy(request);
    }
    if (NULL != request->comm) {
        OBJ_RELEASE(request->comm);
    }
    OMPI_REQUEST_FINI(gpu_request_handle(request));
    free_later(request);
}

static void complete(gpu_request_t *request, int result)
{
    gpu_request_handle(request)->req_status.MPI_ERROR = result;
    opal_atomic_wmb();
    ompi_request_complete(gpu_request_handle(request), true);
}

static bool advance(gpu_task_t *task)
{
    gpu_request_t *request = (gpu_request_t *) ((char *) task - offsetof(gpu_request_t, task));
    int rc = request->ops->advance(request);
    if (OPAL_ERR_RESOURCE_BUSY == rc) {
        return false;
    }
    request->running = false;
    complete(request, rc);
    drop(request);
    return true;
}

static int launch(gpu_request_t *request)
{
    ompi_request_t *handle = gpu_request_handle(request);
    handle->req_status = ompi_status_empty;
    handle->req_complete = REQUEST_PENDING;
    handle->req_state = OMPI_REQUEST_ACTIVE;
    int rc = NULL == request->ops->start ? OMPI_SUCCESS : request->ops->start(request);
    if (OMPI_SUCCESS == rc) {
        request->running = true;
        __atomic_fetch_add(&request->holders, 1, __ATOMIC_RELAXED);
        gpu_task_start(&request->task);
    }
    return rc;
}

/* Partitioned communication starts a whole array through its first entry. */
static int start_all(size_t count, ompi_request_t **handles)
{
    for (size_t i = 0; i < count; i++) {
        bool ours = start_all == handles[i]->req_start;
        int rc =
            ours ? launch((gpu_request_t *) handles[i]) : handles[i]->req_start(1, &handles[i]);
        if (OMPI_SUCCESS != rc && !ours) {
            return rc;
        }
        if (OMPI_SUCCESS != rc) {
            /* MPI_Startall drops our result, so the wait reports it. */
            complete((gpu_request_t *) handles[i], rc);
        }
    }
    return OMPI_SUCCESS;
}

static int free_request(ompi_request_t **handle)
{
    drop((gpu_request_t *) *handle);
    *handle = MPI_REQUEST_NULL;
    return OMPI_SUCCESS;
}

static int cancel(ompi_request_t *handle, int unused)
{
    (void) unused;
    gpu_request_t *request = (gpu_request_t *) handle;
    gpu_tasks_pause();
    if (request->running && NULL != request->ops->cancel) {
        request->ops->cancel(request);
    }
    gpu_tasks_resume();
    return OMPI_SUCCESS;
}

void *gpu_request_create(size_t size, const gpu_request_ops_t *ops, ompi_communicator_t *comm,
                         bool persistent)
{
    gpu_request_t *request = calloc(1, size);
    if (NULL == request) {
        return NULL;
    }
    OBJ_CONSTRUCT(&request->super, ompi_coll_base_nbc_request_t);
    ompi_request_t *handle = gpu_request_handle(request);
    OMPI_REQUEST_INIT(handle, persistent);
    /* Not OMPI_REQUEST_PML even for a message: ob1 would take it for one of its own. */
    handle->req_type = OMPI_REQUEST_COLL;
    handle->req_status = ompi_status_empty;
    handle->req_start = start_all;
    handle->req_free = free_request;
    handle->req_cancel = cancel;
    handle->req_mpi_object.comm = comm;
    request->ops = ops;
    request->comm = comm;
    request->task.advance = advance;
    request->holders = 1;
    if (NULL != comm) {
        OBJ_RETAIN(comm);
    }
    return request;
}

int gpu_request_issue(gpu_request_t *request, ompi_request_t **handle)
{
    int rc = gpu_request_handle(request)->req_persistent ? OMPI_SUCCESS : launch(request);
    if (OMPI_SUCCESS != rc) {
        drop(request);
        return rc;
    }
    *handle = gpu_request_handle(request);
    return OMPI_SUCCESS;
}

int gpu_request_finish(ompi_request_t *request, ompi_status_public_t *status)
{
    int rc = ompi_request_wait(&request, status);
    if (MPI_REQUEST_NULL != request) { /* A request that failed is left to its caller. */
        ompi_request_free(&request);
    }
    return rc;
}
