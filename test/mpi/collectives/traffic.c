/* The messages that collectives send, and the records that they look up. */
#include <string.h>

#include "test/mpi/collectives/numbers.h"
#include "test/mpi/collectives/spy.h"
#include "test/mpi/collectives/trial.h"

#define BALLOT_BYTES 32

static int doublings(int number)
{
    return number <= 1 ? 0 : 32 - __builtin_clz(number - 1);
}

static size_t large_bytes(void)
{
    return 4 * (size_t) test_setting("OMPI_MCA_coll_gpu_direct_reduce_min", 256 * KIB);
}

/* The second time, when coll/han has made its communicators. */
static sent_t sent_on(MPI_Comm comm, trial_t *trial)
{
    call_t call = trial->call;
    const void *send = trial->sends      ? trial->send.data[TESTED]
                       : trial->in_place ? MPI_IN_PLACE
                                         : NULL;
    void *receive = trial->receives   ? trial->receive.data[TESTED]
                    : trial->in_place ? MPI_IN_PLACE
                                      : NULL;
    call.comm = comm;
    CHECK_MPI(call_run(&call, send, receive));
    spy_begin();
    CHECK_MPI(call_run(&call, send, receive));
    return spy_end();
}

/* Returns how many collectives voted. Beyond that, they sent just what Open MPI alone sends. */
static int count_votes(const team_t *team, MPI_Comm comm, size_t bytes)
{
    int votes = 0;
    for (int i = 0; i < FORMS * FIRST_NEIGHBOR; i++) {
        const choices_t choices = {.collective = i / FORMS,
                                   .bytes = bytes,
                                   .send_memory = TEST_HOST,
                                   .receive_memory = TEST_HOST};
        trial_t *trial = trial_create(team, choices);
        trial->call.form = i % FORMS;
        test_describe("%s %s", form_names[i % FORMS], signatures[i / FORMS].name);
        const sent_t ours = sent_on(comm, trial), stock = sent_on(team->stock, trial);
        const size_t extra = ours.messages - stock.messages;
        CHECK(0 == extra || (size_t) doublings(test_ranks) == extra);
        CHECK_AT_MOST(ours.bytes - stock.bytes, extra * BALLOT_BYTES);
        votes += 0 != extra;
        trial_free(trial);
    }
    return votes;
}

static void host_collectives_add_one_vote_and_only_if_large(void)
{
    team_t team = team_for(ALLREDUCE);
    CHECK_EQUAL(count_votes(&team, team.comm, 64), 0);
    CHECK_BETWEEN(count_votes(&team, team.comm, large_bytes()), FORMS * REDUCTIONS,
                  FORMS * (REDUCTIONS + 3));
    team_free(&team);
}

static MPI_Comm asserting(MPI_Comm parent, const char *kinds)
{
    MPI_Info info;
    MPI_Comm comm;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_assert_memory_alloc_kinds", kinds);
    MPI_Comm_dup_with_info(parent, info, &comm);
    MPI_Info_free(&info);
    return comm;
}

/* The one vote that says so falls in a call that only warms up. */
static void asserting_host_memory_ends_the_votes(void)
{
    static const char *const values[] = {"system", "mpi,system"};
    team_t team = team_for(ALLREDUCE);
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        MPI_Comm comm = asserting(team.comm, values[i]);
        CHECK_EQUAL(count_votes(&team, comm, 64), 0);
        CHECK_EQUAL(count_votes(&team, comm, large_bytes()), 0);
        MPI_Comm_free(&comm);
    }
    team_free(&team);
}

static void asserting_is_for_each_rank_alone(void)
{
    enum {
        CALLS = 4
    };
    const size_t bytes = large_bytes();
    test_buffer_t data = test_buffer(0 == test_rank ? TEST_HOST : TEST_DEVICE, CALLS * bytes);
    watch_for_hang();
    for (int blocking = 0; blocking < CALLS; blocking++) {
        MPI_Comm comm = asserting(MPI_COMM_WORLD, 0 == test_rank ? "system" : "cuda:device");
        MPI_Request requests[CALLS];
        numbers_load(&data, blocking);
        for (int i = 0; i < CALLS; i++) {
            call_t call = {
                ALLREDUCE, i == blocking ? BLOCKING : NONBLOCKING, .comm = comm, .op = MPI_SUM,
                .receive = {.count = (int) (bytes / sizeof(double)), .type = MPI_DOUBLE}};
            requests[i] = MPI_REQUEST_NULL;
            CHECK_MPI(call_issue(&call, MPI_IN_PLACE, data.data + i * bytes, &requests[i]));
        }
        CHECK_MPI(MPI_Waitall(CALLS, requests, MPI_STATUSES_IGNORE));
        numbers_check_sum(&data, blocking);
        MPI_Comm_free(&comm);
    }
    test_buffer_free(&data);
}

/* Returns how many messages a blocking allreduce sends beyond Open MPI's own. */
static size_t ballots_in_a_host_allreduce(const team_t *team, MPI_Comm comm)
{
    const choices_t choices = {ALLREDUCE, BLOCKING, .bytes = large_bytes(),
                               .send_memory = TEST_HOST, .receive_memory = TEST_HOST};
    trial_t *trial = trial_create(team, choices);
    const size_t ballots = sent_on(comm, trial).messages - sent_on(team->stock, trial).messages;
    trial_free(trial);
    return ballots;
}

/* Rank `on_device` alone has a device buffer. Returns whether it reduced on its GPU. */
static bool reduce_mixed(MPI_Comm comm, int on_device, form_t form)
{
    test_buffer_t data =
        test_buffer(on_device == test_rank ? TEST_DEVICE : TEST_HOST, large_bytes());
    call_t call = {ALLREDUCE, form, .comm = comm, .op = MPI_SUM,
                   .receive = {.count = numbers_in(&data), .type = MPI_DOUBLE}};
    const unsigned long long before = test_counter("bytes_reduced_direct");
    numbers_load(&data, on_device);
    CHECK_MPI(call_run(&call, MPI_IN_PLACE, data.data));
    numbers_check_sum(&data, on_device);
    test_buffer_free(&data);
    return test_sum(test_counter("bytes_reduced_direct") - before) > 0;
}

static void later_votes_send_nothing_if_all_ranks_can_meet(void)
{
    enum {
        CALLS = 30
    };
    const bool all_can_meet = 0 == test_sum(!test_setting("OMPI_MCA_coll_gpu_meetings", 1));
    team_t team = team_for(ALLREDUCE);
    MPI_Comm comm;
    MPI_Comm_dup(team.comm, &comm);
    watch_for_hang();
    CHECK_EQUAL(ballots_in_a_host_allreduce(&team, comm), doublings(test_ranks));
    for (int i = 0; i < CALLS; i++) {
        CHECK(reduce_mixed(comm, i % test_ranks, i % FORMS));
    }
    CHECK_EQUAL(ballots_in_a_host_allreduce(&team, comm), all_can_meet ? 0 : doublings(test_ranks));

    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_assert_memory_alloc_kinds", 0 == test_rank ? "system" : "cuda:device");
    MPI_Comm_set_info(comm, info);
    MPI_Info_free(&info);
    for (form_t form = 0; form < FORMS; form++) {
        CHECK(!reduce_mixed(comm, 1, form));
    }
    MPI_Comm_free(&comm);
    team_free(&team);
}

/* For a job that sees no GPU, so it starts MPI by itself. */
static void without_a_gpu_nothing_is_added(void)
{
    const int count = (int) (large_bytes() / sizeof(double));
    double *data = test_malloc(large_bytes());
    MPI_Init(NULL, NULL);
    team_t team = team_for(ALLREDUCE);
    sent_t sent[2];
    for (int i = 0; i < 4; i++) {
        spy_begin();
        MPI_Allreduce(MPI_IN_PLACE, data, count, MPI_DOUBLE, MPI_SUM,
                      i % 2 ? team.stock : team.comm);
        sent[i % 2] = spy_end();
    }
    CHECK(sent[0].messages > 0);
    CHECK_EQUAL(sent[0].messages, sent[1].messages);
    team_free(&team);
    MPI_Finalize();
    free(data);
}

static void an_alltoall_leaves_large_blocks_whole(void)
{
    team_t team = team_for(ALLTOALL);
    for (int i = 0; i < FORMS * 3; i++) {
        const choices_t choices = {.collective = ALLTOALL, .bytes = 8 * KIB << 4 * (i / FORMS)};
        trial_t *trial = trial_create(&team, choices);
        trial->call.form = i % FORMS;
        const sent_t sent = sent_on(team.comm, trial);
        CHECK_EQUAL(sent.longest, choices.bytes);
        CHECK_BETWEEN(sent.bytes, (test_ranks - 1) * choices.bytes, test_ranks * choices.bytes);
        CHECK_AT_MOST(sent.messages, test_ranks);
        trial_free(trial);
    }
    team_free(&team);
}

static unsigned long long copies_and_kernels(void)
{
    return test_driver_calls_to("cuMemcpy") + test_driver_calls_to("cuLaunchKernel");
}

/* For two nodes. The third time, the root's buffer has gaps. */
static void a_broadcast_crosses_the_network_once_in_few_copies(void)
{
    test_need_emulator();
    const size_t bytes = 64 * MIB;
    const int root = 1, rows = 4096, columns = (int) (bytes / rows);
    test_buffer_t data = test_buffer(TEST_DEVICE, bytes + rows);
    const test_buffer_t dense = test_slice(&data, 0, bytes);
    MPI_Datatype spaced;
    MPI_Type_vector(rows, columns, columns + 1, MPI_BYTE, &spaced);
    MPI_Type_commit(&spaced);
    for (form_t form = 0; form < FORMS; form++) {
        const bool has_gaps = PERSISTENT == form && root == test_rank;
        call_t call = {
            BCAST, form, .comm = MPI_COMM_WORLD, .root = root,
            .receive = {.count = has_gaps ? 1 : (int) bytes, .type = has_gaps ? spaced : MPI_BYTE}};
        test_fill(&dense, test_rank);
        const unsigned long long copies = copies_and_kernels(), staged = test_host_bytes();
        CHECK_MPI(call_run(&call, NULL, data.data));
        const unsigned long long made = copies_and_kernels() - copies;
        CHECK_EQUAL(test_sum(test_host_bytes() - staged), 2 * bytes);
        test_note("%s: %llu copies and kernels", form_names[form], made);
        CHECK_AT_MOST(made, 128);
        const test_buffer_t checked =
            test_slice(&data, 0, PERSISTENT == form ? (size_t) columns : bytes);
        CHECK_PATTERN(&checked, root);
    }
    MPI_Type_free(&spaced);
    test_buffer_free(&data);
}

/* For two nodes. */
static void an_allgather_crosses_the_network_once(void)
{
    test_need_emulator();
    team_t team = team_for(ALLGATHER);
    for (int i = 0; i < 2 * FORMS; i++) {
        const choices_t choices = {ALLGATHER + i / FORMS, i % FORMS, .bytes = MIB};
        trial_t *trial = trial_create(&team, choices);
        trial_prepare(trial);
        const unsigned long long staged = test_host_bytes();
        CHECK_MPI(trial_run(trial));
        CHECK_EQUAL(test_sum(test_host_bytes() - staged), 2 * MIB * test_ranks);
        trial_check(trial);
        trial_free(trial);
    }
    team_free(&team);
}

/* For four nodes, in a job of its own. A vote has two partners a round, and so has a lane. */
static void a_rank_looks_up_only_its_node_and_its_partners(void)
{
    test_buffer_t data = test_buffer(TEST_DEVICE, large_bytes());
    numbers_load(&data, 0);
    CHECK_MPI(MPI_Allreduce(MPI_IN_PLACE, data.data, numbers_in(&data), MPI_DOUBLE, MPI_SUM,
                            MPI_COMM_WORLD));
    numbers_check_sum(&data, 0);
    test_note("%d of %d records", spy_records(), test_ranks - 1);
    CHECK_BETWEEN(spy_records(), 1, test_ranks - 4);
    test_buffer_free(&data);
}

int main(int argc, char **argv)
{
    static const test_case_t bare[] = {TEST_CASE(without_a_gpu_nothing_is_added), {0}};
    static const test_case_t cases[] = {
        TEST_CASE(a_rank_looks_up_only_its_node_and_its_partners),
        TEST_CASE(host_collectives_add_one_vote_and_only_if_large),
        TEST_CASE(asserting_host_memory_ends_the_votes),
        TEST_CASE(asserting_is_for_each_rank_alone),
        TEST_CASE(later_votes_send_nothing_if_all_ranks_can_meet),
        TEST_CASE(an_alltoall_leaves_large_blocks_whole),
        TEST_CASE(a_broadcast_crosses_the_network_once_in_few_copies),
        TEST_CASE(an_allgather_crosses_the_network_once),
        {0},
    };
    return argc > 1 && 0 == strcmp(argv[1], bare[0].name)
               ? test_main_bare(argc, argv, bare)
               : test_main(argc, argv, cases, MPI_THREAD_SINGLE);
}
