/* Calls the selected accelerator as Open MPI does, with any context current or none. */
#include "test/unit/caller.h"

static bool has_other_caller;
static CUcontext other_caller;
static _Thread_local CUcontext before_call, during_call;

int own_gpu(void)
{
    return test_rank % test_gpu_count();
}

void for_each_caller(void (*body)(void))
{
    const int gpu = own_gpu();
    CUcontext others[] = {test_use_gpu(gpu + 1), NULL};
    test_use_gpu(gpu);
    body();
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        has_other_caller = true;
        other_caller = others[i];
        body();
        has_other_caller = false;
    }
}

/* Some cases call before the driver is initialised. */
static CUcontext context_if_any(void)
{
    CUcontext context;
    return CUDA_SUCCESS == cuCtxGetCurrent(&context) ? context : NULL;
}

void caller_enter(void)
{
    before_call = context_if_any();
    during_call = has_other_caller ? other_caller : before_call;
    if (has_other_caller) {
        CHECK_CUDA(cuCtxSetCurrent(during_call));
    }
}

int caller_leave(const char *file, int line, int result)
{
    if (context_if_any() != during_call) {
        test_fail_at(file, line, "the call changed the current context");
    }
    if (has_other_caller) {
        CHECK_CUDA(cuCtxSetCurrent(before_call));
    }
    return result;
}

opal_accelerator_stream_t *new_stream(int device)
{
    opal_accelerator_stream_t *stream;
    CHECK_CALL(create_stream, device, &stream);
    return stream;
}

opal_accelerator_event_t *new_event(int device)
{
    opal_accelerator_event_t *event;
#if SERIES_6
    CHECK_CALL(create_event, device, &event, false);
#else
    CHECK_CALL(create_event, device, &event);
#endif
    return event;
}

void release(void *object)
{
    caller_enter();
    OBJ_RELEASE(object);
    caller_leave(__FILE__, __LINE__, 0);
}

void await_event(opal_accelerator_event_t *event)
{
    int result;
    do {
        result = CALL(query_event, NO_DEVICE, event);
    } while (OPAL_ERR_RESOURCE_BUSY == result);
    CHECK_EQUAL(result, OPAL_SUCCESS);
}

void await_stream(opal_accelerator_stream_t *stream)
{
    opal_accelerator_event_t *event = new_event(NO_DEVICE);
    CHECK_CALL(record_event, NO_DEVICE, event, stream);
    await_event(event);
    release(event);
}
