/* Finding calls by name, and the traps that stand where a real driver keeps its old interface. */
#include "test/emulator/device.h"

#include <dlfcn.h>
#include <stdio.h>

#undef cuGetProcAddress

/* The versions that only callers who ask for a recent enough CUDA get. */
static const struct {
    const char *symbol;
    int since;
} recent[] = {
    {"cuCtxCreate_v3", 11040},        {"cuCtxCreate_v4", 12050},      {"cuCtxGetDevice_v2", 13000},
    {"cuCtxSynchronize_v2", 13000},   {"cuStreamGetCtx_v2", 12050},   {"cuMemAdvise_v2", 12020},
    {"cuMemPrefetchAsync_v2", 12020}, {"cuGetProcAddress_v2", 12000},
};

static bool is_too_recent(const char *symbol, int version)
{
    for (size_t i = 0; i < COUNT_OF(recent); i++) {
        if (0 == strcmp(symbol, recent[i].symbol)) {
            return version < recent[i].since;
        }
    }
    return false;
}

static void *find_export(const char *name, const char *suffix)
{
    Dl_info self;
    char symbol[256];
    void *library = dladdr(recent, &self) ? dlopen(self.dli_fname, RTLD_NOW | RTLD_NOLOAD) : NULL;
    if (!library) {
        return NULL;
    }
    snprintf(symbol, sizeof(symbol), "%s%s", name, suffix);
    void *function = dlsym(library, symbol);
    dlclose(library);
    return function;
}

static void *find_call(const char *name, int version, bool per_thread)
{
    static const char *const revisions[] = {"_v4", "_v3", "_v2", ""};
    void *function = NULL;
    for (size_t i = 0; i < COUNT_OF(revisions) && !function; i++) {
        char symbol[128];
        snprintf(symbol, sizeof(symbol), "%s%s", name, revisions[i]);
        if (is_too_recent(symbol, version)) {
            continue;
        }
        if (per_thread) {
            function = find_export(symbol, "_ptsz");
            function = function ? function : find_export(symbol, "_ptds");
        }
        function = function ? function : find_export(symbol, "");
    }
    return function;
}

CALL(cuGetProcAddress_v2, ANY_TIME, (const char *, name), (void **, function), (int, version),
     (cuuint64_t, flags), (CUdriverProcAddressQueryResult *, status))
{
    if (!name || !function || version > DRIVER_VERSION ||
        flags > CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    const bool is_base_name = 0 == strncmp(name, "cu", 2) && !strchr(name, '_');
    *function = is_base_name ? find_call(name, version,
                                         CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM == flags)
                             : NULL;
    (void) ANSWER(status,
                  *function ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
    return CUDA_SUCCESS;
}

CALL(cuGetProcAddress, ANY_TIME, (const char *, name), (void **, function), (int, version),
     (cuuint64_t, flags))
{
    return cuGetProcAddress_v2_body(name, function, version, flags, NULL);
}

static CUresult refuse_old_interface(const char *name)
{
    complain("%s is an old interface, with other types or rules; use %s_v2", name, name);
    return CUDA_ERROR_NOT_SUPPORTED;
}

/* The label gets past cuda.h, which renames each of these. */
#define TRAP(name)                                                                                 \
    CUresult trap_##name(void) __asm__(#name);                                                     \
    CUresult trap_##name(void)                                                                     \
    {                                                                                              \
        return refuse_old_interface(#name);                                                        \
    }

TRAP(cuDeviceTotalMem)
TRAP(cuDevicePrimaryCtxRelease)
TRAP(cuDevicePrimaryCtxReset)
TRAP(cuDevicePrimaryCtxSetFlags)
TRAP(cuCtxCreate)
TRAP(cuCtxDestroy)
TRAP(cuCtxPushCurrent)
TRAP(cuCtxPopCurrent)
TRAP(cuMemGetInfo)
TRAP(cuMemAlloc)
TRAP(cuMemAllocPitch)
TRAP(cuMemFree)
TRAP(cuMemGetAddressRange)
TRAP(cuMemAllocHost)
TRAP(cuMemHostGetDevicePointer)
TRAP(cuMemHostRegister)
TRAP(cuMemcpyHtoD)
TRAP(cuMemcpyDtoH)
TRAP(cuMemcpyDtoD)
TRAP(cuMemcpyHtoDAsync)
TRAP(cuMemcpyDtoHAsync)
TRAP(cuMemcpyDtoDAsync)
TRAP(cuMemcpy2D)
TRAP(cuMemcpy2DAsync)
TRAP(cuMemcpy3D)
TRAP(cuMemcpy3DAsync)
TRAP(cuMemsetD8)
TRAP(cuMemsetD16)
TRAP(cuMemsetD32)
TRAP(cuStreamDestroy)
TRAP(cuEventDestroy)
TRAP(cuIpcOpenMemHandle)
