/* What kind of memory an address is, and whose. api.h has the contracts. */
#ifndef OMPI_CUDA_POINTER_H
#define OMPI_CUDA_POINTER_H

#include "opal/mca/accelerator/cuda/api.h"

int cuda_pointer_locate(const void *address, cuda_memory_t *memory);
int cuda_pointer_locate_mapping(const void *address, cuda_memory_t *memory);
void cuda_pointer_hint(const void *address, cuda_hint_t hint);
void cuda_pointer_presume_host(cuda_range_t one, cuda_range_t other);

/** Whether coll/gpu is there to keep the CPU away from device memory. */
void cuda_pointer_set_guarded(bool guarded);

/* The framework's entries. */
int cuda_pointer_check(const void *address, int *device, uint64_t *flags);
int cuda_pointer_range(int device, const void *address, void **base, size_t *size);
int cuda_pointer_buffer_id(int device, const void *address, uint64_t *id);

#endif
