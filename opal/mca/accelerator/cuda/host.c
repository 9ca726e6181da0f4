#include "opal/mca/accelerator/cuda/host.h"

#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "opal/mca/accelerator/cuda/settings.h"

/* Nothing is mapped down there. It covers NULL, MPI_BOTTOM and MPI_IN_PLACE. */
enum {
    FIRST_PAGE = 4096
};

typedef struct {
    uintptr_t low, high;
} range_t;

static uintptr_t heap_start = UINTPTR_MAX;
static range_t static_data;
static _Thread_local range_t stack;

static bool holds(range_t range, uintptr_t address)
{
    return range.low <= address && address < range.high;
}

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
            static_data.low = object->dlpi_addr + object->dlpi_phdr[i].p_vaddr;
            static_data.high = static_data.low + object->dlpi_phdr[i].p_memsz;
        }
    }
    return 1;
}

void cuda_host_init(void)
{
    heap_start = find_heap_start();
    dl_iterate_phdr(find_static_data, NULL);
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
    }
    uintptr_t frame = (uintptr_t) __builtin_frame_address(0);
    return stack.low <= frame && holds((range_t){frame, stack.high}, address);
}

bool cuda_host_is_plain(const void *pointer)
{
    uintptr_t address = (uintptr_t) pointer;
    if (address < FIRST_PAGE) {
        return true;
    }
    return cuda_settings.host_shortcut &&
           (holds((range_t){heap_start, (uintptr_t) sbrk(0)}, address) ||
            holds(static_data, address) || is_on_stack(address));
}
