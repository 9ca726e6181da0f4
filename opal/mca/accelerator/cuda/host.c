#include "opal/mca/accelerator/cuda/host.h"

#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "opal/mca/accelerator/cuda/settings.h"

/* Nothing is mapped down there. It covers NULL, MPI_BOTTOM and MPI_IN_PLACE. */
enum {
    FIRST_PAGE = 4096
};

typedef struct {
    uintptr_t low, high;
} range_t;

/* The head of a heap that glibc's malloc made for a thread. Any thread's small blocks may come from
 * one. An arena's first heap points just past this head, and is never unmapped. */
typedef struct {
    uintptr_t state, previous;
    size_t size, writable;
} arena_t;

enum {
    ARENA_SPAN = 64 << 20,
    KEPT_VERDICTS = 256
};

static _Atomic uintptr_t arena_verdicts[KEPT_VERDICTS]; /* a span's start, plus 1 for an arena */
cuda_host_map_t cuda_host_map;
static _Thread_local range_t stack;
static _Thread_local bool is_main_thread;

static uintptr_t find_heap_start(void)
{
    enum {
        NAME_FIELD = 2,
        START_BRK_FIELD = 47
    };
    char line[2048] = "";
    FILE *file = fopen("/proc/self/stat", "re");
    if (NULL != file) {
        line[fread(line, 1, sizeof(line) - 1, file)] = '\0';
        fclose(file);
    }
    const char *field = strrchr(line, ')');
    for (int i = NAME_FIELD; NULL != field && i < START_BRK_FIELD; i++) {
        field = strchr(field + 1, ' ');
    }
    uintptr_t start = NULL == field ? 0 : strtoull(field, NULL, 10);
    /* Some sandboxes hide it. What the heap grows by from now on is still known. */
    return 0 != start ? start : (uintptr_t) sbrk(0);
}

/* The first object is the program, and its last loaded segment holds its variables. */
static int find_static_data(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void) size, (void) unused;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        if (PT_LOAD == object->dlpi_phdr[i].p_type) {
            cuda_host_map.data_start = object->dlpi_addr + object->dlpi_phdr[i].p_vaddr;
            cuda_host_map.data_size = object->dlpi_phdr[i].p_memsz;
        }
    }
    return 1;
}

void cuda_host_init(void)
{
    cuda_host_map = (cuda_host_map_t){.heap_start = UINTPTR_MAX};
    if (cuda_settings.host_shortcut) {
        cuda_host_map.heap_start = find_heap_start();
        dl_iterate_phdr(find_static_data, NULL);
    }
}

static __attribute__((noinline)) range_t find_stack(void)
{
    const range_t unknown = {1, 1};
    pthread_attr_t attributes;
    if (0 != pthread_getattr_np(pthread_self(), &attributes)) {
        return unknown;
    }
    void *low;
    size_t size;
    int failed = pthread_attr_getstack(&attributes, &low, &size);
    pthread_attr_destroy(&attributes);
    return failed ? unknown : (range_t){(uintptr_t) low, (uintptr_t) low + size};
}

/* Only the part in use counts: below it, a stack's limit may reach into other mappings. */
static bool is_on_stack(uintptr_t address)
{
    if (0 == stack.high) {
        stack = find_stack();
        is_main_thread = getpid() == gettid();
    }
    uintptr_t frame = (uintptr_t) __builtin_frame_address(0);
    if (address < frame || address >= stack.high || frame < stack.low) {
        return false;
    }
    if (is_main_thread) {
        cuda_host_map.stack_top = stack.high - 1;
        cuda_host_map.stack_depth = stack.high - frame;
    }
    return true;
}

static uintptr_t arena_start(uintptr_t address)
{
    return address / ARENA_SPAN * ARENA_SPAN;
}

static _Atomic uintptr_t *verdict_on(uintptr_t address)
{
    return &arena_verdicts[address / ARENA_SPAN % KEPT_VERDICTS];
}

/* Nothing may be mapped there, so the kernel does the reading. */
static bool starts_arena(uintptr_t start)
{
    arena_t arena;
    const struct iovec to = {&arena, sizeof(arena)}, from = {(void *) start, sizeof(arena)};
    return sizeof(arena) == process_vm_readv(getpid(), &to, 1, &from, 1, 0) &&
           arena.state - start - sizeof(arena) <= sizeof(arena) && 0 == arena.previous &&
           0 != arena.size && arena.size <= arena.writable && arena.writable <= ARENA_SPAN &&
           0 == (arena.size | arena.writable) % FIRST_PAGE;
}

void cuda_host_learn(const void *address)
{
    uintptr_t start = arena_start((uintptr_t) address);
    if (cuda_settings.host_shortcut && start != arena_start(*verdict_on(start))) {
        *verdict_on(start) = start | starts_arena(start);
    }
}

/* malloc changes the size under its own lock, but the span stays reserved whatever we read. */
static __attribute__((no_sanitize("thread"))) bool is_in_arena(uintptr_t address)
{
    uintptr_t start = arena_start(address);
    return (start | true) == *verdict_on(start) &&
           address - start < ((const volatile arena_t *) start)->size;
}

bool cuda_host_is_plain(const void *pointer)
{
    uintptr_t address = (uintptr_t) pointer;
    if (address < FIRST_PAGE) {
        return true;
    }
    return cuda_host_map_holds(&cuda_host_map, address) ||
           (cuda_settings.host_shortcut && (is_on_stack(address) || is_in_arena(address)));
}
