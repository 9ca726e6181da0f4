/* One read or write, on a host mirror if its buffer is device memory. */
#ifndef OMPI_CUDA_IO_ACCESS_H
#define OMPI_CUDA_IO_ACCESS_H

#include "ompi/gpu/operand.h"

#include "ompi/file/file.h"

typedef enum {
    IO_WRITE = 0,
    IO_READ = 1,
    IO_COLLECTIVE = 2,
    IO_GAPPED_VIEW = 4,
    IO_CONVERTING_VIEW = 8,
} io_flags_t;

/** It may be moved, but not while a request waits for it. */
typedef struct {
    gpu_operand_t operand; /**< what to pass on */
    int flags;
    int error;
} io_access_t;

/**
 * If staging fails the operand is empty and the error comes at the end. The call is still to be
 * made, so that the other ranks of a collective are not left waiting.
 */
io_access_t io_access_begin(const void *buffer, size_t count, ompi_datatype_t *type, int flags);

/** After a blocking call that gave `rc` and `status`. Returns the result for the program. */
int io_access_end(io_access_t *access, int rc, const ompi_status_public_t *status);

/** After a non-blocking call. Replaces its request with one that ends the access. */
int io_access_end_later(io_access_t *access, int rc, ompi_file_t *handle, ompi_request_t **request);

#endif
