/* Copies and kernels on our own streams. api.h has the contracts. */
#ifndef OMPI_CUDA_JOB_H
#define OMPI_CUDA_JOB_H

#include "opal/mca/accelerator/cuda/api.h"

void cuda_job_begin(cuda_job_t *job, cuda_context_t *context, cuda_stream_role_t role);
void cuda_job_copy(cuda_job_t *job, void *to, const void *from, size_t size);
int cuda_job_wait(cuda_job_t *job);
int cuda_job_detach(cuda_job_t *job);
int cuda_job_submit(cuda_job_t *job);
int cuda_job_test(cuda_job_t *job);

/** Waits for the context's memcpy stream, and for the default stream's work that it follows. */
int cuda_job_drain(cuda_context_t *context);
int cuda_job_await_default_stream(cuda_context_t *context);

#endif
