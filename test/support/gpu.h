/* Choosing a GPU, and checked driver calls. */
#ifndef TEST_GPU_H
#define TEST_GPU_H

#include <cuda.h>
#include <stdint.h>

void test_check_cuda_at(const char *file, int line, const char *what, CUresult result);
#define CHECK_CUDA(call) test_check_cuda_at(__FILE__, __LINE__, #call, call)

/** Initialises the driver and counts its GPUs. */
int test_gpu_count(void);

/** Makes the primary context of GPU `index` (modulo the count) current in this thread. */
CUcontext test_use_gpu(int index);

/** NULL if this thread has none. */
CUcontext test_current_context(void);

/** Creates a context that is not the primary one on GPU `index`, and makes it current. */
CUcontext test_create_context(int index);

/** One bit for each GPU whose primary context exists. */
unsigned test_active_gpus(void);

/** Skips the current case unless there are this many GPUs. */
void test_need_gpus(int count);

static inline CUdeviceptr test_address(const void *pointer)
{
    return (CUdeviceptr) (uintptr_t) pointer;
}

static inline char *test_pointer(CUdeviceptr address)
{
    return (char *) (uintptr_t) address; // NOLINT(performance-no-int-to-ptr)
}

#endif
