/* Which reductions have a kernel, and where it can run. */
#ifndef COLL_GPU_KERNEL_H
#define COLL_GPU_KERNEL_H

#include "ompi/mca/coll/gpu/call.h"

/** Fills in the operation and the element, if there is a kernel for them. Calls no driver. */
bool coll_kernel_find(const ompi_op_t *op, const ompi_datatype_t *type, cuda_reduce_t *kernel);

/** Whether this process may run reductions in `context`. A refusal is counted. */
bool coll_kernel_allowed(cuda_context_t *context);

/** Whether a kernel launched in `context` can work on `data` where it is. */
bool coll_kernel_reaches(const cuda_reduce_t *kernel, const cuda_context_t *context,
                         const gpu_data_t *data);

/**
 * Adds output = inputs[0] op (inputs[1] op ...) on `count` elements to the job. The output may be
 * the last input, or any input if there are at most CUDA_REDUCE_MAX_INPUTS.
 */
void coll_kernel_fold(cuda_job_t *job, cuda_reduce_t kernel, void *output, void *const *inputs,
                      int input_count, size_t count);

#endif
