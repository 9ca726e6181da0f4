/* Work that Open MPI's progress engine polls. A program that never starts any pays nothing. */
#ifndef OMPI_CUDA_GPU_TASK_H
#define OMPI_CUDA_GPU_TASK_H

#include <stdbool.h>

typedef struct gpu_task gpu_task_t;

struct gpu_task {
    /**
     * Returns true when it is finished, and may have freed the task by then. Tasks are polled by
     * one thread at a time in the order of their start, so one must never wait for progress.
     */
    bool (*advance)(gpu_task_t *task);
    gpu_task_t *next;
};

/** May be called from another task. The task may finish on another thread before this returns. */
void gpu_task_start(gpu_task_t *task);

/** Keeps all tasks from being polled. A task may call these too. */
void gpu_tasks_pause(void);
void gpu_tasks_resume(void);

/** At finalize: forgets the tasks that are left. */
void gpu_tasks_stop(void);

#endif
