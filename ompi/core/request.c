#include "ompi/core/request.h"

#include <pthread.h>
#include <stdlib.h>

#include "ompi/communicator/communicator.h"
#include "ompi/core/request_pool.h"

atomic_int gpu_requests_running;
atomic_bool gpu_request_has_failed;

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
    if (!request->ops->pooled) {
        free_later(request);
    } else if (!gpu_request_pool_release(request)) {
        free(request);
    }
}

#ifdef __SANITIZE_THREAD__
void AnnotateIgnoreWritesBegin(const char *file, int line);
void AnnotateIgnoreWritesEnd(const char *file, int line);
#else
#define AnnotateIgnoreWritesBegin(file, line)
#define AnnotateIgnoreWritesEnd(file, line)
#endif

/* Open MPI orders this with the waiter by means that ThreadSanitizer cannot see. A suppression
 * would miss the accesses whose stack it has forgotten. */
void gpu_request_signal(ompi_request_t *request)
{
    AnnotateIgnoreWritesBegin(__FILE__, __LINE__);
    ompi_request_complete(request, true);
    AnnotateIgnoreWritesEnd(__FILE__, __LINE__);
}

static void complete(gpu_request_t *request, int result)
{
    gpu_request_handle(request)->req_status.MPI_ERROR = result;
    if (OMPI_SUCCESS != result) {
        gpu_request_handle(request)->req_mpi_object = request->answerable;
        gpu_request_has_failed = true;
    }
    /* The release that `gpu_request_done` acquires. Open MPI's own swap is none. */
    __atomic_fetch_add(&gpu_request_handle(request)->req_complete, 0, __ATOMIC_RELEASE);
    gpu_request_signal(gpu_request_handle(request));
}

static gpu_request_t *owner_of(gpu_task_t *task)
{
    return (gpu_request_t *) ((char *) task - offsetof(gpu_request_t, task));
}

static int advance(gpu_task_t *task)
{
    gpu_request_t *request = owner_of(task);
    request->result = request->ops->advance(request);
    request->running = gpu_is_pending(request->result);
    return request->result;
}

static void finish(gpu_task_t *task)
{
    gpu_request_t *request = owner_of(task);
    gpu_requests_running--;
    complete(request, request->result);
    drop(request);
}

static int launch(gpu_request_t *request)
{
    ompi_request_t *handle = gpu_request_handle(request);
    /* Another thread may have completed its last run, and Open MPI's wait acquires nothing. */
    (void) __atomic_exchange_n(&handle->req_complete, REQUEST_PENDING, __ATOMIC_ACQUIRE);
    handle->req_status = ompi_status_empty;
    handle->req_state = OMPI_REQUEST_ACTIVE;
    int rc = NULL == request->ops->start ? OMPI_SUCCESS : request->ops->start(request);
    if (OMPI_SUCCESS == rc) {
        request->running = true;
        gpu_requests_running++;
        __atomic_fetch_add(&request->holders, 1, __ATOMIC_RELAXED);
        (request->ops->hurries ? gpu_task_run : gpu_task_start)(&request->task);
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
    gpu_request_t *request = ops->pooled ? gpu_request_pool_take() : NULL;
    request = NULL != request ? request : calloc(1, size);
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
    request->task.finish = finish;
    request->holders = 1;
    if (NULL != comm) {
        OBJ_RETAIN(comm);
    }
    return request;
}

/* Before 5.0.6, MPI_Waitall and its kin take a file or a window in a request for a communicator,
 * and refuse the array. Only a failure needs it there. */
static void hide_file_or_window(gpu_request_t *request)
{
    ompi_request_t *handle = gpu_request_handle(request);
    request->answerable = handle->req_mpi_object;
    if (OMPI_REQUEST_IO == handle->req_type || OMPI_REQUEST_WIN == handle->req_type) {
        handle->req_mpi_object.comm = NULL;
    }
}

int gpu_request_issue(gpu_request_t *request, ompi_request_t **handle)
{
    hide_file_or_window(request);
    int rc = gpu_request_handle(request)->req_persistent ? OMPI_SUCCESS : launch(request);
    if (OMPI_SUCCESS != rc) {
        drop(request);
        return rc;
    }
    *handle = gpu_request_handle(request);
    return OMPI_SUCCESS;
}

int gpu_request_submit(gpu_request_t *request, ompi_request_t **handle,
                       ompi_status_public_t *status)
{
    ompi_request_t *waited_for;
    const int rc = gpu_request_issue(request, NULL != handle ? handle : &waited_for);
    return OMPI_SUCCESS != rc || NULL != handle ? rc : gpu_request_finish(waited_for, status);
}

int gpu_request_finish(ompi_request_t *request, ompi_status_public_t *status)
{
    int rc = ompi_request_wait(&request, status);
    if (MPI_REQUEST_NULL != request) { /* A request that failed is left to its caller. */
        ompi_request_free(&request);
    }
    return rc;
}
