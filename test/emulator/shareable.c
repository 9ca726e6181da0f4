/*
 * The devices have no shareable handle types, as their attributes say. These calls exist because
 * UCX does not load without them.
 */
#include "test/emulator/call.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

#define UNSUPPORTED(name, ...)                                                                     \
    CALL(name, AFTER_INIT, __VA_ARGS__)                                                            \
    {                                                                                              \
        return CUDA_ERROR_NOT_SUPPORTED;                                                           \
    }

// NOLINTBEGIN(misc-unused-parameters)
UNSUPPORTED(cuMemExportToShareableHandle, (void *, shareable),
            (CUmemGenericAllocationHandle, handle), (CUmemAllocationHandleType, type),
            (unsigned long long, flags))
UNSUPPORTED(cuMemImportFromShareableHandle, (CUmemGenericAllocationHandle *, handle),
            (void *, shareable), (CUmemAllocationHandleType, type))
UNSUPPORTED(cuMemPoolExportToShareableHandle, (void *, shareable), (CUmemoryPool, pool),
            (CUmemAllocationHandleType, type), (unsigned long long, flags))
UNSUPPORTED(cuMemPoolImportFromShareableHandle, (CUmemoryPool *, pool), (void *, shareable),
            (CUmemAllocationHandleType, type), (unsigned long long, flags))
UNSUPPORTED(cuMemPoolExportPointer, (CUmemPoolPtrExportData *, data), (CUdeviceptr, address))
UNSUPPORTED(cuMemPoolImportPointer, (CUdeviceptr *, address), (CUmemoryPool, pool),
            (CUmemPoolPtrExportData *, data))
// NOLINTEND(misc-unused-parameters)
