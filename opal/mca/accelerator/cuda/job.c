#include "opal/mca/accelerator/cuda/context.h"

#include "opal/mca/accelerator/cuda/job.h"
#include "opal/mca/accelerator/cuda/settings.h"

void cuda_job_begin(cuda_job_t *job, cuda_context_t *context, cuda_stream_role_t role)
{
    *job = (cuda_job_t){
        .context = context,
        .stream = context->state.streams[role],
        .serial = context->serial,
    };
    job->status = cuda_context_enter(context, &job->pushed);
}

void cuda_job_copy(cuda_job_t *job, void *to, const void *from, size_t size)
{
    if (OPAL_SUCCESS == job->status && 0 != size) {
        job->status =
            CUDA_CALL(cuMemcpyAsync, (CUdeviceptr) to, (CUdeviceptr) from, size, job->stream);
    }
}

/* The caller is about to reuse the job's buffers, so its earlier steps must not be left running. */
static void settle(cuda_job_t *job)
{
    (void) cuda_driver.cuStreamSynchronize(job->stream);
}

int cuda_job_detach(cuda_job_t *job)
{
    if (OPAL_SUCCESS != job->status) {
        settle(job);
    }
    cuda_context_leave(job->pushed);
    job->pushed = false;
    return job->status;
}

int cuda_job_wait(cuda_job_t *job)
{
    if (OPAL_SUCCESS == job->status) {
        job->status = CUDA_CALL(cuStreamSynchronize, job->stream);
    }
    return cuda_job_detach(job);
}

static int take_event(cuda_job_t *job)
{
    cuda_context_state_t *state = &job->context->state;
    pthread_mutex_lock(&job->context->lock);
    CUevent event = 0 == state->spare_count ? NULL : state->spare_events[--state->spare_count];
    pthread_mutex_unlock(&job->context->lock);

    int rc =
        NULL != event ? OPAL_SUCCESS : CUDA_CALL(cuEventCreate, &event, CU_EVENT_DISABLE_TIMING);
    job->event = OPAL_SUCCESS == rc ? event : NULL;
    return rc;
}

static void return_event(cuda_job_t *job)
{
    cuda_context_state_t *state = &job->context->state;
    pthread_mutex_lock(&job->context->lock);
    bool kept = state->spare_count < CUDA_SPARE_EVENTS;
    if (kept) {
        state->spare_events[state->spare_count++] = job->event;
    }
    pthread_mutex_unlock(&job->context->lock);
    if (!kept) {
        CUDA_CALL(cuEventDestroy, job->event);
    }
    job->event = NULL;
}

int cuda_job_submit(cuda_job_t *job)
{
    if (OPAL_SUCCESS == job->status) {
        job->status = take_event(job);
    }
    if (OPAL_SUCCESS == job->status) {
        job->status = CUDA_CALL(cuEventRecord, job->event, job->stream);
    }
    if (OPAL_SUCCESS != job->status && NULL != job->event) {
        return_event(job);
    }
    return cuda_job_detach(job);
}

int cuda_job_test(cuda_job_t *job)
{
    if (NULL == job->event) {
        return job->status;
    }
    if (job->serial != job->context->serial) {
        job->event = NULL;
        return job->status = OPAL_ERROR;
    }
    int rc = CUDA_CALL(cuEventQuery, job->event);
    if (OPAL_ERR_RESOURCE_BUSY == rc) {
        return rc;
    }
    if (OPAL_SUCCESS != rc) {
        settle(job);
    }
    return_event(job);
    return job->status = rc;
}

int cuda_job_drain(cuda_context_t *context)
{
    /* An empty stream follows nothing, so give it an event to record. */
    cuda_job_t job;
    cuda_job_begin(&job, context, CUDA_STREAM_MEMCPY);
    int rc = cuda_job_submit(&job);
    if (OPAL_SUCCESS == rc) {
        rc = CUDA_CALL(cuStreamSynchronize, job.stream);
        return_event(&job);
    }
    return rc;
}

int cuda_job_await_default_stream(cuda_context_t *context)
{
    if (!cuda_settings.default_stream_order) {
        return OPAL_SUCCESS;
    }
    cuda_job_t job;
    cuda_job_begin(&job, context, CUDA_STREAM_MEMCPY);
    job.stream = CU_STREAM_LEGACY;
    return cuda_job_wait(&job);
}
