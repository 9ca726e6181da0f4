/* Runs one collective on buffers of any kind, and compares with Open MPI's own on host buffers. */
#include "test/mpi/collectives/trial.h"

#include "test/mpi/collectives/arguments.h"

static collective_t draw_collective(const team_t *team, test_random_t *random)
{
    if (team->shape >= CARTESIAN && !one_in(random, 4)) {
        return FIRST_NEIGHBOR + below(random, COLLECTIVES - FIRST_NEIGHBOR);
    }
    collective_t collective;
    do {
        collective = below(random, one_in(random, 3) ? REDUCTIONS : FIRST_NEIGHBOR);
    } while (INTER == team->shape && (SCAN == collective || EXSCAN == collective));
    return collective;
}

/* Independent draws would seldom leave every rank on the GPU, which the fast paths need. */
static void draw_memories(choices_t *choices, test_random_t *shared, int member)
{
    test_random_t own = derive(test_random_next(shared), 0, member);
    int mix = below(shared, 4);
    if (1 == mix) {
        choices->send_memory = below(&own, TEST_PINNED);
        choices->receive_memory = below(&own, TEST_PINNED);
    } else if (mix > 1) {
        choices->send_memory = draw_memory(&own);
        choices->receive_memory = draw_memory(&own);
    }
    choices->second_gpu = one_in(&own, 16);
}

choices_t trial_draw(const team_t *team, test_random_t *random, size_t most)
{
    choices_t choices = {.collective = draw_collective(team, random), .irregular = true};
    choices.seed = test_random_next(random);
    choices.form = below(random, FORMS);
    choices.wide = one_in(random, 3);
    choices.bytes =
        one_in(random, 3) ? test_random_below(random, most) : test_random_size(random, most);
    choices.in_place =
        one_in(random, 3) && INTER != team->shape && choices.collective < FIRST_NEIGHBOR;

    /* Open MPI takes derived types only with user operations. */
    choices.operation = USER_COMMUTATIVE + below(random, 2);
    if (choices.collective < REDUCTIONS && !one_in(random, 4)) {
        choices.operation = one_in(random, 4) ? SUM : below(random, USER_COMMUTATIVE);
    } else {
        choices.random_types = !one_in(random, 3);
    }
    choices.element = draw_element(random, choices.operation);
    draw_memories(&choices, random, team->member);
    return choices;
}

static void describe(const trial_t *trial)
{
    static const char *const shapes[] = {"intra", "inter", "cartesian", "graph"};
    const choices_t *choices = &trial->choices;
    test_describe("trial %d, round %d: %s %s%s%s, %s, about %zu bytes of %s, from %s to %s%s, "
                  "member %d of %d (%s), root %d",
                  choices->number, trial->round, form_names[choices->form],
                  signatures[choices->collective].name, choices->wide ? "_c" : "",
                  choices->in_place ? " in place" : "",
                  choices->collective < REDUCTIONS ? operation_name(choices->operation) : "moving",
                  choices->bytes, choices->element ? choices->element->name : "derived types",
                  test_memory_name(choices->send_memory), test_memory_name(choices->receive_memory),
                  choices->second_gpu ? " on another GPU" : "", trial->team->member,
                  trial->team->members, shapes[trial->team->shape], trial->call.root);
    watch_for_hang();
}

static void *argument(const trial_t *trial, bool significant, char *buffer)
{
    return significant ? buffer : trial->in_place ? MPI_IN_PLACE : NULL;
}

static int issue(trial_t *trial)
{
    return call_issue(&trial->call, argument(trial, trial->sends, trial->send.data[TESTED]),
                      argument(trial, trial->receives, trial->receive.data[TESTED]),
                      &trial->request);
}

static bool has_arithmetic(const trial_t *trial)
{
    return trial->choices.collective < REDUCTIONS && trial->choices.operation < USER_COMMUTATIVE;
}

static twin_t twin_over(test_memory_t kind, span_t span, int shift)
{
    twin_t twin =
        twin_shifted(kind, MPI_BYTE, (int) (span.high - span.low), shift + (int) (span.low & 63));
    twin.data[REFERENCE] -= span.low;
    twin.data[TESTED] -= span.low;
    return twin;
}

static void create_buffers(trial_t *trial, span_t send, span_t receive)
{
    const choices_t *choices = &trial->choices;
    test_random_t random = derive(choices->seed, -1, trial->team->member);
    int alignment = !choices->irregular ? 0 : has_arithmetic(trial) ? choices->element->width : 1;
    if (has_arithmetic(trial) && choices->element->family >= INTEGER_PAIR) {
        alignment *= 2;
    }

    CUcontext context = test_current_context();
    trial->send = twin_over(choices->send_memory, send, alignment * below(&random, 3));
    if (choices->second_gpu) {
        test_use_gpu(test_rank + 1);
    }
    trial->receive = twin_over(choices->receive_memory, receive, alignment * below(&random, 3));
    CHECK_CUDA(cuCtxSetCurrent(context));
}

trial_t *trial_create(const team_t *team, choices_t choices)
{
    span_t send, receive;
    trial_t *trial = test_malloc(sizeof(*trial));
    if (choices.random_types || choices.type) {
        choices.element = NULL;
    } else if (!choices.element) {
        choices.element = &elements[0];
    }
    *trial = (trial_t){.choices = choices, .team = team, .request = MPI_REQUEST_NULL};
    arguments_choose(trial, &send, &receive);
    describe(trial);
    create_buffers(trial, send, receive);
    if (PERSISTENT == choices.form) {
        CHECK_MPI(issue(trial));
    }
    return trial;
}

void trial_prepare(trial_t *trial)
{
    const choices_t *choices = &trial->choices;
    test_random_t random = derive(choices->seed, -2 - ++trial->round, trial->team->member);
    describe(trial);
    test_pattern(trial->send.image, trial->send.whole.size, test_random_next(&random));
    test_pattern(trial->receive.image, trial->receive.whole.size, test_random_next(&random));
    if (has_arithmetic(trial)) {
        values_make(trial->in_place ? trial->receive.data[REFERENCE] : trial->send.data[REFERENCE],
                    trial->input_count, choices->element, choices->operation, &random);
    }
    twin_upload(&trial->send);
    twin_upload(&trial->receive);

    call_t reference = trial->call;
    reference.form = choices->type ? NONBLOCKING : BLOCKING; /* libnbc takes any lower bound. */
    reference.comm = trial->team->stock;
    CHECK_MPI(call_run(&reference, argument(trial, trial->sends, trial->send.data[REFERENCE]),
                       argument(trial, trial->receives, trial->receive.data[REFERENCE])));
}

int trial_start(trial_t *trial)
{
    return PERSISTENT == trial->choices.form ? MPI_Start(&trial->request) : issue(trial);
}

int trial_run(trial_t *trial)
{
    int rc = trial_start(trial);
    return MPI_SUCCESS == rc ? MPI_Wait(&trial->request, MPI_STATUS_IGNORE) : rc;
}

void trial_check(trial_t *trial)
{
    describe(trial);
    if (has_arithmetic(trial)) {
        values_accept_padding(&trial->receive, trial->output_count, trial->choices.element);
    }
    if (trial->in_place && trial->input_count > trial->output_count) {
        test_buffer_t undefined = twin_slice(&trial->receive, trial->left_over);
        test_download(&undefined, trial->receive.data[REFERENCE] + trial->left_over.low);
    }
    CHECK_TWIN(&trial->receive);
    CHECK_TWIN(&trial->send);
    test_fill(&trial->send.whole, 0);
    test_fill(&trial->receive.whole, 0);
}

void trial_free_handles(trial_t *trial)
{
    while (trial->own_type_count > 0) {
        MPI_Type_free(&trial->own_types[--trial->own_type_count]);
    }
    operation_close(trial->choices.operation, &trial->call.op);
}

void trial_free(trial_t *trial)
{
    if (MPI_REQUEST_NULL != trial->request) {
        MPI_Request_free(&trial->request);
    }
    trial_free_handles(trial);
    twin_free(&trial->send);
    twin_free(&trial->receive);
    free(trial);
}

void trial_try(const team_t *team, choices_t choices)
{
    trial_t *trial = trial_create(team, choices);
    for (int round = 0; round < (PERSISTENT == choices.form ? 2 : 1); round++) {
        trial_prepare(trial);
        CHECK_MPI(trial_run(trial));
        trial_check(trial);
    }
    trial_free(trial);
}
