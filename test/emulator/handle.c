#include "test/emulator/handle.h"

enum {
    INDEX_BITS = 20,
    MAX_HANDLES = 1 << INDEX_BITS
};

typedef struct {
    handle_type_t *type;
    void *object;
    const context_t *owner;
    uintptr_t handle;
    size_t next_free;
} slot_t;

/* Slot 0 is never used, so that it can end the free list. */
static slot_t *slots;
static size_t slots_used = 1, first_free;
static uintptr_t serial;

void *handle_create(handle_type_t *type, void *object, const context_t *owner)
{
    if (!slots) {
        slots = new_record(MAX_HANDLES * sizeof(*slots));
    }
    const size_t index = first_free ? first_free : slots_used++;
    if (MAX_HANDLES == index) {
        complain("more than %d streams, events and other objects exist", MAX_HANDLES - 1);
        abort();
    }
    first_free = slots[index].next_free;
    slots[index] = (slot_t){type, object, owner, ++serial << INDEX_BITS | index, 0};
    type->live++;
    return (void *) slots[index].handle;
}

static slot_t *find(const handle_type_t *type, const void *handle)
{
    const size_t index = (uintptr_t) handle % MAX_HANDLES;
    if (slots && slots[index].handle == (uintptr_t) handle && slots[index].type == type) {
        return &slots[index];
    }
    if (handle) {
        complain("%s %p was destroyed, or never existed", type->name, handle);
    }
    return NULL;
}

void *handle_object(const handle_type_t *type, const void *handle)
{
    const slot_t *slot = find(type, handle);
    return slot ? slot->object : NULL;
}

static void destroy(slot_t *slot)
{
    const slot_t old = *slot;
    *slot = (slot_t){.next_free = first_free};
    first_free = slot - slots;
    old.type->live--;
    old.type->destroy(old.object);
}

CUresult handle_destroy(const handle_type_t *type, const void *handle)
{
    slot_t *slot = find(type, handle);
    if (!slot) {
        return CUDA_ERROR_INVALID_HANDLE;
    }
    destroy(slot);
    return CUDA_SUCCESS;
}

void handles_destroy_owned_by(const context_t *owner)
{
    for (size_t index = 1; index < slots_used; index++) {
        if (slots[index].type && slots[index].owner == owner) {
            destroy(&slots[index]);
        }
    }
}
