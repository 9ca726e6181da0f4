/* Stands in for a header that Open MPI does not install: its thread keys are POSIX ones. */
#ifndef OMPI_CUDA_STAND_IN_TSD_H
#define OMPI_CUDA_STAND_IN_TSD_H

#include <pthread.h>

typedef pthread_key_t opal_tsd_key_t;

#define opal_tsd_get(key, value) (*(value) = pthread_getspecific(key))

#endif
