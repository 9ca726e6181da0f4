/* The many spellings of a copy and of a memset. */
#include "test/emulator/context.h"
#include "test/emulator/device.h"
#include "test/emulator/transfer.h"

/** A synchronous call and its Async form. `describe` fills in `transfer`, or is false. */
#define TRANSFER_CALLS(name, async_name, describe, ...)                                            \
    SYNCHRONOUS_CALL(name, IN_CONTEXT, __VA_ARGS__)                                                \
    {                                                                                              \
        transfer_t transfer;                                                                       \
        return (describe) ? transfer_sync(&transfer) : CUDA_ERROR_INVALID_VALUE;                   \
    }                                                                                              \
    STREAM_CALL(async_name, IN_CONTEXT, __VA_ARGS__, (CUstream, stream))                           \
    {                                                                                              \
        transfer_t transfer;                                                                       \
        return (describe) ? transfer_async(&transfer, stream) : CUDA_ERROR_INVALID_VALUE;          \
    }

static bool describe_copy(transfer_t *transfer, CUdeviceptr to, declared_t to_kind,
                          CUdeviceptr from, declared_t from_kind, size_t size)
{
    *transfer = (transfer_t){.to = {.address = to, .declared = to_kind},
                             .from = {.address = from, .declared = from_kind},
                             .width = size,
                             .height = 1,
                             .depth = 1};
    return true;
}

TRANSFER_CALLS(cuMemcpy, cuMemcpyAsync,
               describe_copy(&transfer, to, ANY_MEMORY, from, ANY_MEMORY, size), (CUdeviceptr, to),
               (CUdeviceptr, from), (size_t, size))

TRANSFER_CALLS(cuMemcpyHtoD_v2, cuMemcpyHtoDAsync_v2,
               describe_copy(&transfer, to, DEVICE_MEMORY, (CUdeviceptr) from, HOST_MEMORY, size),
               (CUdeviceptr, to), (const void *, from), (size_t, size))

TRANSFER_CALLS(cuMemcpyDtoH_v2, cuMemcpyDtoHAsync_v2,
               describe_copy(&transfer, (CUdeviceptr) to, HOST_MEMORY, from, DEVICE_MEMORY, size),
               (void *, to), (CUdeviceptr, from), (size_t, size))

TRANSFER_CALLS(cuMemcpyDtoD_v2, cuMemcpyDtoDAsync_v2,
               describe_copy(&transfer, to, DEVICE_MEMORY, from, DEVICE_MEMORY, size),
               (CUdeviceptr, to), (CUdeviceptr, from), (size_t, size))

TRANSFER_CALLS(cuMemcpyPeer, cuMemcpyPeerAsync,
               !context_status(to_context) && !context_status(from_context) &&
                   describe_copy(&transfer, to, DEVICE_MEMORY, from, DEVICE_MEMORY, size),
               (CUdeviceptr, to), (CUcontext, to_context), (CUdeviceptr, from),
               (CUcontext, from_context), (size_t, size))

/** One side of a 3-D copy, as CUDA_MEMCPY3D gives it. */
typedef struct {
    CUmemorytype type;
    const void *host;
    CUdeviceptr device;
    size_t x, y, z, pitch, height;
} box_t;

static bool describe_side(const transfer_t *transfer, box_t box, side_t *side)
{
    const bool is_host = CU_MEMORYTYPE_HOST == box.type;
    side->declared = is_host                            ? HOST_MEMORY
                     : CU_MEMORYTYPE_DEVICE == box.type ? DEVICE_MEMORY
                                                        : ANY_MEMORY;
    side->pitch = box.pitch;
    side->slice = box.pitch * box.height;
    side->address = (is_host ? (CUdeviceptr) box.host : box.device) + box.x + box.y * side->pitch +
                    box.z * side->slice;
    const bool has_rows = transfer->height > 1 || transfer->depth > 1;
    return (ANY_MEMORY != side->declared || CU_MEMORYTYPE_UNIFIED == box.type) &&
           box.pitch <= MAX_PITCH && (!has_rows || box.pitch >= box.x + transfer->width) &&
           (transfer->depth <= 1 || box.height >= box.y + transfer->height);
}

static bool describe_3d(transfer_t *transfer, const CUDA_MEMCPY3D *copy)
{
    if (!copy || copy->srcLOD || copy->dstLOD) {
        return false;
    }
    *transfer =
        (transfer_t){.width = copy->WidthInBytes, .height = copy->Height, .depth = copy->Depth};
    const box_t to = {copy->dstMemoryType, copy->dstHost, copy->dstDevice, copy->dstXInBytes,
                      copy->dstY,          copy->dstZ,    copy->dstPitch,  copy->dstHeight};
    const box_t from = {copy->srcMemoryType, copy->srcHost, copy->srcDevice, copy->srcXInBytes,
                        copy->srcY,          copy->srcZ,    copy->srcPitch,  copy->srcHeight};
    return describe_side(transfer, to, &transfer->to) &&
           describe_side(transfer, from, &transfer->from);
}

static bool describe_2d(transfer_t *transfer, const CUDA_MEMCPY2D *copy)
{
    if (!copy) {
        return false;
    }
    *transfer = (transfer_t){.width = copy->WidthInBytes, .height = copy->Height, .depth = 1};
    const box_t to = {copy->dstMemoryType, copy->dstHost, copy->dstDevice,
                      copy->dstXInBytes,   copy->dstY,    .pitch = copy->dstPitch};
    const box_t from = {copy->srcMemoryType, copy->srcHost, copy->srcDevice,
                        copy->srcXInBytes,   copy->srcY,    .pitch = copy->srcPitch};
    return describe_side(transfer, to, &transfer->to) &&
           describe_side(transfer, from, &transfer->from);
}

TRANSFER_CALLS(cuMemcpy2D_v2, cuMemcpy2DAsync_v2, describe_2d(&transfer, copy),
               (const CUDA_MEMCPY2D *, copy))

TRANSFER_CALLS(cuMemcpy3D_v2, cuMemcpy3DAsync_v2, describe_3d(&transfer, copy),
               (const CUDA_MEMCPY3D *, copy))

SYNCHRONOUS_CALL(cuMemcpy2DUnaligned_v2, IN_CONTEXT, (const CUDA_MEMCPY2D *, copy))
{
    return cuMemcpy2D_v2_body(copy);
}

static bool describe_memset(transfer_t *transfer, CUdeviceptr to, size_t pitch, const void *element,
                            size_t element_size, size_t count, size_t height)
{
    *transfer = (transfer_t){.to = {.address = to, .declared = DEVICE_MEMORY, .pitch = pitch},
                             .height = height,
                             .depth = 1,
                             .element_size = element_size};
    memcpy(transfer->element, element, element_size);
    return !__builtin_mul_overflow(count, element_size, &transfer->width) &&
           0 == (to | pitch) % element_size && (height <= 1 || pitch >= transfer->width);
}

#define MEMSET_CALLS(bits, type)                                                                   \
    TRANSFER_CALLS(cuMemsetD##bits##_v2, cuMemsetD##bits##Async,                                   \
                   describe_memset(&transfer, to, 0, &value, sizeof(value), count, 1),             \
                   (CUdeviceptr, to), (type, value), (size_t, count))                              \
    TRANSFER_CALLS(cuMemsetD2D##bits##_v2, cuMemsetD2D##bits##Async,                               \
                   describe_memset(&transfer, to, pitch, &value, sizeof(value), count, height),    \
                   (CUdeviceptr, to), (size_t, pitch), (type, value), (size_t, count),             \
                   (size_t, height))

MEMSET_CALLS(8, unsigned char)
MEMSET_CALLS(16, unsigned short)
MEMSET_CALLS(32, unsigned)
