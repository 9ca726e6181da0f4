/* An MPI request of ours, persistent or not, that is driven by a task. */
#ifndef OMPI_CUDA_CORE_REQUEST_H
#define OMPI_CUDA_CORE_REQUEST_H

#include "ompi/core/gpu.h"
#include "ompi/core/task.h"

#include "ompi/mca/coll/base/coll_base_util.h"

typedef struct gpu_request gpu_request_t;

typedef struct {
    /** Optional. At each start, on the caller's thread. After a failure nothing may be left
     * running. */
    int (*start)(gpu_request_t *request);
    /**
     * The task's step. Anything but GPU_BUSY and GPU_ASLEEP completes the request
     * with that as its MPI_ERROR. Fill the rest of the status before.
     */
    int (*advance)(gpu_request_t *request);
    /** Optional. Never runs beside `advance`. */
    void (*cancel)(gpu_request_t *request);
    /** Optional. Once the program has freed the request and it is not running. */
    void (*destroy)(gpu_request_t *request);
    bool hurries; /**< its first step belongs in the call that starts it */
    bool pooled;  /**< see request_pool.h. Never a collective's, which is touched after its free */
} gpu_request_ops_t;

/** Put it first in a structure of your own. The base is what the collective bindings expect. */
struct gpu_request {
    ompi_coll_base_nbc_request_t super;
    const gpu_request_ops_t *ops;
    ompi_communicator_t *comm;
    ompi_mpi_object_t answerable; /**< whose error handler a failure goes to */
    gpu_task_t task;
    int holders; /**< the program, and the task while it runs */
    bool running;
    int result;
};

extern __attribute__((visibility("hidden"))) atomic_int gpu_requests_running;
/** Whether any has, ever. */
extern __attribute__((visibility("hidden"))) atomic_bool gpu_request_has_failed;

/**
 * Allocates `size` zeroed bytes, or returns NULL. The request keeps `comm`, which may be NULL, and
 * has type OMPI_REQUEST_COLL; for a file or a window set `req_type` and `req_mpi_object`
 * afterwards.
 */
void *gpu_request_create(size_t size, const gpu_request_ops_t *ops, ompi_communicator_t *comm,
                         bool persistent);

/** Hands the request out, started unless it is persistent. On failure it has been destroyed. */
int gpu_request_issue(gpu_request_t *request, ompi_request_t **handle);

/** Likewise, or if `handle` is NULL runs it to its end. */
int gpu_request_submit(gpu_request_t *request, ompi_request_t **handle,
                       ompi_status_public_t *status);

/** Waits for any non-persistent request, frees it and returns its error. `status` may be ignored.
 */
int gpu_request_finish(ompi_request_t *request, ompi_status_public_t *status);

/** Completes any request of ours, whose status is filled. */
void gpu_request_signal(ompi_request_t *request);

/** Once it is true, the request's status may be read, whichever thread wrote it. */
static inline bool gpu_request_done(ompi_request_t *request)
{
    return REQUEST_COMPLETED == __atomic_load_n(&request->req_complete, __ATOMIC_ACQUIRE);
}

static inline ompi_request_t *gpu_request_handle(gpu_request_t *request)
{
    return &request->super.super;
}

#endif
