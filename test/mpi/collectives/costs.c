/* What collectives cost, in driver calls, bytes through the host and memory held. */
#include <limits.h>

#include "test/mpi/collectives/numbers.h"
#include "test/mpi/collectives/trial.h"

/** Added up over the ranks. */
typedef struct {
    unsigned long long calls, launches, allocations, host_bytes, on_gpu, on_host, copied;
} cost_t;

static cost_t spent_so_far(void)
{
    return (cost_t){
        .calls = test_driver_calls(),
        .launches = test_driver_calls_to("cuLaunchKernel"),
        .allocations = test_driver_calls_to("cuMemAlloc") + test_driver_calls_to("cuMemHostAlloc") +
                       test_driver_calls_to("cuMemHostRegister"),
        .host_bytes = test_host_bytes(),
        .on_gpu = test_counter("bytes_reduced_direct"),
        .on_host = test_counter("bytes_reduced_staged"),
        .copied = test_counter("bytes_direct") + test_counter("bytes_scratch"),
    };
}

static cost_t spent_since(cost_t before)
{
    const cost_t now = spent_so_far();
    cost_t spent;
    spent.calls = test_sum(now.calls - before.calls);
    spent.launches = test_sum(now.launches - before.launches);
    spent.allocations = test_sum(now.allocations - before.allocations);
    spent.host_bytes = test_sum(now.host_bytes - before.host_bytes);
    spent.on_gpu = test_sum(now.on_gpu - before.on_gpu);
    spent.on_host = test_sum(now.on_host - before.on_host);
    spent.copied = test_sum(now.copied - before.copied);
    return spent;
}

/* Of the third call, when the pools and mappings are warm. */
static cost_t cost_of(choices_t choices)
{
    test_need_emulator();
    team_t team = team_for(choices.collective);
    trial_t *trial = trial_create(&team, choices);
    cost_t cost;
    for (int round = 0; round < 3; round++) {
        trial_prepare(trial);
        const cost_t before = spent_so_far();
        CHECK_MPI(trial_run(trial));
        cost = spent_since(before);
        trial_check(trial);
    }
    trial_free(trial);
    team_free(&team);
    return cost;
}

static void a_16_mib_allreduce_stays_on_the_gpu(void)
{
    for (form_t form = 0; form < FORMS; form++) {
        const cost_t cost =
            cost_of((choices_t){.collective = ALLREDUCE, .form = form, .bytes = 16 * MIB});
        test_note("%s: %llu driver calls", form_names[form], cost.calls);
        CHECK_EQUAL(cost.host_bytes, 0);
        /* It is 60 for two ranks, and more in a round that needs another IPC event. */
        CHECK_AT_MOST(cost.calls, 38 * test_ranks * (test_ranks - 1));
        CHECK_EQUAL(cost.allocations, 0);
        /* The inputs are read where they are: only results are copied, and none in one step. */
        CHECK_EQUAL(cost.copied,
                    BLOCKING == form && 2 == test_ranks ? 0 : 16 * MIB * (test_ranks - 1));
    }
}

static void large_reductions_run_on_the_gpu(void)
{
    for (int i = 0; i < 2 * FORMS * REDUCTIONS; i++) {
        const choices_t choices = {.collective = i / (2 * FORMS),
                                   .form = i % FORMS,
                                   .in_place = i / FORMS % 2,
                                   .bytes = 300 * KIB};
        const cost_t cost = cost_of(choices);
        const int blocks = signatures[choices.collective].send_each ? test_ranks : 1;
        CHECK_EQUAL(cost.host_bytes, 0);
        CHECK_EQUAL(cost.on_gpu, choices.bytes * blocks * test_ranks);
        CHECK_EQUAL(cost.on_host, 0);
    }
}

static void large_blocks_take_the_direct_path(void)
{
    for (int i = 2 * FORMS * REDUCTIONS; i < 2 * FORMS * COLLECTIVES; i++) {
        choices_t choices = {.collective = i / (2 * FORMS), .form = i % FORMS, .bytes = 300 * KIB};
        choices.in_place = i / FORMS % 2 && choices.collective < FIRST_NEIGHBOR;
        CHECK_EQUAL(cost_of(choices).host_bytes, 0);
    }
}

static void derived_types_cost_a_launch_or_two_for_each_block(void)
{
    const int pieces = 8192;
    MPI_Datatype column;
    MPI_Type_vector(pieces, 1, 2, MPI_DOUBLE, &column);
    MPI_Type_commit(&column);
    for (int i = 2 * FORMS * REDUCTIONS; i < 2 * FORMS * COLLECTIVES; i++) {
        choices_t choices = {.collective = i / (2 * FORMS),
                             .form = i % FORMS,
                             .type = column,
                             .bytes = pieces * sizeof(double)};
        choices.in_place = i / FORMS % 2 && choices.collective < FIRST_NEIGHBOR;
        const cost_t cost = cost_of(choices);
        CHECK_BETWEEN(cost.launches, 1, 2 * test_ranks * (test_ranks + 1));
        CHECK_AT_MOST(cost.calls, 18 * test_ranks * test_ranks);
    }
    MPI_Type_free(&column);
}

static void a_staged_reduction_crosses_to_the_host_once_each_way(void)
{
    const size_t sizes[] = {8, 100 * KIB, 3 * MIB};
    for (size_t i = 0; i < FORMS * COUNT_OF(sizes); i++) {
        const choices_t choices = {.collective = ALLREDUCE,
                                   .form = i % FORMS,
                                   .bytes = sizes[i / FORMS],
                                   .operation = USER_COMMUTATIVE};
        const cost_t cost = cost_of(choices);
        CHECK_EQUAL(cost.host_bytes, 2 * choices.bytes * test_ranks);
        CHECK_EQUAL(cost.on_host, choices.bytes * test_ranks);
        CHECK_EQUAL(cost.allocations, 0);
    }
}

/* For jobs whose kernels are missing or switched off. */
static void a_large_sum_is_staged(void)
{
    const cost_t cost = cost_of((choices_t){.collective = ALLREDUCE, .bytes = MIB});
    CHECK_EQUAL(cost.launches, 0);
    CHECK_EQUAL(cost.on_gpu, 0);
    CHECK_EQUAL(cost.on_host, MIB * test_ranks);
}

/* For jobs on two nodes: each node's sum goes out once, and the other's half of the result too. */
static void a_node_reduces_before_it_uses_the_network(void)
{
    const cost_t cost = cost_of((choices_t){.collective = ALLREDUCE, .bytes = 8 * MIB});
    CHECK_EQUAL(cost.on_gpu, 8 * MIB * test_ranks);
    CHECK_EQUAL(cost.host_bytes, 4 * 8 * MIB);
}

static void a_local_reduction_is_one_launch(void)
{
    test_need_emulator();
    test_buffer_t in = test_buffer_filled(TEST_DEVICE, MIB, 1),
                  inout = test_buffer_filled(TEST_DEVICE, MIB, 2);
    const cost_t before = spent_so_far();
    CHECK_MPI(MPI_Reduce_local(in.data, inout.data, MIB, MPI_BYTE, MPI_BXOR));
    const cost_t cost = spent_since(before);
    CHECK_EQUAL(cost.launches, test_ranks);
    CHECK_EQUAL(cost.host_bytes, 0);
    test_buffer_free(&in);
    test_buffer_free(&inout);
}

static void a_small_host_allreduce_never_calls_the_driver(void)
{
    test_need_emulator();
#ifdef __SANITIZE_ADDRESS__
    test_skip("the sanitizer's malloc does not use the heap");
#endif
    double on_stack = 1, *on_heap = test_malloc(sizeof(double));
    CHECK_MPI(MPI_Allreduce(&on_stack, on_heap, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD));
    for (form_t form = 0; form < FORMS; form++) {
        call_t call = {.collective = ALLREDUCE,
                       .form = form,
                       .comm = MPI_COMM_WORLD,
                       .op = MPI_SUM,
                       .receive = {.count = 1, .type = MPI_DOUBLE}};
        test_describe("%s", form_names[form]);
        const unsigned long long before = test_driver_calls();
        CHECK_MPI(call_run(&call, &on_stack, on_heap));
        CHECK_EQUAL(test_driver_calls() - before, 0);
        CHECK_EQUAL(*on_heap, test_ranks);
    }
    free(on_heap);
}

/* Blocks of this size get mappings of their own, about which only the driver knows. */
static void a_host_collective_asks_once_about_each_buffer(void)
{
    test_need_emulator();
    const size_t mapped = 64 * MIB;
    const int count = (int) (64 * KIB);
    char *send = calloc(1, mapped), *receive = calloc(1, mapped);
    CHECK(NULL != send && NULL != receive);
    const unsigned long long before = test_driver_calls();
    CHECK_MPI(MPI_Allgather(send, count, MPI_BYTE, receive, count, MPI_BYTE, MPI_COMM_WORLD));
    CHECK_EQUAL(test_driver_calls() - before, 2);

    /* Once it is over, the addresses may become a GPU's. */
    MPI_Sendrecv(send, 1, MPI_BYTE, 0, 0, receive, 1, MPI_BYTE, 0, 0, MPI_COMM_SELF,
                 MPI_STATUS_IGNORE);
    CHECK(test_driver_calls() - before >= 4);
    free(send);
    free(receive);
}

static unsigned long long gpu_resources(void)
{
    static const char *const kinds[] = {"device_bytes", "pinned_bytes", "streams",
                                        "events",       "modules",      "mappings"};
    unsigned long long total = 0;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        total += test_live(kinds[i]);
    }
    return total;
}

/* It comes before other cases have filled the pools. */
static void collectives_on_host_buffers_hold_no_gpu_resource(void)
{
    test_need_emulator();
    test_buffer_t from = test_buffer(TEST_HOST, MIB), to = test_buffer(TEST_HOST, MIB);
    numbers_load(&from, 0);
    const unsigned long long before = gpu_resources();
    for (form_t form = 0; form < FORMS; form++) {
        call_t call = {.collective = ALLREDUCE,
                       .form = form,
                       .comm = MPI_COMM_WORLD,
                       .op = MPI_SUM,
                       .receive = {.count = numbers_in(&to), .type = MPI_DOUBLE}};
        CHECK_MPI(call_run(&call, from.data, to.data));
        numbers_check_sum(&to, 0);
    }
    CHECK_EQUAL(gpu_resources(), before);
    test_buffer_free(&from);
    test_buffer_free(&to);
}

/* TEST_HUGE_MIB=4096 makes it 4 GiB. */
static void a_huge_allreduce_stays_within_the_pools(void)
{
    const size_t size = setting("TEST_HUGE_MIB", 32) * MIB;
    const test_memory_t kinds[] = {TEST_DEVICE, TEST_VMM};
    const unsigned long long temporary = test_counter("temporary_allocations");
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        test_buffer_t data = test_buffer(kinds[i], size);
        numbers_load(&data, 0);
        CHECK_MPI(MPI_Allreduce(MPI_IN_PLACE, data.data, numbers_in(&data), MPI_DOUBLE, MPI_SUM,
                                MPI_COMM_WORLD));
        numbers_check_sum(&data, 0);
        test_buffer_free(&data);
    }
    CHECK_EQUAL(test_counter("temporary_allocations"), temporary);
    CHECK_AT_MOST(test_counter("pinned_bytes"), test_parameter("accelerator_cuda_pinned_limit"));
    CHECK_AT_MOST(test_counter("scratch_bytes"), test_parameter("accelerator_cuda_scratch_limit"));
}

static void a_count_beyond_int_is_reduced(void)
{
#if OMPI_MAJOR_VERSION >= 6
    const size_t count = 2050 * MIB;
    /* Each rank fills one piece, the last ones, which lie furthest beyond INT_MAX. */
    test_buffer_t data = test_buffer(TEST_DEVICE, count);
    const test_buffer_t own = test_slice(&data, count - (test_rank + 1) * MIB, MIB);
    CHECK_CUDA(cuMemsetD8(test_address(data.data), 0, count));
    CHECK_CUDA(cuCtxSynchronize());
    test_fill(&own, test_rank);
    CHECK_MPI(MPI_Allreduce_c(MPI_IN_PLACE, data.data, count, MPI_BYTE, MPI_BOR, MPI_COMM_WORLD));
    for (int rank = 0; rank < test_ranks; rank++) {
        const test_buffer_t piece = test_slice(&data, count - (rank + 1) * MIB, MIB);
        CHECK_PATTERN(&piece, rank);
    }
    test_buffer_free(&data);
#else
    test_skip("this Open MPI has no large counts");
#endif
}

enum {
    COMMUNICATORS_IN_A_RUN = 1000
};

/* Open MPI's own persistent collectives leak, so only the large ones, which are ours, are here. */
static void use_communicators(void)
{
    const size_t size = test_parameter("coll_gpu_direct_reduce_min");
    const test_buffer_t from = test_buffer(TEST_DEVICE, size), to = test_buffer(TEST_DEVICE, size);
    numbers_load(&from, 0);
    for (int i = 0; i < COMMUNICATORS_IN_A_RUN; i++) {
        const bool large = i % 5 < FORMS;
        call_t call = {.collective = ALLREDUCE,
                       .form = i % 5 % FORMS,
                       .op = MPI_SUM,
                       .receive = {.count = large ? numbers_in(&to) : 1, .type = MPI_DOUBLE}};
        MPI_Comm_dup(MPI_COMM_WORLD, &call.comm);
        CHECK_MPI(call_run(&call, from.data, to.data));
        MPI_Comm_free(&call.comm);
    }
    numbers_check_sum(&to, 0);
    test_buffer_free(&from);
    test_buffer_free(&to);
}

static void ten_thousand_communicators_leak_nothing(void)
{
    use_communicators();
    const unsigned long long resources = gpu_resources();
    /* The smallest leak from each would be 32 bytes. An event more may have been needed once. */
    CHECK(test_heap_growth_per_run(10, use_communicators) <= 6LL * COMMUNICATORS_IN_A_RUN);
    CHECK_BETWEEN(gpu_resources(), resources, resources + 4);
}

int main(int argc, char **argv)
{
    static const test_case_t cases[] = {
        TEST_CASE(a_small_host_allreduce_never_calls_the_driver),
        TEST_CASE(a_host_collective_asks_once_about_each_buffer),
        TEST_CASE(collectives_on_host_buffers_hold_no_gpu_resource),
        TEST_CASE(a_16_mib_allreduce_stays_on_the_gpu),
        TEST_CASE(large_reductions_run_on_the_gpu),
        TEST_CASE(large_blocks_take_the_direct_path),
        TEST_CASE(derived_types_cost_a_launch_or_two_for_each_block),
        TEST_CASE(a_staged_reduction_crosses_to_the_host_once_each_way),
        TEST_CASE(a_local_reduction_is_one_launch),
        TEST_CASE(a_large_sum_is_staged),
        TEST_CASE(a_node_reduces_before_it_uses_the_network),
        TEST_CASE(a_huge_allreduce_stays_within_the_pools),
        TEST_CASE(a_count_beyond_int_is_reduced),
        TEST_CASE(ten_thousand_communicators_leak_nothing),
        {0},
    };
    return test_main(argc, argv, cases, MPI_THREAD_SINGLE);
}
