/* Sends of device data that must be packed or staged. The pml numbers a send when it is called, so
 * that call is never put off: a later send would overtake this one. */
#include "ompi/p2p/message.h"

#include "ompi/mca/bml/base/base.h"
#include "ompi/p2p/route.h"

/* False if it must be staged after all. */
static bool pack_into_scratch(p2p_message_t *message)
{
    const gpu_data_t *data = &message->data;
    message->scratch = cuda->take(data->context, CUDA_POOL_SCRATCH, data->bytes);
    if (NULL == message->scratch) {
        return false;
    }
    cuda->job_begin(&message->job, data->context, CUDA_STREAM_MEMCPY);
    gpu_data_pack(&message->job, data, message->scratch->address, data->bytes);
    /* A loan is ordered after the pack, and so is ob1's own staging. Other pmls are not. */
    int rc = P2P_ROUTE_LINK == message->route ? cuda->job_submit(&message->job)
                                              : cuda->job_wait(&message->job);
    if (OMPI_SUCCESS != rc) {
        p2p_message_end(message, rc);
    }
    return OMPI_SUCCESS == rc;
}

/* Only a get is bounded by the posted receive: a put writes all, however short that is. */
static bool would_be_put(ompi_proc_t *peer)
{
    mca_bml_base_endpoint_t *endpoint = mca_bml_base_get_endpoint(peer);
    mca_bml_base_btl_t *btl =
        NULL == endpoint ? NULL : mca_bml_base_btl_array_get_index(&endpoint->btl_rdma, 0);
    return NULL != btl && !(btl->btl_flags & MCA_BTL_FLAGS_GET);
}

/* Keeps ob1 from the shortcuts for host memory that get a truncation wrong. */
static cuda_hint_t hint_for_staged(const p2p_message_t *message)
{
    if (!p2p_pml_is_ob1()) {
        return CUDA_HINT_HOST;
    }
    ompi_proc_t *peer = ompi_comm_peer_lookup(message->envelope.comm, message->envelope.peer);
    if (message->data.bytes > P2P_SMALL_MESSAGE) {
        return would_be_put(peer) ? CUDA_HINT_LANDING : CUDA_HINT_HOST;
    }
    /* btl/self delivers host memory in place, and then the truncation goes unreported. */
    return ompi_proc_local() == peer ? CUDA_HINT_DEVICE : CUDA_HINT_HOST;
}

static int stage(p2p_message_t *message)
{
    int rc = gpu_mirror_create(&message->mirror, &message->data, GPU_MIRROR_PACKED);
    /* The receiver is left waiting if we give up, so one failure is not enough for that. */
    if (OMPI_SUCCESS == rc && OMPI_SUCCESS != gpu_mirror_download(&message->mirror)) {
        rc = gpu_mirror_download(&message->mirror);
    }
    if (OMPI_SUCCESS != rc) {
        return p2p_fail(&message->envelope, rc);
    }
    return p2p_post(&message->envelope, message->mirror.address, message->data.bytes, MPI_BYTE,
                    hint_for_staged(message), &message->inner, NULL);
}

static int start(gpu_request_t *request)
{
    p2p_message_t *message = (p2p_message_t *) request;
    int rc = p2p_message_start(message);
    if (OMPI_SUCCESS == rc && NULL == message->inner) {
        if (P2P_ROUTE_STAGED != message->route && pack_into_scratch(message)) {
            rc = p2p_post_scratch(message);
        } else {
            rc = stage(message);
        }
    }
    if (OMPI_SUCCESS != rc) {
        while (OPAL_ERR_RESOURCE_BUSY == cuda->job_test(&message->job)) {
        }
        p2p_message_end(message, rc);
    }
    return rc;
}

static int advance(gpu_request_t *request)
{
    p2p_message_t *message = (p2p_message_t *) request;
    int sent = p2p_message_test(message);
    int packed = OPAL_ERR_RESOURCE_BUSY == sent ? sent : cuda->job_test(&message->job);
    if (OPAL_ERR_RESOURCE_BUSY == packed) {
        return packed;
    }
    return p2p_message_end(message,
                           OMPI_SUCCESS == packed ? sent : p2p_fail(&message->envelope, packed));
}

const gpu_request_ops_t p2p_send_ops = {
    .start = start,
    .advance = advance,
    .cancel = p2p_message_cancel,
    .destroy = p2p_message_destroy,
};
