#include "ompi/p2p/watch.h"

#include <pthread.h>

#include "ompi/gpu/task.h"

/* A fault is rare and its report is not urgent. */
enum {
    POLLS_BETWEEN_CHECKS = 1024
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, p2p_watched_loan) loans;
static bool polling;

static void remove_loan(p2p_watched_loan_t *loan)
{
    if (loan->watched) {
        LIST_REMOVE(loan, neighbours);
    }
    loan->watched = false;
}

static bool has_failed(int rc)
{
    return OPAL_SUCCESS != rc && OPAL_ERR_RESOURCE_BUSY != rc;
}

static void check_loans(void)
{
    for (p2p_watched_loan_t *loan = LIST_FIRST(&loans), *next; NULL != loan; loan = next) {
        next = LIST_NEXT(loan, neighbours);
        int rc = cuda->loan_test(&loan->loan);
        if (has_failed(rc) && has_failed(cuda->loan_test(&loan->loan))) {
            cuda->fatal(
                "the GPU failed before it had produced a message that another rank waits for.");
        }
        if (OPAL_SUCCESS == rc) {
            remove_loan(loan);
        }
    }
}

static bool advance(gpu_task_t *task)
{
    (void) task;
    static unsigned polls;
    pthread_mutex_lock(&lock);
    if (0 == ++polls % POLLS_BETWEEN_CHECKS) {
        check_loans();
    }
    bool finished = LIST_EMPTY(&loans);
    polling = !finished;
    pthread_mutex_unlock(&lock);
    return finished;
}

void p2p_watch_start(p2p_watched_loan_t *loan)
{
    static gpu_task_t task = {.advance = advance};
    if (NULL == loan->loan.signal) {
        return;
    }
    pthread_mutex_lock(&lock);
    loan->watched = true;
    LIST_INSERT_HEAD(&loans, loan, neighbours);
    if (!polling) {
        polling = true;
        gpu_task_start(&task);
    }
    pthread_mutex_unlock(&lock);
}

void p2p_watch_stop(p2p_watched_loan_t *loan)
{
    if (NULL != loan->loan.signal) {
        pthread_mutex_lock(&lock);
        remove_loan(loan);
        pthread_mutex_unlock(&lock);
    }
}

void p2p_watch_finalize(void)
{
    LIST_INIT(&loans);
    polling = false;
}
