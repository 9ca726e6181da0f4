/* The accelerator's copies and moves. */
#include "test/unit/caller.h"

typedef void mover_t(void *to, const void *from, size_t size);

static void copy(void *to, const void *from, size_t size)
{
    CHECK_CALL(mem_copy, NO_DEVICE, NO_DEVICE, to, from, size, ANY_DIRECTION);
}

static void move(void *to, const void *from, size_t size)
{
    CHECK_CALL(mem_move, NO_DEVICE, NO_DEVICE, to, from, size, ANY_DIRECTION);
}

/* Open MPI's callers name a direction that can be wrong. */
static void copy_as_if_on_the_device(void *to, const void *from, size_t size)
{
    CHECK_CALL(mem_copy, own_gpu(), own_gpu(), to, from, size, MCA_ACCELERATOR_TRANSFER_DTOD);
}

static void copy_on_a_stream(void *to, const void *from, size_t size)
{
    opal_accelerator_stream_t *stream = new_stream(NO_DEVICE);
    CHECK_CALL(mem_copy_async, NO_DEVICE, NO_DEVICE, to, from, size, stream, ANY_DIRECTION);
    await_stream(stream);
    release(stream);
}

static void try_copy(mover_t *mover, const test_buffer_t *to, const test_buffer_t *from,
                     size_t size)
{
    enum {
        TO_OFFSET = 3,
        FROM_OFFSET = 5
    };
    const test_buffer_t source = test_slice(from, FROM_OFFSET, size);
    char *expected = test_malloc(to->size);
    test_describe("%zu bytes from %s to %s memory", size, test_memory_name(from->kind),
                  test_memory_name(to->kind));
    test_fill(&source, size);
    test_fill(to, ~size);
    test_pattern(expected, to->size, ~size);
    test_pattern(expected + TO_OFFSET, size, size);

    mover(to->data + TO_OFFSET, source.data, size);
    CHECK_BYTES(to, expected);
    free(expected);
}

static void try_all_pairings(mover_t *mover, int source_gpu)
{
    static const size_t sizes[] = {0, 1, 4001, 150 * KIB + 1};
    const int own = own_gpu();
    for (int pairing = 0; pairing < TEST_MEMORY_KINDS * TEST_MEMORY_KINDS; pairing++) {
        test_use_gpu(source_gpu);
        const test_buffer_t from = test_buffer(pairing / TEST_MEMORY_KINDS, 151 * KIB);
        test_use_gpu(own);
        const test_buffer_t to = test_buffer(pairing % TEST_MEMORY_KINDS, 151 * KIB);
        for (size_t i = 0; i < COUNT_OF(sizes); i++) {
            try_copy(mover, &to, &from, sizes[i]);
        }
        test_buffer_free(&from);
        test_buffer_free(&to);
    }
}

CALLER_CASE(copy_between_any_memory_kinds_is_complete_on_return)
{
    try_all_pairings(copy, own_gpu());
}

CALLER_CASE(copy_between_gpus_is_complete_on_return)
{
    try_all_pairings(copy, own_gpu() + 1);
}

static void copy_ignores_a_wrong_direction(void)
{
    try_all_pairings(copy_as_if_on_the_device, own_gpu());
}

CALLER_CASE(asynchronous_copy_between_any_memory_kinds_arrives)
{
    try_all_pairings(copy_on_a_stream, own_gpu());
}

CALLER_CASE(move_between_separate_buffers_is_a_copy)
{
    try_all_pairings(move, own_gpu());
}

static void try_overlap(mover_t *mover, const test_buffer_t *buffer, size_t to, size_t from,
                        size_t size)
{
    char *expected = test_malloc(buffer->size);
    test_describe("%zu bytes from offset %zu to %zu in %s memory", size, from, to,
                  test_memory_name(buffer->kind));
    test_pattern(expected, buffer->size, size);
    test_upload(buffer, expected);
    memmove(expected + to, expected + from, size);
    mover(buffer->data + to, buffer->data + from, size);
    CHECK_BYTES(buffer, expected);
    free(expected);
}

static void try_random_overlaps(mover_t *mover)
{
    test_random_t random = test_random(0);
    for (test_memory_t kind = 0; kind < TEST_MEMORY_KINDS; kind++) {
        const test_buffer_t buffer = test_buffer(kind, 200 * KIB);
        for (int round = 0; round < 12; round++) {
            const size_t shift = test_random_size(&random, buffer.size / 2);
            const size_t size = buffer.size - shift - test_random_size(&random, buffer.size / 2);
            try_overlap(mover, &buffer, round % 2 ? shift : 0, round % 2 ? 0 : shift, size);
        }
        test_buffer_free(&buffer);
    }
}

CALLER_CASE(overlapping_move_behaves_as_memmove)
{
    try_random_overlaps(move);
}

/* The job sets small limits, and gives the GPU too little memory for a second such buffer. */
static void try_overlap_beyond_the_limits(mover_t *mover)
{
    const size_t scratch = test_parameter("accelerator_cuda_scratch_limit");
    const size_t pinned = test_parameter("accelerator_cuda_pinned_limit");
    const test_buffer_t buffer = test_buffer(TEST_DEVICE, 3 * (scratch + pinned));
    const unsigned long long temporaries = test_counter("temporary_allocations");
    const unsigned long long copies = test_driver_calls_to("cuMemcpy");
    try_overlap(mover, &buffer, 1, 0, buffer.size - 1);
    try_overlap(mover, &buffer, 0, MIB + 1, buffer.size - MIB - 1);
    test_buffer_free(&buffer);
    CHECK_EQUAL(test_counter("temporary_allocations"), temporaries);
    CHECK_AT_MOST(test_driver_calls_to("cuMemcpy") - copies, 1000);
    CHECK_AT_MOST(test_live("device_bytes"), scratch);
    CHECK_AT_MOST(test_live("pinned_bytes"), pinned);
}

static void move_of_any_size_stays_within_the_memory_limits(void)
{
    try_overlap_beyond_the_limits(move);
}

static void try_after_the_default_stream(mover_t *mover)
{
    for (test_memory_t kind = 0; !test_memory_is_host(kind); kind++) {
        for (size_t size = 8; size <= 512 * KIB; size *= 256) {
            const test_buffer_t device = test_buffer_filled(kind, size, 0);
            const test_buffer_t host = test_buffer(TEST_HOST, size);
            test_describe("%zu bytes of %s memory", size, test_memory_name(kind));
            const test_buffer_t before_read = test_fill_later(&device, 1);
            mover(host.data, device.data, size);
            CHECK_PATTERN(&host, 1);

            const test_buffer_t before_write = test_fill_later(&device, 2);
            mover(device.data, host.data, size);
            test_finish_later(&before_read);
            test_finish_later(&before_write);
            CHECK_PATTERN(&device, 1);
            test_buffer_free(&device);
            test_buffer_free(&host);
        }
    }
}

CALLER_CASE(copies_and_moves_come_after_the_default_stream)
{
    try_after_the_default_stream(copy);
    try_after_the_default_stream(move);
    try_after_the_default_stream(copy_on_a_stream);
}

static void copy_between_gpus_comes_after_both_default_streams(void)
{
    const int own = own_gpu();
    test_need_gpus(2);
    const test_buffer_t to = test_buffer(TEST_DEVICE, 64 * KIB);
    test_use_gpu(own + 1);
    const test_buffer_t from = test_buffer_filled(TEST_DEVICE, to.size, 0);
    test_use_gpu(own);

    const test_buffer_t late[] = {test_fill_later(&from, 1), test_fill_later(&to, 2)};
    copy(to.data, from.data, to.size);
    test_finish_later(&late[0]);
    test_finish_later(&late[1]);
    CHECK_PATTERN(&to, 1);
    test_buffer_free(&to);
    test_buffer_free(&from);
}

static void synchronous_copies_share_one_stream_of_their_own(void)
{
    test_need_emulator();
    const test_buffer_t buffer = test_buffer(TEST_DEVICE, 2 * MIB);
    copy(buffer.data, buffer.data + MIB, MIB);
    const unsigned long long streams = test_driver_calls_to("cuStreamCreate");
    const unsigned long long copies = test_driver_calls_to("cuMemcpyAsync");
    const unsigned long long context_waits = test_driver_calls_to("cuCtxSynchronize");
    for (int round = 0; round < 5; round++) {
        copy(buffer.data, buffer.data + MIB, MIB);
    }
    CHECK_EQUAL(test_driver_calls_to("cuStreamCreate"), streams);
    CHECK_EQUAL(test_driver_calls_to("cuMemcpyAsync") - copies, 5);
    CHECK_EQUAL(test_driver_calls_to("cuCtxSynchronize"), context_waits);
    test_buffer_free(&buffer);
}

#if SERIES_6
static void move_on_a_stream(void *to, const void *from, size_t size)
{
    opal_accelerator_stream_t *stream = new_stream(NO_DEVICE);
    CHECK_CALL(mem_move_async, NO_DEVICE, NO_DEVICE, to, from, size, stream, ANY_DIRECTION);
    CHECK_CALL(sync_stream, stream);
    release(stream);
}

CALLER_CASE(overlapping_asynchronous_move_behaves_as_memmove)
{
    try_random_overlaps(move_on_a_stream);
}

static void asynchronous_move_of_any_size_stays_within_the_memory_limits(void)
{
    try_overlap_beyond_the_limits(move_on_a_stream);
}
#endif

int main(int argc, char **argv)
{
    static const test_case_t cases[] = {
        TEST_CASE(copy_between_any_memory_kinds_is_complete_on_return),
        TEST_CASE(copy_between_gpus_is_complete_on_return),
        TEST_CASE(copy_ignores_a_wrong_direction),
        TEST_CASE(asynchronous_copy_between_any_memory_kinds_arrives),
        TEST_CASE(move_between_separate_buffers_is_a_copy),
        TEST_CASE(overlapping_move_behaves_as_memmove),
        TEST_CASE(move_of_any_size_stays_within_the_memory_limits),
        TEST_CASE(copies_and_moves_come_after_the_default_stream),
        TEST_CASE(copy_between_gpus_comes_after_both_default_streams),
        TEST_CASE(synchronous_copies_share_one_stream_of_their_own),
#if SERIES_6
        TEST_CASE(overlapping_asynchronous_move_behaves_as_memmove),
        TEST_CASE(asynchronous_move_of_any_size_stays_within_the_memory_limits),
#endif
        {0},
    };
    return test_main(argc, argv, cases, MPI_THREAD_SINGLE);
}
