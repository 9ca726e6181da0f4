/* Many random collectives in flight at once, on several communicators. */
#include "test/mpi/collectives/flight.h"

#define TEAMS 3
#define PER_TEAM 4
#define MOST (TEAMS * PER_TEAM)

typedef struct {
    team_t teams[TEAMS];
    trial_t *trials[MOST];
    int count;
    trial_t *blocking[TEAMS];
} flight_t;

static trial_t *draw_prepared(const team_t *team, test_random_t *random, size_t most, bool blocking,
                              int number)
{
    choices_t choices = trial_draw(team, random, most);
    choices.form = blocking ? BLOCKING : one_in(random, 3) ? PERSISTENT : NONBLOCKING;
    choices.number = number;
    trial_t *trial = trial_create(team, choices);
    trial_prepare(trial);
    return trial;
}

/* Only the non-blocking calls of one communicator must start in the same order on every rank. */
static int next_allowed(const flight_t *flight, const bool *started, int wanted)
{
    const trial_t *trial = flight->trials[wanted];
    for (int i = 0; i < wanted && NONBLOCKING == trial->choices.form; i++) {
        const trial_t *earlier = flight->trials[i];
        if (!started[i] && earlier->team == trial->team && NONBLOCKING == earlier->choices.form) {
            return i;
        }
    }
    return wanted;
}

static void start_all(flight_t *flight, test_random_t *own)
{
    bool started[MOST] = {false};
    for (int left = flight->count; left > 0;) {
        int wanted = below(own, flight->count), flag;
        if (started[wanted]) {
            continue;
        }
        wanted = next_allowed(flight, started, wanted);
        CHECK_MPI(trial_start(flight->trials[wanted]));
        started[wanted] = true;
        left--;
        /* So that on some ranks an earlier collective gets ahead before the next one starts. */
        for (int polls = one_in(own, 2) ? 0 : 20; polls > 0; polls--) {
            MPI_Request_get_status(flight->trials[wanted]->request, &flag, MPI_STATUS_IGNORE);
        }
    }
}

static void finish_all(flight_t *flight, test_random_t *own)
{
    int order[MOST];
    draw_order(own, order, flight->count);
    for (int i = 0; i < flight->count; i++) {
        trial_t *trial = flight->trials[order[i]];
        CHECK_MPI(MPI_Wait(&trial->request, MPI_STATUS_IGNORE));
        trial_check(trial);
        trial_free(trial);
    }
}

void flight_try(MPI_Comm parent, int number, size_t most_bytes)
{
    flight_t flight = {.count = 0};
    test_random_t shared = test_random(number), own = derive(shared.state, 0, test_rank);
    for (int t = 0; t < TEAMS; t++) {
        team_t *team = &flight.teams[t];
        *team = team_draw(parent, &shared);
        test_random_t random = {test_random_next(&shared)};
        if (MPI_COMM_NULL != team->comm) {
            for (int i = 0; i < PER_TEAM; i++) {
                flight.trials[flight.count++] =
                    draw_prepared(team, &random, most_bytes, false, number);
            }
            flight.blocking[t] = draw_prepared(team, &random, most_bytes, true, number);
        }
    }

    test_describe("trial %d, in flight", number);
    start_all(&flight, &own);
    for (int t = 0; t < TEAMS; t++) {
        if (flight.blocking[t]) {
            CHECK_MPI(trial_run(flight.blocking[t]));
            trial_check(flight.blocking[t]);
            trial_free(flight.blocking[t]);
        }
    }
    finish_all(&flight, &own);
    for (int t = 0; t < TEAMS; t++) {
        team_free(&flight.teams[t]);
    }
}
