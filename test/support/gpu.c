/* Choosing a GPU, and checked driver calls. */
#include "test/support/support.h"

void test_check_cuda_at(const char *file, int line, const char *what, CUresult result)
{
    const char *name = NULL;
    if (CUDA_SUCCESS != result) {
        test_fail_at(file, line, "%s gave %d (%s)", what, (int) result,
                     CUDA_SUCCESS == cuGetErrorName(result, &name) ? name : "no name");
    }
}

int test_gpu_count(void)
{
    int count;
    CHECK_CUDA(cuInit(0));
    CHECK_CUDA(cuDeviceGetCount(&count));
    return count;
}

CUcontext test_use_gpu(int index)
{
    CUdevice device;
    CUcontext context;
    CHECK_CUDA(cuDeviceGet(&device, index % test_gpu_count()));
    /* Never released, so that the emulator's leak report sees what is left in the context. */
    CHECK_CUDA(cuDevicePrimaryCtxRetain(&context, device));
    CHECK_CUDA(cuCtxSetCurrent(context));
    return context;
}

CUcontext test_current_context(void)
{
    CUcontext context;
    CHECK_CUDA(cuCtxGetCurrent(&context));
    return context;
}

CUcontext test_create_context(int index)
{
    CUcontext context;
#if CUDA_VERSION >= 13000
    CHECK_CUDA(cuCtxCreate(&context, NULL, 0, index % test_gpu_count()));
#else
    CHECK_CUDA(cuCtxCreate(&context, 0, index % test_gpu_count()));
#endif
    return context;
}

unsigned test_active_gpus(void)
{
    unsigned gpus = 0, flags;
    for (int gpu = 0; gpu < test_gpu_count(); gpu++) {
        int active;
        CHECK_CUDA(cuDevicePrimaryCtxGetState(gpu, &flags, &active));
        gpus |= (unsigned) active << gpu;
    }
    return gpus;
}

void test_need_gpus(int count)
{
    if (test_gpu_count() < count) {
        test_skip("there are too few GPUs");
    }
}
