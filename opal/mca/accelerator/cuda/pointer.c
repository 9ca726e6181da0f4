#include "opal/mca/accelerator/cuda/context.h"

#include "opal/mca/accelerator/accelerator.h"
#include "opal/mca/accelerator/cuda/host.h"
#include "opal/mca/accelerator/cuda/host_vmm.h"
#include "opal/mca/accelerator/cuda/launch.h"
#include "opal/mca/accelerator/cuda/pointer.h"
#include "opal/mca/accelerator/cuda/say.h"
#include "opal/mca/accelerator/cuda/sync_copies.h"

typedef struct {
    unsigned type;
    unsigned managed;
    unsigned exportable;
    int device;
    CUcontext context;
    CUdeviceptr base;
    size_t size;
    unsigned long long buffer_id;
    unsigned sync_memops;
    CUmemoryPool pool;
    bool only_gpus_reach; /**< host memory that we must treat as device memory */
} attributes_t;

static _Thread_local struct {
    const void *address;
    cuda_hint_t hint;
} hinted;
static _Thread_local cuda_range_t presumed[2];

/* While no thread has one, plain host memory needs no look at the thread's hint. */
static atomic_int surprising_hints;
static bool guarded;

static bool is_surprising(cuda_hint_t hint)
{
    return CUDA_HINT_DEVICE == hint || CUDA_HINT_LANDING == hint;
}

void cuda_pointer_hint(const void *address, cuda_hint_t hint)
{
    if (is_surprising(hint) != is_surprising(hinted.hint)) {
        surprising_hints += is_surprising(hint) ? 1 : -1;
    }
    hinted.address = address;
    hinted.hint = hint;
}

void cuda_pointer_presume_host(cuda_range_t one, cuda_range_t other)
{
    presumed[0] = one;
    presumed[1] = other;
}

static bool is_presumed_host(uintptr_t address)
{
    return address - presumed[0].start < presumed[0].size ||
           address - presumed[1].start < presumed[1].size;
}

void cuda_pointer_set_guarded(bool is_guarded)
{
    guarded = is_guarded;
}

static bool is_vmm(const attributes_t *attributes)
{
    return NULL == attributes->context && NULL == attributes->pool && !attributes->managed;
}

static bool is_host_vmm(const attributes_t *attributes)
{
    return CU_MEMORYTYPE_HOST == attributes->type && is_vmm(attributes);
}

/* The plural query succeeds on memory that CUDA does not know, so it is no failing probe. */
static int query(const void *address, attributes_t *found)
{
    CUpointer_attribute names[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
        CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE,
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
        CU_POINTER_ATTRIBUTE_CONTEXT,
        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
        CU_POINTER_ATTRIBUTE_RANGE_SIZE,
        CU_POINTER_ATTRIBUTE_BUFFER_ID,
        CU_POINTER_ATTRIBUTE_SYNC_MEMOPS,
        CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE,
    };
    void *values[] = {&found->type,        &found->managed, &found->exportable, &found->device,
                      &found->context,     &found->base,    &found->size,       &found->buffer_id,
                      &found->sync_memops, &found->pool};

    *found = (attributes_t){0};
    if (is_presumed_host((uintptr_t) address) || cuda_host_is_plain(address) ||
        !cuda_driver_load()) {
        return OPAL_SUCCESS;
    }
    CUresult result = CUDA_TRY(cuPointerGetAttributes, sizeof(names) / sizeof(*names), names,
                               values, (CUdeviceptr) address);
    int rc = cuda_driver_is_idle(result) ? OPAL_SUCCESS
                                         : cuda_driver_check(result, "cuPointerGetAttributes");
    if (OPAL_SUCCESS == rc && is_host_vmm(found)) {
        rc = cuda_host_vmm_device(address, &found->device);
        found->only_gpus_reach = found->device >= 0;
    }
    return rc;
}

static bool is_device(const attributes_t *attributes)
{
    return attributes->managed || CU_MEMORYTYPE_DEVICE == attributes->type ||
           attributes->only_gpus_reach;
}

/* Pool and VMM memory belongs to no context, and may outlive all those of its device. */
static int find_context(const attributes_t *attributes, cuda_context_t **context)
{
    if (NULL != attributes->context) {
        return cuda_context_of_handle(attributes->context, attributes->buffer_id, context);
    }
    int rc = cuda_context_of_device(attributes->device, context);
    if (OPAL_ERR_NOT_AVAILABLE == rc) {
        rc = cuda_context_of_device(-1, context);
    }
    if (OPAL_ERR_NOT_AVAILABLE == rc) {
        cuda_error("a buffer is on GPU %d, but the program has no CUDA context to reach it with.",
                   attributes->device);
        return OPAL_ERROR;
    }
    return rc;
}

/* VMM memory has no setting of its own. */
static int order_synchronous_copies(const void *address, const attributes_t *attributes,
                                    cuda_context_t *context)
{
    if (attributes->sync_memops) {
        return OPAL_SUCCESS;
    }
    return is_vmm(attributes) ? cuda_sync_copies_in(context)
                              : cuda_sync_copies_of(address, context);
}

/* Memory that only looked like VMM memory has no mapping, and stays as it is. */
static int narrow_to_mapping(const void *address, cuda_memory_t *memory)
{
    CUdeviceptr base;
    const CUresult result = CUDA_TRY(cuPointerGetAttribute, &base,
                                     CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR, (CUdeviceptr) address);
    if (CUDA_ERROR_INVALID_VALUE == result || CUDA_ERROR_NOT_SUPPORTED == result) {
        return OPAL_SUCCESS;
    }
    int rc = cuda_driver_check(result, "cuPointerGetAttribute");
    if (OPAL_SUCCESS == rc) {
        rc = CUDA_CALL(cuPointerGetAttribute, &memory->size, CU_POINTER_ATTRIBUTE_MAPPING_SIZE,
                       (CUdeviceptr) address);
    }
    if (OPAL_SUCCESS == rc) {
        memory->base = base;
        memory->vmm = true;
    }
    return rc;
}

int cuda_pointer_locate(const void *address, cuda_memory_t *memory)
{
    attributes_t attributes;
    *memory = (cuda_memory_t){0};
    int rc = query(address, &attributes);
    if (OPAL_SUCCESS != rc) {
        return rc;
    }
    if (!is_device(&attributes)) {
        return is_host_vmm(&attributes) ? narrow_to_mapping(address, memory) : rc;
    }
    cuda_context_t *context;
    rc = find_context(&attributes, &context);
    if (OPAL_SUCCESS == rc) {
        rc = order_synchronous_copies(address, &attributes, context);
    }
    if (OPAL_SUCCESS == rc) {
        /* Loading waits for every stream, which a first use may do and no later call should. */
        cuda_kernels_at_hand(context);
        *memory = (cuda_memory_t){
            .context = context,
            .base = attributes.base,
            .size = attributes.size,
            .buffer_id = attributes.buffer_id,
            .exportable = attributes.exportable && !attributes.managed,
            .managed = attributes.managed,
            .vmm = is_vmm(&attributes),
        };
    }
    return rc;
}

int cuda_pointer_locate_mapping(const void *address, cuda_memory_t *memory)
{
    const int rc = cuda_pointer_locate(address, memory);
    return OPAL_SUCCESS == rc && NULL != memory->context && memory->vmm
               ? narrow_to_mapping(address, memory)
               : rc;
}

static __attribute__((noinline)) int classify(const void *address, int *device, uint64_t *flags)
{
    if (CUDA_HINT_ALL_HOST == hinted.hint) {
        return 0;
    }
    if (address == hinted.address && CUDA_HINT_NONE != hinted.hint) {
        /* ob1 offers no RDMA target in unified memory, yet unpacks into it with memcpy. */
        *flags = CUDA_HINT_LANDING == hinted.hint ? MCA_ACCELERATOR_FLAGS_UNIFIED_MEMORY : 0;
        return CUDA_HINT_DEVICE == hinted.hint;
    }

    /* Callers take a negative result for host memory or for device memory, as they please. */
    attributes_t attributes;
    if (OPAL_SUCCESS != query(address, &attributes)) {
        cuda_fatal("cannot tell whether %p is GPU memory, and Open MPI cannot report that.",
                   address);
    }
    if (!is_device(&attributes)) {
        return 0;
    }
    if (!guarded) {
        cuda_notice("no-coll",
                    "the program passes GPU buffers, but our coll/gpu plug-in is not in use.\n"
                    "Messages are slow without it, and reductions and some other calls crash.\n"
                    "If you set the coll parameter, add gpu to it. `ompi-cuda doctor` says more.");
    }
    *device = attributes.device < 0 ? MCA_ACCELERATOR_NO_DEVICE_ID : attributes.device;
    *flags = attributes.managed ? MCA_ACCELERATOR_FLAGS_UNIFIED_MEMORY : 0;
    return 1;
}

int cuda_pointer_check(const void *address, int *device, uint64_t *flags)
{
    *device = MCA_ACCELERATOR_NO_DEVICE_ID;
    *flags = 0;
    bool is_plain =
        0 == surprising_hints && cuda_host_map_holds(&cuda_host_map, (uintptr_t) address);
    return is_plain ? 0 : classify(address, device, flags);
}

int cuda_pointer_range(int device, const void *address, void **base, size_t *size)
{
    (void) device;
    cuda_memory_t memory;
    int rc = cuda_pointer_locate(address, &memory);
    if (OPAL_SUCCESS != rc || NULL == memory.context || NULL == base || NULL == size) {
        return OPAL_SUCCESS == rc ? OPAL_ERR_BAD_PARAM : rc;
    }
    CUdeviceptr start = memory.base;
    if (!memory.exportable && !memory.managed) {
        /* For VMM the attributes give the reservation, which need not all be mapped. */
        bool pushed;
        rc = cuda_context_enter(memory.context, &pushed);
        if (OPAL_SUCCESS == rc) {
            rc = CUDA_CALL(cuMemGetAddressRange, &start, &memory.size, (CUdeviceptr) address);
            cuda_context_leave(pushed);
        }
    }
    if (OPAL_SUCCESS == rc) {
        *base = (void *) start;
        *size = memory.size;
    }
    return rc;
}

int cuda_pointer_buffer_id(int device, const void *address, uint64_t *id)
{
    (void) device;
    attributes_t attributes;
    int rc = query(address, &attributes);
    if (OPAL_SUCCESS != rc || 0 == attributes.buffer_id) {
        return OPAL_SUCCESS == rc ? OPAL_ERR_BAD_PARAM : rc;
    }
    *id = attributes.buffer_id;
    return OPAL_SUCCESS;
}
