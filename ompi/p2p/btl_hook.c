#include "ompi/p2p/btl_hook.h"

#include <string.h>

#include "ompi/datatype/ompi_datatype.h"
#include "ompi/mca/pml/base/pml_base_recvreq.h"
#include "ompi/p2p/link.h"
#include "ompi/p2p/pull.h"
#include "opal/mca/btl/base/base.h"

enum {
    MAX_BTLS = 64,
    LARGEST_FRAGMENT_RECORD = 1024
};

/* The end of ob1's record of one get, the same in 5.0 and 6.0. `record_of` checks it at each use.
 */
typedef struct {
    size_t length;
    size_t bytes_remaining;
    mca_pml_base_recv_request_t *request;
    uint32_t retries;
    void *callback;
    uint64_t offset;
    void *local_address;
    void *local_handle;
    uint64_t remote_address;
    uint8_t remote_handle[];
} ob1_record_t;

static struct {
    mca_btl_base_module_t *btl;
    mca_btl_base_module_get_fn_t get;
} patched[MAX_BTLS];
static int patched_count;

static bool is_named(const mca_btl_base_module_t *btl, const char *name)
{
    return 0 == strcmp(btl->btl_component->btl_version.mca_component_name, name);
}

mca_btl_base_module_t *p2p_btl_named(const char *name)
{
    mca_btl_base_selected_module_t *selected;
    OPAL_LIST_FOREACH (selected, &mca_btl_base_modules_initialized,
                       mca_btl_base_selected_module_t) {
        if (is_named(selected->btl_module, name)) {
            return selected->btl_module;
        }
    }
    return NULL;
}

bool p2p_btl_is_local(const mca_btl_base_module_t *btl)
{
    return is_named(btl, "sm") || is_named(btl, "self");
}

void p2p_get_complete(const p2p_get_t *get, bool worked)
{
    /* Never OPAL_ERR_NOT_AVAILABLE, which would ask the sender for a put. */
    get->callback(get->btl, get->endpoint, get->local_address, get->local_handle,
                  get->callback_context, get->callback_data, worked ? OPAL_SUCCESS : OPAL_ERROR);
}

/* NULL for other callers, such as one-sided communication. */
static const ob1_record_t *record_of(const p2p_get_t *get)
{
    uintptr_t handle_offset = (uintptr_t) get->remote_handle - (uintptr_t) get->callback_data;
    if (NULL == get->callback_data || handle_offset < sizeof(ob1_record_t) ||
        handle_offset > LARGEST_FRAGMENT_RECORD) {
        return NULL;
    }
    const ob1_record_t *record = (const ob1_record_t *) get->remote_handle - 1;
    return record->length == get->size && record->local_address == get->local_address &&
                   record->remote_address == get->remote_address
               ? record
               : NULL;
}

static int pass_on(const p2p_get_t *get)
{
    return NULL == get->get
               ? OPAL_ERROR
               : get->get(get->btl, get->endpoint, get->local_address, get->remote_address,
                          get->local_handle, get->remote_handle, get->size, get->flags, get->order,
                          get->callback, get->callback_context, get->callback_data);
}

static int fetch_message(p2p_get_t *get, const ob1_record_t *record)
{
    /* ob1 asks for the sender's full length, however short the receive is. */
    const mca_pml_base_request_t *receive = &record->request->req_base;
    size_t posted = receive->req_count * receive->req_datatype->super.size;
    size_t room = posted > record->offset ? posted - record->offset : 0;
    get->size = get->size < room ? get->size : room;
    if (0 == get->size) {
        p2p_get_complete(get, true);
        return OPAL_SUCCESS;
    }

    if (p2p_link_is_token(get->remote_address)) {
        return 0 == record->offset ? p2p_pull_from_device(get, p2p_link_of(receive->req_proc))
                                   : OPAL_ERROR;
    }
    if (receive->req_convertor.flags & CONVERTOR_ACCELERATOR) {
        return p2p_btl_is_local(get->btl) && NULL != get->get
                   ? p2p_pull_from_host(get, receive->req_proc)
                   : OPAL_ERROR;
    }
    return pass_on(get);
}

static int hook_get(mca_btl_base_module_t *btl, struct mca_btl_base_endpoint_t *endpoint,
                    void *local_address, uint64_t remote_address,
                    mca_btl_base_registration_handle_t *local_handle,
                    mca_btl_base_registration_handle_t *remote_handle, size_t size, int flags,
                    int order, mca_btl_base_rdma_completion_fn_t callback, void *context,
                    void *data)
{
    int i = 0;
    while (i < patched_count - 1 && btl != patched[i].btl) {
        i++;
    }
    p2p_get_t get = {patched[i].get, btl,           endpoint, local_address, remote_address,
                     local_handle,   remote_handle, size,     flags,         order,
                     callback,       context,       data};
    const ob1_record_t *record = record_of(&get);
    if (NULL != record) {
        return fetch_message(&get, record);
    }
    return p2p_link_is_token(remote_address) ? OPAL_ERROR : pass_on(&get);
}

void p2p_btl_hook_install(void)
{
    mca_btl_base_selected_module_t *selected;
    OPAL_LIST_FOREACH (selected, &mca_btl_base_modules_initialized,
                       mca_btl_base_selected_module_t) {
        mca_btl_base_module_t *btl = selected->btl_module;
        if (hook_get != btl->btl_get && (NULL != btl->btl_get || p2p_btl_is_local(btl)) &&
            patched_count < MAX_BTLS) {
            patched[patched_count].btl = btl;
            patched[patched_count++].get = btl->btl_get;
            btl->btl_get = hook_get;
        }
    }
}

/* A btl that reached nobody has been finalized and may be gone, so only those listed are touched.
 */
void p2p_btl_hook_uninstall(void)
{
    for (int i = 0; i < patched_count; i++) {
        mca_btl_base_selected_module_t *selected;
        OPAL_LIST_FOREACH (selected, &mca_btl_base_modules_initialized,
                           mca_btl_base_selected_module_t) {
            if (selected->btl_module == patched[i].btl) {
                patched[i].btl->btl_get = patched[i].get;
            }
        }
    }
    patched_count = 0;
}
