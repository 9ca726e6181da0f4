#include "ompi_config.h"

#include "ompi/gpu/task.h"

#include <pthread.h>
#include <stdatomic.h>

#include "opal/runtime/opal_progress.h"

static gpu_task_t *_Atomic started; /* the newest first */
static atomic_bool has_work, registered;

static pthread_mutex_t poll_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static gpu_task_t *running; /* the oldest first */
static bool polling;

static void append_started(void)
{
    gpu_task_t *newest = atomic_exchange(&started, NULL);
    if (NULL == newest) {
        return;
    }
    gpu_task_t **end = &running;
    while (NULL != *end) {
        end = &(*end)->next;
    }
    for (gpu_task_t *task = newest, *older; NULL != task; task = older) {
        older = task->next;
        task->next = *end;
        *end = task;
    }
}

static int advance_all(void)
{
    int finished = 0;
    has_work = false;
    append_started();
    for (gpu_task_t **link = &running; NULL != *link;) {
        gpu_task_t *task = *link, *next = task->next;
        if (task->advance(task)) {
            *link = next;
            finished++;
        } else {
            link = &task->next;
        }
    }
    if (NULL != running) {
        has_work = true;
    }
    return finished;
}

static int progress(void)
{
    if (!has_work || 0 != pthread_mutex_trylock(&poll_lock)) {
        return 0;
    }
    int finished = 0;
    if (!polling) { /* A task's calls into the pml may run progress again. */
        polling = true;
        finished = advance_all();
        polling = false;
    }
    pthread_mutex_unlock(&poll_lock);
    return finished;
}

void gpu_task_start(gpu_task_t *task)
{
    gpu_task_t *newest = started;
    do {
        task->next = newest;
    } while (!atomic_compare_exchange_weak(&started, &newest, task));
    has_work = true;
    if (!registered && !atomic_exchange(&registered, true)) {
        opal_progress_register(progress);
    }
}

void gpu_tasks_pause(void)
{
    pthread_mutex_lock(&poll_lock);
}

void gpu_tasks_resume(void)
{
    pthread_mutex_unlock(&poll_lock);
}

void gpu_tasks_stop(void)
{
    progress();
    if (atomic_exchange(&registered, false)) {
        opal_progress_unregister(progress);
    }
    started = running = NULL;
}
