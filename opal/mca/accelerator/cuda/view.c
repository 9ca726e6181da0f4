#include "opal/mca/accelerator/cuda/context.h"

#include <stdlib.h>
#include <string.h>

#include "opal/mca/accelerator/cuda/counters.h"
#include "opal/mca/accelerator/cuda/device.h"
#include "opal/mca/accelerator/cuda/loan.h"
#include "opal/mca/accelerator/cuda/settings.h"
#include "opal/mca/accelerator/cuda/view.h"

enum {
    KEPT_EVENTS = 256,
    KEPT_ROUTES = 128
};

/* An opened memory or event handle. Neither kind of id ever repeats within a lender. */
typedef struct cuda_import {
    uint64_t lender;
    uint64_t id;
    cuda_context_t *context;
    uint64_t serial;
    uint64_t lender_base;
    uint64_t size;
    CUdeviceptr address;
    CUevent event;
    unsigned users;
    bool unwanted; /**< its lender has freed it, or is about to */
    struct cuda_import *next;
} import_t;

/* Whether one of our contexts can open what one lender offers on one GPU. */
typedef struct {
    uint64_t lender;
    uint64_t serial;
    uint8_t gpu[16];
    bool no_peer_access;
    int failures;
} route_t;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static import_t *mappings, *events; /* the last used first */
static route_t routes[KEPT_ROUTES];

static void close_import(import_t **link)
{
    import_t *import = *link;
    *link = import->next;
    bool pushed;
    if (cuda_context_revisit(import->context, import->serial, &pushed)) {
        if (NULL != import->event) {
            CUDA_FREE(cuEventDestroy, import->event);
        } else {
            CUDA_FREE(cuIpcCloseMemHandle, import->address);
        }
        cuda_context_leave(pushed);
    }
    if (NULL == import->event) {
        cuda_uncount(cuda_mappings, 1);
        cuda_uncount(cuda_mapped_bytes, import->size);
    }
    free(import);
}

/* Keeps those in use, and as many of the last used as then fit. */
static void trim(import_t **list, size_t max_entries, size_t max_bytes)
{
    size_t entries = 0, bytes = 0;
    for (const import_t *import = *list; NULL != import; import = import->next) {
        entries += 0 != import->users;
        bytes += 0 != import->users ? import->size : 0;
    }
    for (import_t **link = list; NULL != *link;) {
        import_t *import = *link;
        if (0 == import->users) {
            if (import->unwanted || import->serial != import->context->serial ||
                entries >= max_entries || bytes + import->size > max_bytes) {
                close_import(link);
                continue;
            }
            entries++;
            bytes += import->size;
        }
        link = &import->next;
    }
}

static import_t *reuse(import_t **list, uint64_t lender, uint64_t id, const cuda_context_t *context)
{
    for (import_t **link = list; NULL != *link; link = &(*link)->next) {
        import_t *import = *link;
        if (id == import->id && lender == import->lender && context->serial == import->serial) {
            *link = import->next;
            import->next = *list;
            import->users++;
            return *list = import;
        }
    }
    return NULL;
}

/* An allocation that overlaps a newer one of the same lender has been freed. */
static void make_room(const cuda_offer_t *offer)
{
    for (import_t *old = mappings; NULL != old; old = old->next) {
        old->unwanted |= old->lender == offer->lender && old->id != offer->buffer_id &&
                         old->lender_base < offer->base + offer->size &&
                         offer->base < old->lender_base + old->size;
    }
    size_t entries = cuda_settings.ipc_cache_entries, bytes = cuda_settings.ipc_cache_bytes;
    trim(&mappings, entries - (0 != entries), bytes > offer->size ? bytes - offer->size : 0);
}

static CUresult open_memory(const cuda_offer_t *offer, import_t *import)
{
    CUipcMemHandle handle;
    memcpy(&handle, offer->memory_handle, sizeof(handle));
    make_room(offer);
    CUresult result = cuda_driver.cuIpcOpenMemHandle(&import->address, handle,
                                                     CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
    if (CUDA_ERROR_ALREADY_MAPPED == result || CUDA_ERROR_OUT_OF_MEMORY == result) {
        /* A stale mapping is in the way: the driver shares blocks among small allocations. */
        trim(&mappings, 0, 0);
        result = cuda_driver.cuIpcOpenMemHandle(&import->address, handle,
                                                CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
    }
    if (CUDA_SUCCESS == result) {
        import->lender_base = offer->base;
        import->size = offer->size;
        import->unwanted = offer->transient;
        cuda_count(cuda_mappings, 1);
        cuda_count(cuda_mapped_bytes, offer->size);
    }
    return result;
}

static CUresult open_event(const cuda_offer_t *offer, import_t *import)
{
    CUipcEventHandle handle;
    memcpy(&handle, offer->event_handle, sizeof(handle));
    trim(&events, KEPT_EVENTS - 1, SIZE_MAX);
    return cuda_driver.cuIpcOpenEventHandle(&import->event, handle);
}

static bool lacks_peer_access(const cuda_context_t *context, const uint8_t gpu[16])
{
    int device, access;
    /* Of a GPU that we do not see, only the attempt can tell. */
    return 0 != memcmp(gpu, &context->state.uuid, sizeof(CUuuid)) &&
           OPAL_SUCCESS == cuda_device_find(gpu, &device) && device >= 0 &&
           OPAL_SUCCESS ==
               CUDA_CALL(cuDeviceCanAccessPeer, &access, context->state.device, device) &&
           !access;
}

static route_t *find_route(const cuda_offer_t *offer, const cuda_context_t *context)
{
    route_t *route = &routes[(offer->lender + context->serial + offer->gpu[15]) % KEPT_ROUTES];
    if (route->lender != offer->lender || route->serial != context->serial ||
        0 != memcmp(route->gpu, offer->gpu, sizeof(route->gpu))) {
        *route = (route_t){.lender = offer->lender,
                           .serial = context->serial,
                           .no_peer_access = lacks_peer_access(context, offer->gpu)};
        memcpy(route->gpu, offer->gpu, sizeof(route->gpu));
    }
    return route;
}

static import_t *acquire(import_t **list, const cuda_offer_t *offer, cuda_context_t *context)
{
    bool is_memory = &mappings == list;
    uint64_t id = is_memory ? offer->buffer_id : offer->event_id;
    import_t *import = reuse(list, offer->lender, id, context);
    if (NULL != import) {
        return import;
    }
    route_t *route = find_route(offer, context);
    if (route->no_peer_access) {
        cuda_ipc_refused("cuDeviceCanAccessPeer", CUDA_ERROR_PEER_ACCESS_UNSUPPORTED);
        return NULL;
    }
    if (route->failures >= CUDA_IPC_ATTEMPTS) {
        cuda_count(cuda_fallback_ipc_refused, 1);
        return NULL;
    }

    bool pushed;
    import = malloc(sizeof(*import));
    if (NULL == import || OPAL_SUCCESS != cuda_context_enter(context, &pushed)) {
        free(import);
        return NULL;
    }
    *import = (import_t){offer->lender, id, context, context->serial, .users = 1};
    CUresult result = is_memory ? open_memory(offer, import) : open_event(offer, import);
    cuda_context_leave(pushed);
    route->failures = CUDA_SUCCESS == result ? 0 : route->failures + 1;
    if (CUDA_SUCCESS != result) {
        cuda_ipc_refused(is_memory ? "cuIpcOpenMemHandle" : "cuIpcOpenEventHandle", result);
        free(import);
        return NULL;
    }
    import->next = *list;
    return *list = import;
}

static int borrow_from_self(const cuda_offer_t *offer, const cuda_context_t *context,
                            cuda_view_t *view)
{
    if (0 != memcmp(offer->gpu, &context->state.uuid, sizeof(offer->gpu))) {
        cuda_count(cuda_fallback_peer_unreachable, 1);
        return OPAL_ERR_UNREACH;
    }
    view->address = (void *) (offer->base + offer->offset);
    view->event = (void *) offer->local_event;
    return OPAL_SUCCESS;
}

int cuda_borrow(const cuda_offer_t *offer, cuda_context_t *context, cuda_view_t *view)
{
    *view = (cuda_view_t){0};
    if (offer->lender == cuda_lender()) {
        return borrow_from_self(offer, context, view);
    }
    pthread_mutex_lock(&lock);
    view->mapping = acquire(&mappings, offer, context);
    if (NULL != view->mapping && 0 != offer->event_id) {
        view->signal = acquire(&events, offer, context);
    }
    pthread_mutex_unlock(&lock);

    if (NULL == view->mapping || (0 != offer->event_id && NULL == view->signal)) {
        cuda_view_end(view);
        return OPAL_ERR_UNREACH;
    }
    view->address = (void *) (view->mapping->address + offer->offset);
    view->event = NULL == view->signal ? NULL : view->signal->event;
    return OPAL_SUCCESS;
}

/* Polled on the host: a wait in our stream would hold other peers' messages up behind this one. */
int cuda_view_test(cuda_view_t *view)
{
    int rc = NULL == view->event ? OPAL_SUCCESS : CUDA_CALL(cuEventQuery, view->event);
    if (OPAL_SUCCESS == rc) {
        view->event = NULL;
    }
    return rc;
}

void cuda_view_end(cuda_view_t *view)
{
    pthread_mutex_lock(&lock);
    if (NULL != view->signal) {
        view->signal->users--;
    }
    if (NULL != view->mapping && 0 == --view->mapping->users &&
        (view->mapping->unwanted || cuda_counter(cuda_mappings) > cuda_settings.ipc_cache_entries ||
         cuda_counter(cuda_mapped_bytes) > cuda_settings.ipc_cache_bytes)) {
        trim(&mappings, cuda_settings.ipc_cache_entries, cuda_settings.ipc_cache_bytes);
    }
    pthread_mutex_unlock(&lock);
    *view = (cuda_view_t){0};
}

void cuda_views_finalize(void)
{
    while (NULL != mappings) {
        close_import(&mappings);
    }
    while (NULL != events) {
        close_import(&events);
    }
}
