/* The accelerator's streams, events, allocations and host registrations. */
#include "test/unit/caller.h"

enum {
    SIZE = 100 * KIB
};

static void start_copy(const test_buffer_t *to, const test_buffer_t *from,
                       opal_accelerator_stream_t *stream)
{
    CHECK_CALL(mem_copy_async, NO_DEVICE, NO_DEVICE, to->data, from->data, to->size, stream,
               ANY_DIRECTION);
}

/* Three buffers for data to pass along. The first holds the pattern 1. */
typedef struct {
    test_buffer_t first, middle, last;
} chain_t;

static chain_t new_chain(void)
{
    return (chain_t){test_buffer_filled(TEST_PINNED, SIZE, 1),
                     test_buffer_filled(TEST_DEVICE, SIZE, 2),
                     test_buffer_filled(TEST_PINNED, SIZE, 3)};
}

static void check_and_free_chain(const chain_t *chain)
{
    CHECK_PATTERN(&chain->last, 1);
    test_buffer_free(&chain->first);
    test_buffer_free(&chain->middle);
    test_buffer_free(&chain->last);
}

CALLER_CASE(stream_keeps_order_and_its_event_can_be_recorded_again)
{
    const int devices[] = {NO_DEVICE, own_gpu()};
    for (size_t i = 0; i < COUNT_OF(devices); i++) {
        opal_accelerator_stream_t *stream = new_stream(devices[i]);
        opal_accelerator_event_t *event = new_event(devices[i]);
        for (int round = 0; round < 3; round++) {
            const chain_t chain = new_chain();
            start_copy(&chain.middle, &chain.first, stream);
            start_copy(&chain.last, &chain.middle, stream);
            CHECK_CALL(record_event, devices[i], event, stream);
            await_event(event);
            check_and_free_chain(&chain);
        }
        release(event);
        release(stream);
    }
}

/* ob1 makes its streams and events once, before it knows which GPUs they will serve. */
static void one_stream_and_event_serve_each_gpu_in_turn(void)
{
    const int own = own_gpu();
    opal_accelerator_stream_t *stream = new_stream(NO_DEVICE);
    opal_accelerator_event_t *event = new_event(NO_DEVICE);
    for (int round = 0; round <= 2; round++) {
        test_use_gpu(own + round % 2);
        const chain_t chain = new_chain();
        start_copy(&chain.middle, &chain.first, stream);
        start_copy(&chain.last, &chain.middle, stream);
        CHECK_CALL(record_event, NO_DEVICE, event, stream);
        await_event(event);
        check_and_free_chain(&chain);
    }
    release(event);
    release(stream);
}

static void asynchronous_copy_returns_early_and_its_event_is_busy(void)
{
    test_need_emulator();
    const chain_t chain = new_chain();
    opal_accelerator_stream_t *stream = new_stream(NO_DEVICE);
    opal_accelerator_event_t *event = new_event(NO_DEVICE);
    start_copy(&chain.middle, &chain.first, stream);
    start_copy(&chain.last, &chain.middle, stream);
    CHECK_CALL(record_event, NO_DEVICE, event, stream);
    CHECK_PATTERN(&chain.last, 3);
    CHECK_EQUAL(CALL(query_event, NO_DEVICE, event), OPAL_ERR_RESOURCE_BUSY);
    await_event(event);
    check_and_free_chain(&chain);
    release(event);
    release(stream);
}

CALLER_CASE(unrecorded_event_and_unused_stream_are_complete)
{
    opal_accelerator_stream_t *stream = new_stream(NO_DEVICE);
    opal_accelerator_event_t *event = new_event(NO_DEVICE);
    CHECK_CALL(query_event, NO_DEVICE, event);
    await_stream(stream);
    release(event);
    release(stream);
}

CALLER_CASE(released_streams_and_events_leave_nothing_behind)
{
    const test_buffer_t buffer = test_buffer(TEST_DEVICE, SIZE),
                        host = test_buffer(TEST_PINNED, SIZE);
    unsigned long long settled = 0;
    for (int round = 0; round < 20; round++) {
        opal_accelerator_stream_t *stream = new_stream(NO_DEVICE);
        start_copy(&buffer, &host, stream);
        await_stream(stream);
        release(stream);
        const unsigned long long live = test_live("streams") + test_live("events");
        CHECK(0 == round || live == settled);
        settled = live;
    }
    test_buffer_free(&buffer);
    test_buffer_free(&host);
}

static unsigned long long pointer_attribute(CUpointer_attribute which, const void *pointer)
{
    unsigned long long value = 0;
    void *result = &value;
    CHECK_CUDA(cuPointerGetAttributes(1, &which, &result, test_address(pointer)));
    return value;
}

static void check_is_usable_memory_of(int gpu, void *memory)
{
    const test_buffer_t buffer = {
        .data = memory, .size = SIZE, .kind = TEST_DEVICE, .context = test_current_context()};
    CHECK_EQUAL(pointer_attribute(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, memory), CU_MEMORYTYPE_DEVICE);
    CHECK_EQUAL(pointer_attribute(CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, memory), gpu);
    test_fill(&buffer, 1);
    CHECK_PATTERN(&buffer, 1);
}

static void try_allocation(int device, int expected_gpu)
{
    const unsigned long long before = test_live("device_bytes");
    void *memory;
    CHECK_CALL(mem_alloc, device, &memory, SIZE);
    check_is_usable_memory_of(expected_gpu, memory);
    CHECK_CALL(mem_release, NO_DEVICE, memory);
    CHECK_EQUAL(test_live("device_bytes"), before);
}

CALLER_CASE(allocation_is_on_the_named_gpu)
{
    try_allocation(own_gpu(), own_gpu());
}

static void allocation_that_names_no_gpu_is_on_the_current_one(void)
{
    const int own = own_gpu();
    test_use_gpu(own + 1);
    try_allocation(NO_DEVICE, (own + 1) % test_gpu_count());
    test_use_gpu(own);
    try_allocation(NO_DEVICE, own);
}

CALLER_CASE(releasing_null_does_nothing)
{
    CHECK_CALL(mem_release, NO_DEVICE, NULL);
}

static void allocation_beyond_the_gpu_is_an_error_that_does_not_last(void)
{
    void *memory;
    test_allow_driver_failures();
    CHECK(OPAL_SUCCESS != CALL(mem_alloc, NO_DEVICE, &memory, (size_t) 1 << 50));
    try_allocation(NO_DEVICE, own_gpu());
}

CALLER_CASE(registered_memory_is_pinned_host_memory_until_unregistered)
{
    const test_buffer_t host = test_buffer(TEST_HOST, MIB);
    int device;
    uint64_t flags;
    CHECK_CALL(host_register, own_gpu(), host.data, host.size);
    CHECK_EQUAL(pointer_attribute(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, host.data + MIB - 1),
                CU_MEMORYTYPE_HOST);
    CHECK_EQUAL(CALL(check_addr, host.data, &device, &flags), 0);
    CHECK_CALL(host_unregister, NO_DEVICE, host.data);
    CHECK_EQUAL(pointer_attribute(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, host.data), 0);
    test_buffer_free(&host);
}

#if SERIES_6
CALLER_CASE(stream_waits_for_the_event_of_another)
{
    const chain_t chain = new_chain();
    opal_accelerator_stream_t *early = new_stream(NO_DEVICE), *late = new_stream(NO_DEVICE);
    opal_accelerator_event_t *event = new_event(NO_DEVICE);
    start_copy(&chain.middle, &chain.first, early);
    CHECK_CALL(record_event, NO_DEVICE, event, early);
    CHECK_CALL(wait_event, NO_DEVICE, event, late);
    start_copy(&chain.last, &chain.middle, late);
    CHECK_CALL(sync_stream, late);
    check_and_free_chain(&chain);
    release(event);
    release(early);
    release(late);
}

/* The job runs this with the order switched off too, where the memcpy stream would not do. */
static void default_stream_is_cudas_own(void)
{
    for (int waiter = 0; waiter < 4; waiter++) {
        const chain_t chain = new_chain();
        test_describe("way %d of waiting", waiter);
        test_copy_later(&chain.middle, &chain.first, CU_STREAM_LEGACY);
        if (0 == waiter) {
            start_copy(&chain.last, &chain.middle, MCA_ACCELERATOR_STREAM_DEFAULT);
            CHECK_CUDA(cuStreamSynchronize(CU_STREAM_LEGACY));
        } else {
            test_copy_later(&chain.last, &chain.middle, CU_STREAM_LEGACY);
        }
        if (1 == waiter) {
            CHECK_CALL(sync_stream, MCA_ACCELERATOR_STREAM_DEFAULT);
        } else if (waiter > 1) {
            /* rcache/gpusm names it by NULL. */
            await_stream(2 == waiter ? MCA_ACCELERATOR_STREAM_DEFAULT : NULL);
        }
        check_and_free_chain(&chain);
    }
}

static void try_stream_ordered_allocation(opal_accelerator_stream_t *stream)
{
    const chain_t chain = new_chain();
    test_buffer_t passing = chain.middle;
    CHECK_CALL(mem_alloc_stream, own_gpu(), (void **) &passing.data, SIZE, stream);
    start_copy(&passing, &chain.first, stream);
    start_copy(&chain.last, &passing, stream);
    CHECK_CALL(mem_release_stream, own_gpu(), passing.data, stream);
    CHECK_CALL(mem_release_stream, own_gpu(), NULL, stream);
    CHECK_CALL(sync_stream, stream);
    check_and_free_chain(&chain);
}

CALLER_CASE(stream_ordered_allocation_lasts_until_its_release_is_reached)
{
    opal_accelerator_stream_t *stream = new_stream(NO_DEVICE);
    try_stream_ordered_allocation(stream);
    release(stream);
}

static void stream_ordered_allocation_works_on_the_default_stream(void)
{
    try_stream_ordered_allocation(MCA_ACCELERATOR_STREAM_DEFAULT);
}
#endif

int main(int argc, char **argv)
{
    static const test_case_t cases[] = {
        TEST_CASE(stream_keeps_order_and_its_event_can_be_recorded_again),
        TEST_CASE(one_stream_and_event_serve_each_gpu_in_turn),
        TEST_CASE(asynchronous_copy_returns_early_and_its_event_is_busy),
        TEST_CASE(unrecorded_event_and_unused_stream_are_complete),
        TEST_CASE(released_streams_and_events_leave_nothing_behind),
        TEST_CASE(allocation_is_on_the_named_gpu),
        TEST_CASE(allocation_that_names_no_gpu_is_on_the_current_one),
        TEST_CASE(releasing_null_does_nothing),
        TEST_CASE(allocation_beyond_the_gpu_is_an_error_that_does_not_last),
        TEST_CASE(registered_memory_is_pinned_host_memory_until_unregistered),
#if SERIES_6
        TEST_CASE(stream_waits_for_the_event_of_another),
        TEST_CASE(default_stream_is_cudas_own),
        TEST_CASE(stream_ordered_allocation_lasts_until_its_release_is_reached),
        TEST_CASE(stream_ordered_allocation_works_on_the_default_stream),
#endif
        {0},
    };
    return test_main(argc, argv, cases, MPI_THREAD_SINGLE);
}
