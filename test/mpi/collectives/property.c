/* Seeded property tests: any collective on any memory gives what it gives on host buffers. */
#include "test/mpi/collectives/flight.h"

#define CALLS_PER_TEAM 8

/* Twice the size at which the path changes, so that small limits give small, quick trials. */
static size_t most_bytes(void)
{
    return setting("TEST_MOST_BYTES", 600 * KIB);
}

static void try_collectives(int number)
{
    test_random_t random = test_random(number);
    team_t team = team_draw(MPI_COMM_WORLD, &random);
    for (int i = 0; i < CALLS_PER_TEAM && MPI_COMM_NULL != team.comm; i++) {
        choices_t choices = trial_draw(&team, &random, most_bytes());
        choices.number = number;
        trial_try(&team, choices);
    }
    team_free(&team);
}

static void random_collectives_match_host_buffers(void)
{
    run_trials(40, try_collectives);
}

static void try_flight(int number)
{
    if (0 == number % 5) {
        flight_try(MPI_COMM_WORLD, number, most_bytes());
    }
}

static void random_collectives_in_flight_together_match_host_buffers(void)
{
    run_trials(40, try_flight);
}

static void try_reduce_local(int number)
{
    test_random_t random = test_random((uint64_t) number * MAX_RANKS + test_rank);
    operation_t operation = below(&random, OPERATIONS);
    const element_t *element = draw_element(&random, operation);
    size_t bytes = test_random_size(&random, most_bytes());
    bool derived = operation >= USER_COMMUTATIVE && one_in(&random, 2);
    MPI_Datatype type = element->type;
    if (derived) {
        type = random_type(
            (recipe_t){.signature = random.state, .layout = number, .bytes = (int) bytes / 3});
    }
    int count = (int) bytes / type_size(type);

    twin_t twins[2];
    for (int i = 0; i < 2; i++) {
        test_memory_t memory = draw_memory(&random);
        twins[i] = twin_shifted(memory, type, count, 2 * element->width * below(&random, 2));
        values_make(twins[i].data[REFERENCE], count, element, operation, &random);
        twin_upload(&twins[i]);
    }
    const twin_t *in = &twins[0], *inout = &twins[1];
    test_describe("trial %d: %s, %d of %s, from %s to %s", number, operation_name(operation), count,
                  derived ? "a derived type" : element->name, test_memory_name(in->whole.kind),
                  test_memory_name(inout->whole.kind));

    MPI_Op op = operation_open(operation);
    MPI_Reduce_local(in->data[REFERENCE], inout->data[REFERENCE], count, type, op);
    MPI_Reduce_local(in->data[TESTED], inout->data[TESTED], count, type, op);
    if (operation < USER_COMMUTATIVE) {
        values_accept_padding(inout, count, element);
    }
    CHECK_TWIN(inout);
    CHECK_TWIN(in);

    operation_close(operation, &op);
    twin_free(in);
    twin_free(inout);
    if (derived) {
        MPI_Type_free(&type);
    }
}

static void random_local_reductions_match_host_buffers(void)
{
    run_trials(40, try_reduce_local);
}

int main(int argc, char **argv)
{
    static const test_case_t cases[] = {
        TEST_CASE(random_collectives_match_host_buffers),
        TEST_CASE(random_collectives_in_flight_together_match_host_buffers),
        TEST_CASE(random_local_reductions_match_host_buffers),
        {0},
    };
    return test_main(argc, argv, cases, MPI_THREAD_SINGLE);
}
