#include "ompi/p2p/route.h"

#include <string.h>

#include "ompi/gpu/peer.h"
#include "ompi/mca/pml/base/base.h"
#include "ompi/p2p/link.h"
#include "ompi/p2p/ucx.h"

static bool direct;
static enum {
    PML_OB1,
    PML_UCX,
    PML_CM,
    PML_OTHER
} pml;

void p2p_route_init(bool is_direct)
{
    const char *name = mca_pml_base_selected_component.pmlm_version.mca_component_name;
    direct = is_direct;
    pml = 0 == strcmp(name, "ob1")   ? PML_OB1
          : 0 == strcmp(name, "ucx") ? PML_UCX
          : 0 == strcmp(name, "cm")  ? PML_CM
                                     : PML_OTHER;
}

bool p2p_pml_is_ob1(void)
{
    return PML_OB1 == pml;
}

static p2p_link_t *link_to(const p2p_envelope_t *envelope)
{
    return PML_OB1 == pml ? p2p_link_of(ompi_comm_peer_lookup(envelope->comm, envelope->peer))
                          : NULL;
}

bool p2p_may_come_by_link(const p2p_envelope_t *envelope)
{
    return MPI_ANY_SOURCE == envelope->peer || NULL != link_to(envelope);
}

static p2p_route_t fall_back(cuda_counter_t reason)
{
    cuda->count(reason, 1);
    return P2P_ROUTE_STAGED;
}

static p2p_route_t route_large_send(const p2p_envelope_t *envelope, size_t bytes)
{
    if (!direct) {
        return fall_back(cuda_fallback_switched_off);
    }
    p2p_link_t *link = link_to(envelope);
    if (NULL == link || !gpu_peer(link->proc).present) {
        return fall_back(cuda_fallback_peer_unreachable);
    }
    if (!gpu_peer(link->proc).direct) {
        return fall_back(cuda_fallback_switched_off);
    }
    if (bytes <= link->real->btl_eager_limit) {
        return P2P_ROUTE_STAGED;
    }
    cuda_counter_t reason;
    return p2p_link_is_resting(link, &reason) ? fall_back(reason) : P2P_ROUTE_LINK;
}

/* A receive that is staged can still be served by a link. The reverse would be slow. */
static p2p_route_t route_large_receive(const p2p_envelope_t *envelope)
{
    bool is_local = MPI_ANY_SOURCE == envelope->peer
                        ? opal_process_info.num_local_peers + 1 == opal_process_info.num_procs
                        : NULL != link_to(envelope);
    return direct && PML_OB1 == pml && is_local ? P2P_ROUTE_LINK : P2P_ROUTE_STAGED;
}

/* pml/cm stages by itself when its network cannot reach the GPU. Both it and UCX work in the
 * thread's context. */
static bool pml_moves(const gpu_data_t *data)
{
    return direct && (PML_CM == pml || (PML_UCX == pml && p2p_ucx_has_cuda())) &&
           cuda->context_is_current(data->context);
}

p2p_route_t p2p_route(const p2p_envelope_t *envelope, const gpu_data_t *data)
{
    /* A buffered send must outlive the GPU's context, so it rests in host memory. */
    if (data->mixed || (envelope->is_send && MCA_PML_BASE_SEND_BUFFERED == envelope->mode)) {
        return P2P_ROUTE_STAGED;
    }
    bool is_small = data->bytes <= P2P_SMALL_MESSAGE;
    if ((!is_small || NULL != data->contiguous) && pml_moves(data)) {
        return P2P_ROUTE_PML;
    }
    if (is_small) {
        return P2P_ROUTE_STAGED;
    }
    return envelope->is_send ? route_large_send(envelope, data->bytes)
                             : route_large_receive(envelope);
}
