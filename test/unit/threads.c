/* The accelerator under several threads that have no context. */
#include "test/unit/caller.h"

static void copy_at_random(int thread)
{
    test_random_t random = test_random((uint64_t) thread);
    for (uint64_t round = 0; round < 40; round++) {
        const size_t size = 1 + test_random_size(&random, 300 * KIB);
        const uint64_t key = test_random_next(&random);
        const int gpu = (int) test_random_below(&random, 2) % test_gpu_count();
        test_use_gpu(gpu);
        const test_buffer_t device = test_buffer(test_random_below(&random, TEST_PINNED), size + 1);
        const test_buffer_t out = test_buffer_filled(TEST_HOST, size, key),
                            in = test_buffer(TEST_HOST, size);
        CHECK_CUDA(cuCtxSetCurrent(NULL));
        test_describe("thread %d, %zu bytes of %s memory", thread, size,
                      test_memory_name(device.kind));

        int found;
        uint64_t flags;
        opal_accelerator_stream_t *stream = new_stream(NO_DEVICE);
        CHECK_EQUAL(CALL(check_addr, device.data, &found, &flags), 1);
        CHECK_EQUAL(found, gpu);
        CHECK_CALL(mem_copy_async, NO_DEVICE, NO_DEVICE, device.data, out.data, size, stream,
                   ANY_DIRECTION);
        await_stream(stream);
        CHECK_CALL(mem_move, NO_DEVICE, NO_DEVICE, device.data + 1, device.data, size,
                   ANY_DIRECTION);
        CHECK_CALL(mem_copy, NO_DEVICE, NO_DEVICE, in.data, device.data + 1, size, ANY_DIRECTION);
        CHECK_PATTERN(&in, key);
        release(stream);
        test_buffer_free(&device);
        test_buffer_free(&out);
        test_buffer_free(&in);
    }
}

static void threads_without_a_context_copy_at_once(void)
{
    test_in_threads(4, copy_at_random);
}

int main(int argc, char **argv)
{
    static const test_case_t cases[] = {TEST_CASE(threads_without_a_context_copy_at_once), {0}};
    return test_main(argc, argv, cases, MPI_THREAD_MULTIPLE);
}
