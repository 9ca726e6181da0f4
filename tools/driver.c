/* The CUDA driver, opened at run time. */
#include "tools/driver.h"

#include <dlfcn.h>
#include <stdio.h>

#define QUOTE(name) #name

bool driver_check(driver_t *driver, const char *call, CUresult result)
{
    if (CUDA_SUCCESS == result) {
        return true;
    }
    const char *name = NULL;
    if (CUDA_SUCCESS == driver->cuGetErrorName(result, &name)) {
        snprintf(driver->error, sizeof(driver->error), "%s: %s", call, name);
    } else {
        snprintf(driver->error, sizeof(driver->error), "%s: error %d", call, (int) result);
    }
    return false;
}

static bool load(driver_t *driver)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    bool complete = NULL != library;
#define DRIVER_LOOKUP(name)                                                                        \
    complete = complete && NULL != (driver->name = dlsym(library, QUOTE(name)));
    DRIVER_FUNCTIONS(DRIVER_LOOKUP)
#undef DRIVER_LOOKUP
    if (!complete) {
        snprintf(driver->error, sizeof(driver->error), "%s", dlerror());
    }
    return complete;
}

driver_state_t driver_open(driver_t *driver)
{
    *driver = (driver_t){0};
    if (!load(driver)) {
        return DRIVER_MISSING;
    }
    CUresult result = driver->cuInit(0);
    if (CUDA_ERROR_STUB_LIBRARY == result) {
        snprintf(driver->error, sizeof(driver->error), "cuInit: CUDA_ERROR_STUB_LIBRARY");
        return DRIVER_STUB;
    }
    if (!DRIVER_CALL(driver, cuDriverGetVersion, &driver->version)) {
        return DRIVER_FAILED;
    }
    if (!driver_check(driver, "cuInit", result)) {
        return CUDA_ERROR_NO_DEVICE == result ? DRIVER_NO_GPU : DRIVER_FAILED;
    }
    if (!DRIVER_CALL(driver, cuDeviceGetCount, &driver->gpu_count)) {
        return DRIVER_FAILED;
    }
    if (0 == driver->gpu_count) {
        snprintf(driver->error, sizeof(driver->error), "cuDeviceGetCount: 0");
        return DRIVER_NO_GPU;
    }
    return DRIVER_READY;
}

bool driver_describe_gpu(driver_t *driver, int ordinal, driver_gpu_t *gpu)
{
    return DRIVER_CALL(driver, cuDeviceGet, &gpu->device, ordinal) &&
           DRIVER_CALL(driver, cuDeviceGetName, gpu->name, sizeof(gpu->name), gpu->device) &&
           DRIVER_CALL(driver, cuDeviceGetPCIBusId, gpu->bus_id, sizeof(gpu->bus_id), gpu->device);
}
