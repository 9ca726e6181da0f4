/* Contexts, and each thread's stack of them. */
#ifndef CUEMU_CONTEXT_H
#define CUEMU_CONTEXT_H

#include "test/emulator/call.h"

enum {
    MAX_CONTEXTS = 256,
    LEAST_PRIORITY = 0,
    GREATEST_PRIORITY = -5
};

/** A CUcontext points at one of these. They are never freed, and their addresses are reused. */
typedef struct CUctx_st {
    bool active;
    CUdevice device;
    unsigned flags;
    unsigned references;
    unsigned long long id;
    /** The sticky error that queued work has raised. */
    CUresult fault;
    struct stream *legacy_stream;
    /** The ids of the contexts whose memory its kernels may touch, by their place in the table. */
    unsigned long long peers[MAX_CONTEXTS];
} context_t;

/** NULL if this thread has none. */
context_t *context_current(void);

/** Whether work can be given to `context`, which may be any pointer. */
CUresult context_status(const context_t *context);

bool context_reaches(const context_t *context, const context_t *owner);
size_t contexts_active(void);

#endif
