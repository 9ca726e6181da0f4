/* Threads run random collectives at once, each on communicators of its own. */
#include <pthread.h>

#include "test/mpi/collectives/trial.h"

#define THREADS 3

typedef struct {
    pthread_t thread;
    team_t team;
    test_random_t random;
} worker_t;

static void *work(void *argument)
{
    worker_t *worker = argument;
    test_use_gpu(test_rank);
    for (int number = 0; number < setting("TEST_TRIALS", 40); number++) {
        choices_t choices =
            trial_draw(&worker->team, &worker->random, setting("TEST_MOST_BYTES", 600 * KIB));
        choices.number = number;
        trial_try(&worker->team, choices);
    }
    return NULL;
}

static void threads_run_collectives_at_once(void)
{
    worker_t workers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        workers[i] = (worker_t){.team = team_create(MPI_COMM_WORLD, INTRA, test_ranks, i),
                                .random = test_random(i)};
    }
    for (int i = 0; i < THREADS; i++) {
        CHECK_EQUAL(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) {
        CHECK_EQUAL(pthread_join(workers[i].thread, NULL), 0);
    }
    for (int i = 0; i < THREADS; i++) {
        team_free(&workers[i].team);
    }
}

int main(int argc, char **argv)
{
    static const test_case_t cases[] = {TEST_CASE(threads_run_collectives_at_once), {0}};
    return test_main(argc, argv, cases, MPI_THREAD_MULTIPLE);
}
