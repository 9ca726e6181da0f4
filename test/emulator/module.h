/* Modules. The emulator checks an image's kind, then finds kernels by name in CPU libraries. */
#ifndef CUEMU_MODULE_H
#define CUEMU_MODULE_H

#include "test/emulator/context.h"
#include "test/emulator/kernel_abi.h"

typedef struct function {
    const cuemu_kernel_t *kernel;
    context_t *context;
    CUfunction handle;
    struct function *next;
} function_t;

/** NULL for an invalid handle. */
const function_t *function_find(CUfunction handle);

#endif
