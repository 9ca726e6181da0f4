#include "ompi/p2p/ucx.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdint.h>
#include <string.h>

/* The few facts of UCP's stable ABI that we need, so that we build without its headers. Its
 * structures begin with a mask, and fields outside the mask are neither read nor written. */
enum {
    API_MAJOR = 1,
    API_MINOR = 10,
    PARAMETER_FEATURES = 1 << 0,
    FEATURE_TAG = 1 << 0,
    ATTRIBUTE_MEMORY_TYPES = 1 << 2,
    MEMORY_TYPE_CUDA = 1 << 1,
};

typedef struct {
    uint64_t mask, features, unused[32];
} parameters_t;

typedef struct {
    uint64_t mask, request_size, thread_mode, memory_types, unused[32];
} attributes_t;

static bool has_cuda;

static int is_cuda_module(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void) size, (void) unused;
    return NULL != strstr(object->dlpi_name, "libuct_cuda.so");
}

/* The pml's own context is private, but a new one reads the same configuration. */
static uint64_t query_memory_types(void *ucp)
{
    int8_t (*init)(unsigned, unsigned, const parameters_t *, const void *, void **) =
        dlsym(ucp, "ucp_init_version");
    int8_t (*query)(void *, attributes_t *) = dlsym(ucp, "ucp_context_query");
    void (*cleanup)(void *) = dlsym(ucp, "ucp_cleanup");

    const parameters_t parameters = {.mask = PARAMETER_FEATURES, .features = FEATURE_TAG};
    attributes_t attributes = {.mask = ATTRIBUTE_MEMORY_TYPES};
    void *context;
    if (0 != init(API_MAJOR, API_MINOR, &parameters, NULL, &context)) {
        return 0;
    }
    int8_t status = query(context, &attributes);
    cleanup(context);
    return 0 == status ? attributes.memory_types : 0;
}

static void find_out(void)
{
    void *ucp = dl_iterate_phdr(is_cuda_module, NULL)
                    ? dlopen("libucp.so.0", RTLD_LAZY | RTLD_NOLOAD)
                    : NULL;
    if (NULL != ucp) {
        has_cuda = query_memory_types(ucp) & MEMORY_TYPE_CUDA;
        dlclose(ucp);
    }
}

bool p2p_ucx_has_cuda(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_out);
    return has_cuda;
}
