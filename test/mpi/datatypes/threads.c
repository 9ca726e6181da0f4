/* Threads without a context share types, a window and the io hook. */
#include "test/mpi/datatypes/shapes.h"
#include "test/mpi/datatypes/window.h"

#include <limits.h>
#include <pthread.h>
#include <stdio.h>

enum {
    THREADS = 3,
    ROUNDS = 20,
    DOUBLES = 1200
};

typedef struct {
    int number;
    twin_t out, in;
} worker_t;

static pthread_barrier_t barrier;
static MPI_Datatype shared_type, round_type;
static window_t window;

static void run_workers(void *(*work)(void *) )
{
    pthread_t threads[THREADS];
    worker_t workers[THREADS];
    shared_type = scattered(DOUBLES);
    pthread_barrier_init(&barrier, NULL, THREADS);
    watch_for_hang();
    for (int i = 0; i < THREADS; i++) {
        workers[i] = (worker_t){i, twin_for(TEST_DEVICE, shared_type, 1),
                                twin_for(TEST_DEVICE, shared_type, 1)};
    }
    for (int i = 0; i < THREADS; i++) {
        CHECK_EQUAL(pthread_create(&threads[i], NULL, work, &workers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
    }
    for (int i = 0; i < THREADS; i++) {
        twin_free(&workers[i].out);
        twin_free(&workers[i].in);
    }
    pthread_barrier_destroy(&barrier);
    MPI_Type_free(&shared_type);
}

static uint64_t key_of(int rank, const worker_t *worker, int round)
{
    return ((uint64_t) rank * THREADS + worker->number) * ROUNDS + round;
}

static void *exchange_with_a_new_type(void *argument)
{
    const worker_t *worker = argument;
    for (int round = 0; round < ROUNDS; round++) {
        twin_load(&worker->out, key_of(test_rank, worker, round));
        if (0 == worker->number) {
            MPI_Type_dup(shared_type, &round_type);
        }
        pthread_barrier_wait(&barrier);
        MPI_Sendrecv(worker->out.data[TESTED], 1, round_type, next_rank(), worker->number,
                     worker->in.data[TESTED], 1, round_type, previous_rank(), worker->number,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK_RECEIVED(&worker->in, key_of(previous_rank(), worker, round));
        pthread_barrier_wait(&barrier);
        if (0 == worker->number) {
            MPI_Type_free(&round_type);
        }
    }
    return NULL;
}

static void threads_race_to_use_a_type_first(void)
{
    run_workers(exchange_with_a_new_type);
}

static void *put_and_get(void *argument)
{
    const worker_t *worker = argument;
    const MPI_Aint slot =
        window.at_next[TESTED] + (MPI_Aint) worker->number * twin_bytes(&worker->out);
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Request request = MPI_REQUEST_NULL;
        twin_load(&worker->out, key_of(test_rank, worker, round));
        MPI_Put(TYPED(worker->out, TESTED), next_rank(), slot, DOUBLES, MPI_DOUBLE, window.win);
        MPI_Win_flush(next_rank(), window.win);
        if (round % 2) {
            MPI_Rget(TYPED(worker->in, TESTED), next_rank(), slot, DOUBLES, MPI_DOUBLE, window.win,
                     &request);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
        } else {
            MPI_Get(TYPED(worker->in, TESTED), next_rank(), slot, DOUBLES, MPI_DOUBLE, window.win);
            MPI_Win_flush_local_all(window.win);
        }
        CHECK_RECEIVED(&worker->in, key_of(test_rank, worker, round));
    }
    return NULL;
}

static void threads_flush_each_others_transfers(void)
{
    window = window_create(sizeof(double) * THREADS * DOUBLES);
    epoch_open(&window, BY_FLUSH_ALL);
    run_workers(put_and_get);
    epoch_close(&window, BY_FLUSH_ALL);
    window_free(&window);
}

static MPI_File file;

static void *write_and_read(void *argument)
{
    const worker_t *worker = argument;
    const MPI_Offset offset =
        (MPI_Offset) (test_rank * THREADS + worker->number) * twin_bytes(&worker->out);
    for (int round = 0; round < ROUNDS; round++) {
        twin_load(&worker->out, key_of(test_rank, worker, round));
        CHECK_MPI(MPI_File_write_at(file, offset, TYPED(worker->out, TESTED), MPI_STATUS_IGNORE));
        CHECK_MPI(MPI_File_read_at(file, offset, TYPED(worker->in, TESTED), MPI_STATUS_IGNORE));
        CHECK_RECEIVED(&worker->in, key_of(test_rank, worker, round));
    }
    return NULL;
}

static void threads_share_a_file(void)
{
    char name[PATH_MAX];
    (void) snprintf(name, sizeof(name), "%s/threads", getenv("TEST_DIRECTORY"));
    CHECK_MPI(
        MPI_File_open(MPI_COMM_WORLD, name, MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file));
    run_workers(write_and_read);
    CHECK_MPI(MPI_File_close(&file));
}

int main(int argc, char **argv)
{
    static const test_case_t cases[] = {TEST_CASE(threads_race_to_use_a_type_first),
                                        TEST_CASE(threads_flush_each_others_transfers),
                                        TEST_CASE(threads_share_a_file),
                                        {0}};
    return test_main(argc, argv, cases, MPI_THREAD_MULTIPLE);
}
