/* Copies and memsets of up to three dimensions. */
#ifndef CUEMU_TRANSFER_H
#define CUEMU_TRANSFER_H

#include "test/emulator/call.h"

/** What a call's name or arguments say about one of its pointers. */
typedef enum {
    ANY_MEMORY,
    HOST_MEMORY,
    DEVICE_MEMORY
} declared_t;

typedef struct {
    CUdeviceptr address;
    declared_t declared;
    /** The bytes from one row, and from one slice, to the next. */
    size_t pitch, slice;
} side_t;

typedef struct {
    side_t to, from;
    /** In bytes, rows and slices. */
    size_t width, height, depth;
    /** A memset has no `from`; it repeats the first `element_size` bytes of `element`. */
    size_t element_size;
    unsigned char element[4];
} transfer_t;

CUresult transfer_async(const transfer_t *transfer, CUstream stream);

/** On the default stream. It returns as early as the documented synchronous behaviour allows. */
CUresult transfer_sync(const transfer_t *transfer);

#endif
