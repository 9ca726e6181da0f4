/* The CUDA driver, opened at run time, and the one way to call it. */
#ifndef OMPI_CUDA_DRIVER_H
#define OMPI_CUDA_DRIVER_H

#include "opal_config.h"

#include <cuda.h>
#include <stdbool.h>

#include "opal/constants.h"

/* cuda.h turns each name into that of its current version, which is the one that we look up. */
#define CUDA_DRIVER_CALLS(X)                                                                       \
    X(cuCtxGetCurrent)                                                                             \
    X(cuCtxGetDevice)                                                                              \
    X(cuCtxPopCurrent)                                                                             \
    X(cuCtxPushCurrent)                                                                            \
    X(cuDeviceCanAccessPeer)                                                                       \
    X(cuDeviceGet)                                                                                 \
    X(cuDeviceGetAttribute)                                                                        \
    X(cuDeviceGetCount)                                                                            \
    X(cuDeviceGetUuid)                                                                             \
    X(cuDevicePrimaryCtxGetState)                                                                  \
    X(cuDevicePrimaryCtxRelease)                                                                   \
    X(cuDevicePrimaryCtxRetain)                                                                    \
    X(cuEventCreate)                                                                               \
    X(cuEventDestroy)                                                                              \
    X(cuEventQuery)                                                                                \
    X(cuEventRecord)                                                                               \
    X(cuGetErrorName)                                                                              \
    X(cuIpcCloseMemHandle)                                                                         \
    X(cuIpcGetEventHandle)                                                                         \
    X(cuIpcGetMemHandle)                                                                           \
    X(cuIpcOpenEventHandle)                                                                        \
    X(cuIpcOpenMemHandle)                                                                          \
    X(cuLaunchKernel)                                                                              \
    X(cuMemAlloc)                                                                                  \
    X(cuMemAllocAsync)                                                                             \
    X(cuMemFree)                                                                                   \
    X(cuMemFreeAsync)                                                                              \
    X(cuMemFreeHost)                                                                               \
    X(cuMemGetAddressRange)                                                                        \
    X(cuMemHostAlloc)                                                                              \
    X(cuMemHostRegister)                                                                           \
    X(cuMemHostUnregister)                                                                         \
    X(cuMemcpyAsync)                                                                               \
    X(cuModuleGetFunction)                                                                         \
    X(cuModuleLoadData)                                                                            \
    X(cuModuleUnload)                                                                              \
    X(cuPointerGetAttributes)                                                                      \
    X(cuStreamCreate)                                                                              \
    X(cuStreamDestroy)                                                                             \
    X(cuStreamQuery)                                                                               \
    X(cuStreamSynchronize)                                                                         \
    X(cuStreamWaitEvent)                                                                           \
    X(cuThreadExchangeStreamCaptureMode)

/** Call through it directly only where a failure is handled without a message. */
typedef struct {
#define CUDA_DRIVER_FIELD(name) __typeof__(name) *name; // NOLINT(bugprone-macro-parentheses)
    CUDA_DRIVER_CALLS(CUDA_DRIVER_FIELD)
#undef CUDA_DRIVER_FIELD
} cuda_driver_t;

extern cuda_driver_t cuda_driver;

/** Opens libcuda on first use, and never initialises it. False if there is none. */
bool cuda_driver_load(void);

/** The OPAL code for a result. A failure is printed, with the call's name. */
int cuda_driver_check(CUresult result, const char *call);
#define CUDA_CALL(name, ...) cuda_driver_check(cuda_driver.name(__VA_ARGS__), #name)

/** For a call that frees something, which nobody would try again later: it gets two tries. */
#define CUDA_FREE(name, ...)                                                                       \
    do {                                                                                           \
        if (OPAL_SUCCESS != CUDA_CALL(name, __VA_ARGS__)) {                                        \
            CUDA_CALL(name, __VA_ARGS__);                                                          \
        }                                                                                          \
    } while (0)

const char *cuda_driver_result_name(CUresult result);

/** The program has not started CUDA, or has finished with it, so no device memory exists. */
static inline bool cuda_driver_is_idle(CUresult result)
{
    return CUDA_ERROR_NOT_INITIALIZED == result || CUDA_ERROR_DEINITIALIZED == result ||
           CUDA_ERROR_STUB_LIBRARY == result || CUDA_ERROR_NO_DEVICE == result ||
           CUDA_ERROR_SYSTEM_DRIVER_MISMATCH == result;
}

/** Around an allocation, which another thread's graph capture would otherwise forbid. */
CUstreamCaptureMode cuda_capture_relax(void);
void cuda_capture_restore(CUstreamCaptureMode mode);

#endif
