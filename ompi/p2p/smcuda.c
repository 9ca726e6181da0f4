#include "ompi/p2p/smcuda.h"

#include "ompi/gpu/peer.h"
#include "ompi/p2p/btl_hook.h"

static bool decided;
static mca_btl_base_module_t *smcuda;
static mca_btl_base_module_add_procs_fn_t add_procs;

static int reach_nobody(mca_btl_base_module_t *btl, size_t count, opal_proc_t **procs,
                        struct mca_btl_base_endpoint_t **endpoints, opal_bitmap_t *reachable)
{
    (void) btl, (void) count, (void) procs, (void) endpoints, (void) reachable;
    return OPAL_SUCCESS;
}

/* smcuda waits for every process of the node, so it must be used by all of them or by none. */
static bool whole_node_agrees(ompi_proc_t **procs, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (OPAL_PROC_ON_LOCAL_NODE(procs[i]->super.proc_flags) && !gpu_peer(procs[i]).present) {
            return false;
        }
    }
    return true;
}

void p2p_smcuda_displace(ompi_proc_t **procs, size_t count)
{
    mca_btl_base_module_t *found = decided ? NULL : p2p_btl_named("smcuda");
    decided = true;
    if (NULL != found && NULL != p2p_btl_named("sm") && whole_node_agrees(procs, count)) {
        smcuda = found;
        add_procs = smcuda->btl_add_procs;
        smcuda->btl_add_procs = reach_nobody;
    }
}

void p2p_smcuda_restore(void)
{
    if (NULL != smcuda) {
        smcuda->btl_add_procs = add_procs;
    }
    smcuda = NULL;
    decided = false;
}
