/* The accelerator's IPC handles, which the 6.0 series added. Two ranks, each opening the other's.
 */
#include "test/unit/caller.h"

#if SERIES_6
static void swap_with_peer(uint8_t *own, uint8_t *peers)
{
    MPI_Sendrecv(own, IPC_MAX_HANDLE_SIZE, MPI_BYTE, test_rank ^ 1, 0, peers, IPC_MAX_HANDLE_SIZE,
                 MPI_BYTE, test_rank ^ 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

/* Handles and opened events are the caller's storage, which Open MPI does not initialise. */
#define SPOIL(object) memset(&(object), 0xa5, sizeof(object))

static void ipc_is_enabled(void)
{
    CHECK(opal_accelerator.is_ipc_enabled());
}

CALLER_CASE(opened_memory_handle_maps_the_peers_whole_allocation)
{
    const test_buffer_t own = test_buffer_filled(TEST_DEVICE, 2 * MIB, (uint64_t) test_rank);
    const unsigned long long mappings = test_live("mappings");
    test_buffer_t mapped = own;
    opal_accelerator_ipc_handle_t exported, imported;
    uint8_t received[IPC_MAX_HANDLE_SIZE];
    SPOIL(exported);
    SPOIL(imported);

    /* rcache/gpusm passes an inner pointer, and sends the allocation's base apart. */
    CHECK_CALL(get_ipc_handle, own_gpu(), own.data + 1000, &exported);
    swap_with_peer(exported.handle, received);
    CHECK_CALL(import_ipc_handle, NO_DEVICE, received, &imported);
    CHECK_CALL(open_ipc_handle, own_gpu(), &imported, (void **) &mapped.data);
    CHECK_PATTERN(&mapped, (uint64_t) test_rank ^ 1);
    caller_enter();
    OBJ_DESTRUCT(&imported);
    OBJ_DESTRUCT(&exported);
    caller_leave(__FILE__, __LINE__, 0);
    CHECK_EQUAL(test_live("mappings"), mappings);

    MPI_Barrier(MPI_COMM_WORLD);
    test_buffer_free(&own);
}

static void handles_are_equal_only_for_the_same_allocation(void)
{
    opal_accelerator_ipc_handle_t handles[3];
    test_buffer_t buffer = test_buffer(TEST_DEVICE, 2 * MIB);
    CHECK_CALL(get_ipc_handle, NO_DEVICE, buffer.data, &handles[0]);
    CHECK_CALL(get_ipc_handle, NO_DEVICE, buffer.data, &handles[1]);
    test_buffer_free(&buffer);
    buffer = test_buffer(TEST_DEVICE, 2 * MIB);
    CHECK_CALL(get_ipc_handle, NO_DEVICE, buffer.data, &handles[2]);
    CHECK_EQUAL(CALL(compare_ipc_handles, handles[0].handle, handles[1].handle), 0);
    CHECK(0 != CALL(compare_ipc_handles, handles[0].handle, handles[2].handle));
    for (size_t i = 0; i < COUNT_OF(handles); i++) {
        OBJ_DESTRUCT(&handles[i]);
    }
    test_buffer_free(&buffer);
}

static void unexportable_memory_is_refused_without_a_failing_driver_call(void)
{
    for (test_memory_t kind = TEST_MANAGED; kind < TEST_MEMORY_KINDS; kind++) {
        const test_buffer_t buffer = test_buffer(kind, MIB);
        opal_accelerator_ipc_handle_t handle;
        test_describe("%s memory", test_memory_name(kind));
        CHECK(OPAL_SUCCESS != CALL(get_ipc_handle, NO_DEVICE, buffer.data, &handle));
        test_buffer_free(&buffer);
    }
}

static void opened_event_handle_orders_a_copy_after_the_peers_work(void)
{
    const test_buffer_t own = test_buffer_filled(TEST_DEVICE, 2 * MIB, 0);
    const test_buffer_t copy = test_buffer(TEST_PINNED, own.size);
    opal_accelerator_stream_t *stream = new_stream(NO_DEVICE);
    opal_accelerator_ipc_handle_t memory, peers_memory;
    opal_accelerator_ipc_event_handle_t exported, imported;
    opal_accelerator_event_t *event, peers_event;
    uint8_t received[IPC_MAX_HANDLE_SIZE];
    void *mapped;
    SPOIL(exported);
    SPOIL(imported);
    SPOIL(peers_event);

    CHECK_CALL(get_ipc_handle, NO_DEVICE, own.data, &memory);
    swap_with_peer(memory.handle, received);
    CHECK_CALL(import_ipc_handle, NO_DEVICE, received, &peers_memory);
    CHECK_CALL(open_ipc_handle, NO_DEVICE, &peers_memory, &mapped);

    /* As rcache/gpusm does: the handle is taken before the event is first recorded. */
    CHECK_CALL(create_event, NO_DEVICE, &event, true);
    CHECK_CALL(get_ipc_event_handle, event, &exported);
    const test_buffer_t late = test_fill_later(&own, 1 + (uint64_t) test_rank);
    CHECK_CALL(record_event, NO_DEVICE, event, MCA_ACCELERATOR_STREAM_DEFAULT);
    swap_with_peer(exported.handle, received);

    CHECK_CALL(import_ipc_event_handle, received, &imported);
    CHECK_CALL(open_ipc_event_handle, &imported, &peers_event);
    CHECK_CALL(wait_event, NO_DEVICE, &peers_event, stream);
    CHECK_CALL(mem_copy_async, NO_DEVICE, NO_DEVICE, copy.data, mapped, copy.size, stream,
               ANY_DIRECTION);
    CHECK_CALL(sync_stream, stream);
    CHECK_PATTERN(&copy, 1 + ((uint64_t) test_rank ^ 1));

    OBJ_DESTRUCT(&peers_event);
    OBJ_DESTRUCT(&imported);
    OBJ_DESTRUCT(&peers_memory);
    MPI_Barrier(MPI_COMM_WORLD);
    OBJ_DESTRUCT(&exported);
    OBJ_DESTRUCT(&memory);
    release(event);
    release(stream);
    test_finish_later(&late);
    test_buffer_free(&own);
    test_buffer_free(&copy);
}
#endif

int main(int argc, char **argv)
{
    static const test_case_t cases[] = {
#if SERIES_6
        TEST_CASE(ipc_is_enabled),
        TEST_CASE(opened_memory_handle_maps_the_peers_whole_allocation),
        TEST_CASE(handles_are_equal_only_for_the_same_allocation),
        TEST_CASE(unexportable_memory_is_refused_without_a_failing_driver_call),
        TEST_CASE(opened_event_handle_orders_a_copy_after_the_peers_work),
#endif
        {0},
    };
    return test_main(argc, argv, cases, MPI_THREAD_SINGLE);
}
