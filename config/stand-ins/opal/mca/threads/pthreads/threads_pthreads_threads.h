/* Stands in for a header that Open MPI does not install: how a thread gives up its core. */
#ifndef OMPI_CUDA_STAND_IN_THREADS_H
#define OMPI_CUDA_STAND_IN_THREADS_H

#include <pthread.h>
#include <sched.h>

static inline void opal_thread_yield(void)
{
    sched_yield();
}

#endif
