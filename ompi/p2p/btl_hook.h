/* The patch to the btls' `get`, through which ob1 fetches every large contiguous message. */
#ifndef OMPI_CUDA_P2P_BTL_HOOK_H
#define OMPI_CUDA_P2P_BTL_HOOK_H

#include "ompi/gpu/gpu.h"

#include "opal/mca/btl/btl.h"

/** From ob1's headers, which are not installed. */
enum {
    P2P_OB1_TAG_FRAGMENT = MCA_BTL_TAG_PML + 6
};

/** One call of `get`, with the function that it was meant for. */
typedef struct {
    mca_btl_base_module_get_fn_t get;
    mca_btl_base_module_t *btl;
    struct mca_btl_base_endpoint_t *endpoint;
    void *local_address;
    uint64_t remote_address;
    mca_btl_base_registration_handle_t *local_handle, *remote_handle;
    size_t size;
    int flags, order;
    mca_btl_base_rdma_completion_fn_t callback;
    void *callback_context, *callback_data;
} p2p_get_t;

/** It may be called again. */
void p2p_btl_hook_install(void);
void p2p_btl_hook_uninstall(void);

mca_btl_base_module_t *p2p_btl_named(const char *name);
/** Whether it is sm or self, whose `get` is finished when it returns. */
bool p2p_btl_is_local(const mca_btl_base_module_t *btl);

/** After a failure, ob1 asks the sender for the message in fragments. */
void p2p_get_complete(const p2p_get_t *get, bool worked);

#endif
