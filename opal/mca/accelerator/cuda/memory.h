/* The framework's allocation, host registration and memory handles. */
#ifndef OMPI_CUDA_MEMORY_H
#define OMPI_CUDA_MEMORY_H

#include "opal/mca/accelerator/cuda/driver.h"

#include "opal/mca/accelerator/accelerator.h"

int cuda_memory_allocate(int device, void **address, size_t size);
int cuda_memory_free(int device, void *address);
int cuda_memory_allocate_on(int device, void **address, size_t size,
                            opal_accelerator_stream_t *stream);
int cuda_memory_free_on(int device, void *address, opal_accelerator_stream_t *stream);

/** Pinning only speeds copies up, so with no context to pin in, this succeeds and does nothing. */
int cuda_memory_register(int device, void *address, size_t size);
int cuda_memory_unregister(int device, void *address);

/** The handle is that of the whole allocation. */
int cuda_memory_export(const void *address, CUipcMemHandle *handle);
int cuda_memory_map(int device, const CUipcMemHandle *handle, void **address);
void cuda_memory_unmap(void *address);

/** Undoes what is left: MPI-IO unregisters its buffers only after our finalize. */
void cuda_memory_finalize(void);

#endif
