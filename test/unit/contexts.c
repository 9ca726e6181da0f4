/* The accelerator through the lives of contexts. Each case needs a process of its own. */
#include "test/unit/caller.h"

#include "opal/datatype/opal_convertor.h"

static void copy_there_and_back(opal_accelerator_stream_t *stream, opal_accelerator_event_t *event)
{
    for (size_t size = 8; size <= 512 * KIB; size *= 256) {
        const test_buffer_t device = test_buffer(TEST_DEVICE, size + 1);
        const test_buffer_t out = test_buffer_filled(TEST_HOST, size, 1),
                            in = test_buffer_filled(TEST_PINNED, size, 2);
        CHECK_CALL(mem_copy, NO_DEVICE, NO_DEVICE, device.data, out.data, size, ANY_DIRECTION);
        CHECK_CALL(mem_move, NO_DEVICE, NO_DEVICE, device.data + 1, device.data, size,
                   ANY_DIRECTION);
        CHECK_CALL(mem_copy_async, NO_DEVICE, NO_DEVICE, in.data, device.data + 1, size, stream,
                   ANY_DIRECTION);
        CHECK_CALL(record_event, NO_DEVICE, event, stream);
        await_event(event);
        CHECK_PATTERN(&in, 1);
        test_buffer_free(&device);
        test_buffer_free(&out);
        test_buffer_free(&in);
    }
}

/* Calls every entry that could be tempted to make a context. Some of them may refuse. */
static void call_without_a_context(void)
{
    const test_buffer_t from = test_buffer_filled(TEST_HOST, MIB, 1),
                        to = test_buffer(TEST_HOST, MIB);
    opal_accelerator_stream_t *stream = new_stream(NO_DEVICE);
    opal_accelerator_event_t *event = new_event(NO_DEVICE);
    int device;
    uint64_t flags;
    void *memory;
    CHECK_EQUAL(CALL(check_addr, from.data, &device, &flags), 0);
    CHECK_CALL(mem_copy, NO_DEVICE, NO_DEVICE, to.data, from.data, MIB, ANY_DIRECTION);
    CHECK_PATTERN(&to, 1);
    CHECK_CALL(query_event, NO_DEVICE, event);
    CHECK(OPAL_SUCCESS != CALL(get_device, &device) || NO_DEVICE == device);
    CHECK(OPAL_SUCCESS != CALL(mem_alloc, NO_DEVICE, &memory, KIB));
    CHECK(OPAL_SUCCESS != CALL(mem_alloc, 0, &memory, KIB));
    if (OPAL_SUCCESS == CALL(host_register, NO_DEVICE, to.data, MIB)) {
        CHECK_CALL(host_unregister, NO_DEVICE, to.data);
    }
    release(event);
    release(stream);
    test_buffer_free(&from);
    test_buffer_free(&to);
}

static void no_entry_initialises_the_driver(void)
{
    CUcontext context;
    MPI_Init(NULL, NULL);
    call_without_a_context();
    MPI_Finalize();
    CHECK_EQUAL(cuCtxGetCurrent(&context), CUDA_ERROR_NOT_INITIALIZED);
}

static void no_entry_creates_a_context(void)
{
    CHECK_CUDA(cuInit(0));
    MPI_Init(NULL, NULL);
    call_without_a_context();
    CHECK_EQUAL(test_active_gpus(), 0);
    CHECK_EQUAL(test_live("contexts"), 0);
    MPI_Finalize();
    CHECK_EQUAL(test_driver_failures(), 0);
}

static void objects_made_before_the_gpu_is_chosen_work_through_resets(void)
{
    MPI_Init(NULL, NULL);
    opal_accelerator_stream_t *stream = new_stream(NO_DEVICE);
    opal_accelerator_event_t *event = new_event(NO_DEVICE);
    const unsigned long long failures_before_init = test_driver_failures();
    for (int life = 0; life < 3; life++) {
        test_describe("life %d", life);
        test_use_gpu(0);
        copy_there_and_back(stream, event);
        CHECK_CUDA(cuDevicePrimaryCtxReset(0));
    }
    release(event);
    release(stream);
    MPI_Finalize();
    CHECK_EQUAL(test_active_gpus(), 0);
    CHECK_EQUAL(test_driver_failures(), failures_before_init);
}

static void programs_own_contexts_can_come_and_go(void)
{
    CHECK_CUDA(cuInit(0));
    MPI_Init(NULL, NULL);
    opal_accelerator_stream_t *stream = new_stream(NO_DEVICE);
    opal_accelerator_event_t *event = new_event(NO_DEVICE);
    for (int life = 0; life < (test_emulated() ? 100 : 3); life++) {
        test_describe("life %d", life);
        CUcontext context = test_create_context(life);
        copy_there_and_back(stream, event);
        CHECK_EQUAL(test_active_gpus(), 0);
        CHECK_CUDA(cuCtxDestroy(context));
    }
    release(event);
    release(stream);
    MPI_Finalize();
}

/* As when a patch release, or a configure option, has made a structure longer. */
static void when_a_layout_differs_the_plugins_stand_aside(void)
{
    int device;
    uint64_t flags;
    OBJ_CLASS(opal_convertor_t)->cls_sizeof += sizeof(void *);
    test_use_gpu(0);
    const test_buffer_t buffer = test_buffer(TEST_DEVICE, KIB);
    MPI_Init(NULL, NULL);
    CHECK_EQUAL(CALL(check_addr, buffer.data, &device, &flags), 0);
    MPI_Finalize();
    test_buffer_free(&buffer);
}

int main(int argc, char **argv)
{
    static const test_case_t cases[] = {
        TEST_CASE(no_entry_initialises_the_driver),
        TEST_CASE(no_entry_creates_a_context),
        TEST_CASE(objects_made_before_the_gpu_is_chosen_work_through_resets),
        TEST_CASE(programs_own_contexts_can_come_and_go),
        TEST_CASE(when_a_layout_differs_the_plugins_stand_aside),
        {0},
    };
    return test_main_bare(argc, argv, cases);
}
