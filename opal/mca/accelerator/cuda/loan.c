#include "opal/mca/accelerator/cuda/loan.h"

#include <string.h>
#include <sys/random.h>

#include "opal/mca/accelerator/cuda/context.h"
#include "opal/mca/accelerator/cuda/counters.h"
#include "opal/mca/accelerator/cuda/job.h"
#include "opal/mca/accelerator/cuda/message.h"
#include "opal/mca/accelerator/cuda/pointer.h"
#include "opal/mca/accelerator/cuda/pool.h"
#include "opal/mca/accelerator/cuda/settings.h"
#include "opal/util/proc.h"

enum {
    KEPT_HANDLES = 256
};

/* By buffer id, which a freed and reused address does not keep. */
static struct {
    uint64_t buffer_id;
    CUipcMemHandle handle;
} handles[KEPT_HANDLES];
static pthread_mutex_t handles_lock = PTHREAD_MUTEX_INITIALIZER;

static _Atomic uint64_t last_signal_id;
static uint64_t lender;

static void draw_lender(void)
{
    if (0 != getentropy(&lender, sizeof(lender))) {
        cuda_fatal("the system gives no random numbers.");
    }
}

uint64_t cuda_lender(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, draw_lender);
    return lender;
}

void cuda_ipc_refused(const char *call, CUresult result)
{
    cuda_count(cuda_fallback_ipc_refused, 1);
    cuda_notice(
        "ipc",
        "ranks on %s cannot share GPU memory (%s: %s).\n"
        "Their messages go through host memory, which is slower. If the scheduler hides each\n"
        "rank's GPU from the others, let the ranks see all GPUs of the job.",
        opal_process_info.nodename, call, cuda_driver_result_name(result));
}

static int export_memory(const cuda_memory_t *memory, cuda_offer_t *offer)
{
    int *failures = &memory->context->state.export_failures;
    size_t slot = memory->buffer_id % KEPT_HANDLES;
    CUresult result = CUDA_SUCCESS;

    pthread_mutex_lock(&handles_lock);
    if (handles[slot].buffer_id != memory->buffer_id) {
        result = *failures < CUDA_IPC_ATTEMPTS
                     ? cuda_driver.cuIpcGetMemHandle(&handles[slot].handle, memory->base)
                     : CUDA_ERROR_NOT_SUPPORTED;
        handles[slot].buffer_id = CUDA_SUCCESS == result ? memory->buffer_id : 0;
        *failures = CUDA_SUCCESS == result ? 0 : *failures + (*failures < CUDA_IPC_ATTEMPTS);
    }
    memcpy(offer->memory_handle, &handles[slot].handle, sizeof(offer->memory_handle));
    pthread_mutex_unlock(&handles_lock);

    if (CUDA_SUCCESS != result) {
        cuda_ipc_refused("cuIpcGetMemHandle", result);
        return OPAL_ERR_NOT_SUPPORTED;
    }
    return OPAL_SUCCESS;
}

static bool create_signal(cuda_signal_t *signal)
{
    CUevent event;
    if (CUDA_SUCCESS !=
        cuda_driver.cuEventCreate(&event, CU_EVENT_DISABLE_TIMING | CU_EVENT_INTERPROCESS)) {
        return false;
    }
    if (CUDA_SUCCESS != cuda_driver.cuIpcGetEventHandle(&signal->handle, event)) {
        CUDA_CALL(cuEventDestroy, event);
        return false;
    }
    signal->event = event;
    signal->id = ++last_signal_id;
    return true;
}

/* When all are in use, loans share: recording again only makes the earlier borrowers wait longer.
 */
static cuda_signal_t *take_signal(cuda_context_t *context)
{
    cuda_context_state_t *state = &context->state;
    pthread_mutex_lock(&context->lock);
    cuda_signal_t *signal = state->signals;
    while (signal < state->signals + CUDA_SIGNALS && 0 != signal->loans) {
        signal++;
    }
    if (signal == state->signals + CUDA_SIGNALS) {
        signal = &state->signals[state->next_shared_signal++ % CUDA_SIGNALS];
    }
    if (NULL != signal->event || create_signal(signal)) {
        signal->loans++;
    } else {
        signal = NULL;
    }
    pthread_mutex_unlock(&context->lock);
    return signal;
}

/* OPAL_ERR_RESOURCE_BUSY if work that may write the data is still queued. */
static int query_writers(const cuda_job_t *job)
{
    int rc = CUDA_CALL(cuStreamQuery, job->stream);
    if (OPAL_SUCCESS == rc && cuda_settings.default_stream_order) {
        rc = CUDA_CALL(cuStreamQuery, CU_STREAM_LEGACY);
    }
    return rc;
}

static int order_after_writers(const cuda_job_t *job, cuda_loan_t *loan)
{
    int rc = NULL != loan->copy ? OPAL_ERR_RESOURCE_BUSY : query_writers(job);
    if (OPAL_ERR_RESOURCE_BUSY != rc) {
        return rc;
    }
    loan->signal = take_signal(job->context);
    if (NULL == loan->signal) {
        return cuda_job_drain(job->context);
    }
    memcpy(loan->offer.event_handle, &loan->signal->handle, sizeof(loan->offer.event_handle));
    loan->offer.event_id = loan->signal->id;
    loan->offer.local_event = (uintptr_t) loan->signal->event;
    return CUDA_CALL(cuEventRecord, loan->signal->event, job->stream);
}

static void describe(const cuda_memory_t *memory, const void *address, cuda_offer_t *offer)
{
    bool temporary;
    memcpy(offer->gpu, &memory->context->state.uuid, sizeof(offer->gpu));
    offer->lender = cuda_lender();
    offer->buffer_id = memory->buffer_id;
    offer->base = memory->base;
    offer->size = memory->size;
    offer->offset = (uintptr_t) address - memory->base;
    offer->in_scratch = cuda_pool_owns(memory, &temporary);
    offer->transient = temporary;
}

static bool can_export(const cuda_memory_t *memory, const void *address, size_t size)
{
    return memory->exportable && (uintptr_t) address - memory->base + size <= memory->size;
}

/* A borrower would map and unmap all of it for each message, which takes longer than a copy. */
static bool exceeds_cache(const cuda_memory_t *memory)
{
    bool keeps_scratch = 0 != cuda_settings.ipc_cache_entries &&
                         cuda_settings.scratch_limit <= cuda_settings.ipc_cache_bytes;
    return keeps_scratch && memory->size > cuda_settings.ipc_cache_bytes;
}

int cuda_lend(const void *address, size_t size, cuda_loan_t *loan)
{
    cuda_memory_t memory;
    int rc = cuda_pointer_locate(address, &memory);
    *loan = (cuda_loan_t){.context = memory.context};
    if (OPAL_SUCCESS != rc || NULL == memory.context) {
        return OPAL_SUCCESS == rc ? OPAL_ERR_BAD_PARAM : rc;
    }
    if (!can_export(&memory, address, size)) {
        loan->copy = cuda_pool_take(loan->context, CUDA_POOL_SCRATCH, size);
        rc = NULL == loan->copy ? OPAL_ERR_OUT_OF_RESOURCE : OPAL_SUCCESS;
    } else if (exceeds_cache(&memory)) {
        loan->copy = cuda_pool_take_kept_scratch(loan->context, size);
    }
    if (NULL != loan->copy) {
        rc = cuda_pointer_locate(loan->copy->address, &memory);
    }
    if (OPAL_SUCCESS == rc) {
        cuda_job_t job;
        describe(&memory, NULL == loan->copy ? address : loan->copy->address, &loan->offer);
        cuda_job_begin(&job, loan->context, CUDA_STREAM_MEMCPY);
        if (OPAL_SUCCESS == job.status) {
            job.status = export_memory(&memory, &loan->offer);
        }
        if (NULL != loan->copy) {
            cuda_job_copy(&job, loan->copy->address, address, size);
        }
        if (OPAL_SUCCESS == job.status) {
            job.status = order_after_writers(&job, loan);
        }
        rc = cuda_job_detach(&job);
    }
    if (OPAL_SUCCESS != rc) {
        cuda_loan_end(loan);
    }
    return rc;
}

int cuda_loan_test(cuda_loan_t *loan)
{
    return NULL == loan->signal ? OPAL_SUCCESS : CUDA_CALL(cuEventQuery, loan->signal->event);
}

void cuda_loan_end(cuda_loan_t *loan)
{
    /* A borrower that was refused has not waited for our copy. */
    if (NULL != loan->copy && OPAL_SUCCESS != cuda_loan_test(loan)) {
        cuda_job_drain(loan->context);
    }
    cuda_pool_release(loan->copy);
    if (NULL != loan->signal) {
        pthread_mutex_lock(&loan->context->lock);
        loan->signal->loans -=
            loan->signal->id == loan->offer.event_id; /* a reset clears the signals */
        pthread_mutex_unlock(&loan->context->lock);
    }
    loan->copy = NULL;
    loan->signal = NULL;
}
