/* Conformance: start-up, symbols, devices and contexts. */
#include "test/driver/driver_test.h"

#include <pthread.h>

static bool primary_is_active(CUdevice device)
{
    unsigned flags;
    int active;
    CHECK_CUDA(cuDevicePrimaryCtxGetState(device, &flags, &active));
    return active;
}

static CUcontext create_context(void)
{
    CUcontext context;
    CUresult (*create)(CUcontext *, unsigned, CUdevice);
    /* By version, since the name takes other arguments in CUDA 12 and 13. */
    CHECK_CUDA(cuGetProcAddress("cuCtxCreate", (void **) &create, 3020, 0, NULL));
    CHECK_CUDA(create(&context, 0, 0));
    return context;
}

static void calls_before_init_say_so(void)
{
    CUcontext context;
    unsigned type;
    int version;
    CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    void *value = &type;
    CHECK_EQUAL(cuCtxGetCurrent(&context), CUDA_ERROR_NOT_INITIALIZED);
    CHECK_EQUAL(cuPointerGetAttributes(1, &attribute, &value, test_address(&type)),
                CUDA_ERROR_NOT_INITIALIZED);
    CHECK_CUDA(cuDriverGetVersion(&version));
    CHECK(version >= 12000);
    CHECK_EQUAL(cuInit(1), CUDA_ERROR_INVALID_VALUE);
}

static void expect_no_driver(void)
{
    CHECK_EQUAL(cuInit(0), CUDA_ERROR_NOT_INITIALIZED);
}

static void forked_child_cannot_init(void)
{
    test_use_gpu(0);
    CHECK_EQUAL(status_of_child(expect_no_driver), 0);
}

static void no_visible_device_fails_init(void)
{
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    CHECK_EQUAL(cuInit(0), CUDA_ERROR_NO_DEVICE);
}

static void errors_have_names(void)
{
    const char *name;
    CHECK_CUDA(cuGetErrorName(CUDA_ERROR_OUT_OF_MEMORY, &name));
    CHECK_EQUAL(strcmp(name, "CUDA_ERROR_OUT_OF_MEMORY"), 0);
    CHECK_EQUAL(cuGetErrorName((CUresult) 12345, &name), CUDA_ERROR_INVALID_VALUE);
    CHECK(NULL == name);
}

static void lookup_follows_the_version_asked_for(void)
{
    CUresult (*get_device)(CUdevice *), (*allocate)(CUdeviceptr *, size_t);
    CUdriverProcAddressQueryResult status;
    CUdeviceptr address;
    CUdevice device = -1;
    void *missing;
    test_use_gpu(0);
    CHECK_CUDA(cuGetProcAddress("cuCtxGetDevice", (void **) &get_device, 12000, 0, NULL));
    CHECK_CUDA(get_device(&device));
    CHECK_EQUAL(device, 0);
    CHECK_CUDA(cuGetProcAddress("cuMemAlloc", (void **) &allocate, 12000, 0, NULL));
    CHECK_CUDA(allocate(&address, MIB));
    CHECK_EQUAL(facts_of(address).size, MIB);

    CHECK_CUDA(cuGetProcAddress("cuNoSuchCall", &missing, 12000, 0, &status));
    CHECK(NULL == missing);
    CHECK_EQUAL(status, CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
    CHECK_EQUAL(cuGetProcAddress("cuMemAlloc", &missing, 99000, 0, NULL), CUDA_ERROR_INVALID_VALUE);
}

static void devices_have_distinct_identities(void)
{
    CUuuid uuids[2];
    test_need_gpus(2);
    for (CUdevice device = 0; device < 2; device++) {
        char bus[32];
        CUdevice found;
        CHECK_CUDA(cuDeviceGetUuid(&uuids[device], device));
        CHECK_CUDA(cuDeviceGetPCIBusId(bus, sizeof(bus), device));
        CHECK_CUDA(cuDeviceGetByPCIBusId(&found, bus));
        CHECK_EQUAL(found, device);
    }
    CHECK(0 != memcmp(&uuids[0], &uuids[1], sizeof(CUuuid)));
}

static void device_is_not_its_own_peer(void)
{
    int can;
    CUdevice device;
    const int count = test_gpu_count();
    CHECK_CUDA(cuDeviceCanAccessPeer(&can, 0, 0));
    CHECK_EQUAL(can, 0);
    CHECK_EQUAL(cuDeviceGet(&device, count), CUDA_ERROR_INVALID_DEVICE);
}

static void retain_activates_but_does_not_make_current(void)
{
    CUcontext context;
    CUdeviceptr address;
    CHECK_CUDA(cuInit(0));
    CHECK(!primary_is_active(0));
    CHECK_CUDA(cuDevicePrimaryCtxRetain(&context, 0));
    CHECK(primary_is_active(0));
    CHECK(NULL == test_current_context());
    CHECK_EQUAL(cuMemAlloc(&address, 1), CUDA_ERROR_INVALID_CONTEXT);
}

static void last_release_resets_the_primary_context(void)
{
    test_use_gpu(0);
    test_use_gpu(0);
    const CUdeviceptr address = new_device_memory(MIB);
    CHECK_CUDA(cuDevicePrimaryCtxRelease(0));
    CHECK_EQUAL(facts_of(address).type, CU_MEMORYTYPE_DEVICE);
    CHECK_CUDA(cuDevicePrimaryCtxRelease(0));
    CHECK(!primary_is_active(0));
    CHECK_EQUAL(facts_of(address).type, 0);
    CHECK_EQUAL(cuDevicePrimaryCtxRelease(0), CUDA_ERROR_INVALID_CONTEXT);
}

static void contexts_form_a_stack(void)
{
    CUcontext popped, primary = test_use_gpu(0), created = create_context();
    CHECK(test_current_context() == created);
    CHECK_CUDA(cuCtxPushCurrent(created));
    CHECK_CUDA(cuCtxSetCurrent(primary));
    CHECK_CUDA(cuCtxPopCurrent(&popped));
    CHECK(popped == primary);
    CHECK_CUDA(cuCtxDestroy(created));
    CHECK(test_current_context() == primary);
    CHECK_CUDA(cuCtxSetCurrent(NULL));
    CHECK(NULL == test_current_context());
    CHECK_EQUAL(cuCtxPopCurrent(&popped), CUDA_ERROR_INVALID_CONTEXT);
}

static void *query_without_context(void *buffer)
{
    CHECK(NULL == test_current_context());
    CHECK(facts_of(ADDRESS(*(test_buffer_t *) buffer)).context ==
          ((test_buffer_t *) buffer)->context);
    CHECK(NULL == test_current_context());
    return NULL;
}

static void new_thread_has_no_context_but_can_query(void)
{
    pthread_t thread;
    test_use_gpu(0);
    test_buffer_t buffer = test_buffer(TEST_DEVICE, MIB);
    CHECK_EQUAL(pthread_create(&thread, NULL, query_without_context, &buffer), 0);
    CHECK_EQUAL(pthread_join(thread, NULL), 0);
}

static void reset_keeps_the_handle_and_changes_the_id(void)
{
    unsigned long long before, after;
    CUdeviceptr address;
    CUcontext context = test_use_gpu(0);
    CHECK_CUDA(cuCtxGetId(context, &before));
    CHECK_CUDA(cuDevicePrimaryCtxReset(0));
    CHECK(!primary_is_active(0));
    CHECK(test_current_context() == context);
    CHECK_EQUAL(cuMemAlloc(&address, 1), CUDA_ERROR_CONTEXT_IS_DESTROYED);
    CHECK(test_use_gpu(0) == context);
    CHECK_CUDA(cuCtxGetId(context, &after));
    CHECK(before != after);
}

static void reset_spares_pool_and_vmm_memory(void)
{
    test_use_gpu(0);
    const test_buffer_t pool = test_buffer_filled(TEST_POOL, MIB, 1);
    const test_buffer_t vmm = test_buffer_filled(TEST_VMM, MIB, 2);
    CUcontext created = create_context();
    const test_buffer_t device = test_buffer(TEST_DEVICE, MIB);
    CHECK_CUDA(cuCtxDestroy(created));
    CHECK_EQUAL(facts_of(ADDRESS(device)).type, 0);

    CHECK_CUDA(cuDevicePrimaryCtxReset(0));
    test_use_gpu(0);
    CHECK_PATTERN(&pool, 1);
    CHECK_PATTERN(&vmm, 2);
}

/* The accelerator learns of a context's end from this. */
static void check_pinned_id_tells_of(void (*end_context)(void))
{
    const CUdeviceptr witness = ADDRESS(test_buffer(TEST_PINNED, 64));
    const unsigned long long id = facts_of(witness).id;
    CHECK(0 != id);
    end_context();
    CHECK(facts_of(witness).id != id);

    test_use_gpu(0);
    for (int i = 0; i < 8; i++) {
        CHECK(facts_of(ADDRESS(test_buffer(TEST_PINNED, 64))).id != id);
    }
    CHECK(facts_of(witness).id != id);
}

static void reset_primary(void)
{
    CHECK_CUDA(cuDevicePrimaryCtxReset(0));
}

static void destroy_current(void)
{
    CHECK_CUDA(cuCtxDestroy(test_current_context()));
}

static void pinned_buffer_id_tells_of_a_reset(void)
{
    test_use_gpu(0);
    check_pinned_id_tells_of(reset_primary);
}

static void pinned_buffer_id_tells_of_a_destroyed_context(void)
{
    test_use_gpu(0);
    create_context();
    check_pinned_id_tells_of(destroy_current);
}

const test_case_t context_cases[] = {
    TEST_CASE(calls_before_init_say_so),
    TEST_CASE(forked_child_cannot_init),
    TEST_CASE(no_visible_device_fails_init),
    TEST_CASE(errors_have_names),
    TEST_CASE(lookup_follows_the_version_asked_for),
    TEST_CASE(devices_have_distinct_identities),
    TEST_CASE(device_is_not_its_own_peer),
    TEST_CASE(retain_activates_but_does_not_make_current),
    TEST_CASE(last_release_resets_the_primary_context),
    TEST_CASE(contexts_form_a_stack),
    TEST_CASE(new_thread_has_no_context_but_can_query),
    TEST_CASE(reset_keeps_the_handle_and_changes_the_id),
    TEST_CASE(reset_spares_pool_and_vmm_memory),
    TEST_CASE(pinned_buffer_id_tells_of_a_reset),
    TEST_CASE(pinned_buffer_id_tells_of_a_destroyed_context),
    {0},
};
