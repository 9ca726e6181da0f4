/* Conformance: modules, kernels and their faults. */
#include "test/driver/driver_test.h"
#include "test/driver/increment.h"

static CUmodule module;

static void kernel_reaches_all_but_pageable_memory(void)
{
    test_use_gpu(0);
    CUfunction increment = load_increment(&module);
    for (test_memory_t kind = 0; kind < TEST_HOST; kind++) {
        const test_buffer_t from = test_buffer_filled(kind, 5000, kind);
        const test_buffer_t to = test_buffer((kind + 1) % TEST_HOST, from.size);
        CHECK_CUDA(launch_increment(increment, ADDRESS(to), ADDRESS(from), to.size, NULL));
        CHECK_CUDA(cuStreamSynchronize(NULL));
        check_incremented(&to, kind);
    }
    CHECK_CUDA(cuModuleUnload(module));
}

static void bad_images_names_and_shapes_are_refused(void)
{
    CUmodule other;
    CUfunction missing;
    uint64_t job[3] = {0};
    void *arguments[] = {job};
    test_use_gpu(0);
    CUfunction increment = load_increment(&module);
    CHECK(CUDA_SUCCESS != cuModuleLoadData(&other, "neither PTX nor a binary"));
    CHECK_EQUAL(cuModuleLoad(&other, "no/such/file"), CUDA_ERROR_FILE_NOT_FOUND);
    CHECK_EQUAL(cuModuleGetFunction(&missing, module, "missing"), CUDA_ERROR_NOT_FOUND);
    CHECK_EQUAL(cuLaunchKernel(increment, 0, 1, 1, 32, 1, 1, 0, NULL, arguments, NULL),
                CUDA_ERROR_INVALID_VALUE);
    CHECK_EQUAL(cuLaunchKernel(increment, 1, 1, 1, 64, 32, 1, 0, NULL, arguments, NULL),
                CUDA_ERROR_INVALID_VALUE);
}

static void launch_takes_a_configuration_and_a_packed_argument(void)
{
    test_use_gpu(0);
    const test_buffer_t buffer = test_buffer_filled(TEST_MANAGED, KIB, 1);
    increment_t job = {ADDRESS(buffer), ADDRESS(buffer), KIB};
    size_t size = sizeof(job);
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &job, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     CU_LAUNCH_PARAM_END};
    const CUlaunchConfig config = {.gridDimX = 8,
                                   .gridDimY = 1,
                                   .gridDimZ = 1,
                                   .blockDimX = 32,
                                   .blockDimY = 1,
                                   .blockDimZ = 1,
                                   .hStream = new_stream(CU_STREAM_DEFAULT)};
    CHECK_CUDA(cuStreamAttachMemAsync(config.hStream, job.to, 0, CU_MEM_ATTACH_SINGLE));
    CHECK_CUDA(cuLaunchKernelEx(&config, load_increment(&module), NULL, extra));
    CHECK_CUDA(cuStreamSynchronize(config.hStream));
    check_incremented(&buffer, 1);
}

static void function_belongs_to_its_context(void)
{
    test_need_gpus(2);
    test_use_gpu(1);
    CUfunction increment = load_increment(&module);
    test_use_gpu(0);
    CHECK(CUDA_SUCCESS != launch_increment(increment, 0, 0, 0, NULL));
}

static void kernel_reaches_a_peer_once_access_is_enabled(void)
{
    int can;
    test_need_gpus(2);
    CHECK_CUDA(cuDeviceCanAccessPeer(&can, 0, 1));
    if (!can) {
        test_skip("GPU 0 cannot reach GPU 1");
    }
    CUcontext peer = test_use_gpu(1);
    const test_buffer_t buffer = test_buffer_filled(TEST_DEVICE, KIB, 1);
    test_use_gpu(0);
    CHECK_CUDA(cuCtxEnablePeerAccess(peer, 0));
    CHECK_EQUAL(cuCtxEnablePeerAccess(peer, 0), CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED);
    CHECK_CUDA(
        launch_increment(load_increment(&module), ADDRESS(buffer), ADDRESS(buffer), KIB, NULL));
    CHECK_CUDA(cuCtxSynchronize());
    check_incremented(&buffer, 1);
}

static void check_sticky_fault(CUdeviceptr from, CUresult error)
{
    CUdeviceptr address = new_device_memory(KIB);
    CHECK_CUDA(launch_increment(load_increment(&module), address, from, 4, NULL));
    CHECK_EQUAL(cuStreamSynchronize(NULL), error);
    CHECK_EQUAL(cuStreamQuery(NULL), error);
    CHECK_EQUAL(cuMemAlloc(&address, KIB), error);
}

static void misuse_of_a_wild_address_is_a_sticky_error(void)
{
    test_use_gpu(0);
    check_sticky_fault(4096, CUDA_ERROR_ILLEGAL_ADDRESS);
}

static void misuse_of_alignment_is_a_sticky_error(void)
{
    test_use_gpu(0);
    check_sticky_fault(new_device_memory(KIB) + 1, CUDA_ERROR_MISALIGNED_ADDRESS);
}

static void misuse_of_a_peer_without_access_is_a_sticky_error(void)
{
    test_need_gpus(2);
    test_use_gpu(1);
    const CUdeviceptr address = new_device_memory(KIB);
    test_use_gpu(0);
    check_sticky_fault(address, CUDA_ERROR_ILLEGAL_ADDRESS);
}

const test_case_t kernel_cases[] = {
    TEST_CASE(kernel_reaches_all_but_pageable_memory),
    TEST_CASE(bad_images_names_and_shapes_are_refused),
    TEST_CASE(launch_takes_a_configuration_and_a_packed_argument),
    TEST_CASE(function_belongs_to_its_context),
    TEST_CASE(kernel_reaches_a_peer_once_access_is_enabled),
    TEST_CASE(misuse_of_a_wild_address_is_a_sticky_error),
    TEST_CASE(misuse_of_alignment_is_a_sticky_error),
    TEST_CASE(misuse_of_a_peer_without_access_is_a_sticky_error),
    {0},
};
