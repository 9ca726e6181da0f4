/* Handles are numbers that never repeat, so that the use of a destroyed object is always seen. */
#ifndef CUEMU_HANDLE_H
#define CUEMU_HANDLE_H

#include "test/emulator/context.h"

typedef struct {
    const char *name;
    void (*destroy)(void *object);
    size_t live;
} handle_type_t;

extern handle_type_t stream_type, event_type, module_type;

/** The object is destroyed with `owner`, if there is one. */
void *handle_create(handle_type_t *type, void *object, const context_t *owner);

/** NULL for an invalid handle. Complains of a destroyed one, whose use is undefined. */
void *handle_object(const handle_type_t *type, const void *handle);

CUresult handle_destroy(const handle_type_t *type, const void *handle);
void handles_destroy_owned_by(const context_t *owner);

#endif
