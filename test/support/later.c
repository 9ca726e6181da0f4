/* Work that is queued now and runs late, to show who waits for it. */
#include "test/support/support.h"

#include <unistd.h>

static void CUDA_CB delay(void *unused)
{
    (void) unused;
    usleep(20000);
}

void test_copy_later(const test_buffer_t *to, const test_buffer_t *from, CUstream stream)
{
    CUcontext context;
    CHECK_CUDA(cuCtxPushCurrent(to->context));
    /* The emulator is late by itself. */
    if (!test_emulated()) {
        CHECK_CUDA(cuLaunchHostFunc(stream, delay, NULL));
    }
    CHECK_CUDA(cuMemcpyAsync(test_address(to->data), test_address(from->data), to->size, stream));
    CHECK_CUDA(cuCtxPopCurrent(&context));
}

test_buffer_t test_fill_later(const test_buffer_t *buffer, uint64_t key)
{
    CUcontext context;
    CHECK_CUDA(cuCtxPushCurrent(buffer->context));
    const test_buffer_t source = test_buffer_filled(TEST_PINNED, buffer->size, key);
    CHECK_CUDA(cuCtxPopCurrent(&context));
    test_copy_later(buffer, &source, CU_STREAM_LEGACY);
    return source;
}

void test_finish_later(const test_buffer_t *source)
{
    CUcontext context;
    CHECK_CUDA(cuCtxPushCurrent(source->context));
    CHECK_CUDA(cuStreamSynchronize(CU_STREAM_LEGACY));
    CHECK_CUDA(cuCtxPopCurrent(&context));
    test_buffer_free(source);
}
