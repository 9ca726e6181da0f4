/* The framework's copies. The pointers say where the memory is: callers' directions can be wrong.
 */
#ifndef OMPI_CUDA_COPY_H
#define OMPI_CUDA_COPY_H

#include "opal_config.h"

#include "opal/mca/accelerator/accelerator.h"

/** Returns once the bytes have arrived. */
int cuda_copy(int to_device, int from_device, void *to, const void *from, size_t size,
              opal_accelerator_transfer_type_t direction);
/** As `cuda_copy`, and the two may overlap. */
int cuda_move(int to_device, int from_device, void *to, const void *from, size_t size,
              opal_accelerator_transfer_type_t direction);

/** Serves asynchronous copies too. */
int cuda_move_async(int to_device, int from_device, void *to, const void *from, size_t size,
                    opal_accelerator_stream_t *stream, opal_accelerator_transfer_type_t direction);

#endif
