#include "opal/mca/accelerator/cuda/driver.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>

#include "opal/mca/accelerator/cuda/message.h"

/* After a fault on the GPU every call fails, and the first few say all there is to say. */
enum {
    MAX_FAILURES_PRINTED = 100
};

cuda_driver_t cuda_driver;
static bool loaded;

static void *look_up(void *library, const char *name)
{
    void *function = dlsym(library, name);
    if (NULL == function && loaded) {
        loaded = false;
        cuda_notice("old-driver",
                    "the CUDA driver lacks %s, so MPI calls cannot take GPU buffers.\n"
                    "Install a driver for CUDA 12 or later.",
                    name);
    }
    return function;
}

static void load(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (NULL == library) {
        return;
    }
    loaded = true;
#define QUOTE(symbol) #symbol
#define LOOK_UP(name) cuda_driver.name = look_up(library, QUOTE(name));
    CUDA_DRIVER_CALLS(LOOK_UP)
}

bool cuda_driver_load(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return loaded;
}

const char *cuda_driver_result_name(CUresult result)
{
    const char *name;
    return CUDA_SUCCESS == cuda_driver.cuGetErrorName(result, &name) ? name : "an unknown error";
}

int cuda_driver_check(CUresult result, const char *call)
{
    static atomic_uint_fast64_t failures;

    if (CUDA_SUCCESS == result) {
        return OPAL_SUCCESS;
    }
    if (CUDA_ERROR_NOT_READY == result) {
        return OPAL_ERR_RESOURCE_BUSY;
    }
    if (failures++ < MAX_FAILURES_PRINTED) {
        cuda_error("%s failed with %s.", call, cuda_driver_result_name(result));
    }
    switch (result) {
    case CUDA_ERROR_OUT_OF_MEMORY:
        return OPAL_ERR_OUT_OF_RESOURCE;
    case CUDA_ERROR_INVALID_VALUE:
        return OPAL_ERR_BAD_PARAM;
    case CUDA_ERROR_NOT_SUPPORTED:
        return OPAL_ERR_NOT_SUPPORTED;
    default:
        return OPAL_ERROR;
    }
}

CUstreamCaptureMode cuda_capture_relax(void)
{
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    if (OPAL_SUCCESS != CUDA_CALL(cuThreadExchangeStreamCaptureMode, &mode)) {
        return CU_STREAM_CAPTURE_MODE_RELAXED;
    }
    return mode;
}

void cuda_capture_restore(CUstreamCaptureMode mode)
{
    if (CU_STREAM_CAPTURE_MODE_RELAXED != mode) {
        CUDA_CALL(cuThreadExchangeStreamCaptureMode, &mode);
    }
}
