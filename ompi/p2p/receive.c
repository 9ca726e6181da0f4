/* Receives of device data that must be staged or unpacked. Each is posted at once, as bytes with
 * the same envelope, so that order, wildcards, probes and cancelling stay the pml's business. */
#include "ompi/p2p/message.h"

#include "ompi/p2p/landing.h"
#include "ompi/p2p/link.h"
#include "ompi/p2p/route.h"

static int post_into_mirror(p2p_message_t *message)
{
    /* ob1 misses the truncation of a small message to oneself. A spare byte shows it. */
    gpu_data_t room = message->data;
    room.bytes += room.bytes <= P2P_SMALL_MESSAGE;
    int rc = gpu_mirror_create(&message->mirror, &room, GPU_MIRROR_PACKED);
    if (OMPI_SUCCESS != rc) {
        return p2p_fail(&message->envelope, rc);
    }
    cuda_hint_t hint = CUDA_HINT_LANDING;
    if (message->data.bytes > P2P_SMALL_MESSAGE && !message->data.mixed) {
        p2p_landing_add(message);
        if (p2p_links_serve_only_device_receives() && p2p_may_come_by_link(&message->envelope)) {
            hint = CUDA_HINT_DEVICE;
        }
    }
    return p2p_post(&message->envelope, message->mirror.address, room.bytes, MPI_BYTE, hint,
                    &message->inner, NULL);
}

static int end(p2p_message_t *message, int rc)
{
    if (NULL != message->mirror.address && message->data.bytes > P2P_SMALL_MESSAGE) {
        p2p_landing_remove(message);
    }
    return p2p_message_end(message, rc);
}

static int start(gpu_request_t *request)
{
    p2p_message_t *message = (p2p_message_t *) request;
    int rc = p2p_message_start(message);
    if (OMPI_SUCCESS == rc && NULL == message->inner) {
        if (P2P_ROUTE_PML == message->route) {
            message->scratch =
                cuda->take(message->data.context, CUDA_POOL_SCRATCH, message->data.bytes);
        }
        rc = NULL != message->scratch ? p2p_post_scratch(message) : post_into_mirror(message);
    }
    return OMPI_SUCCESS == rc ? rc : end(message, rc);
}

/* How much is still to be written into the program's buffer. */
static size_t undelivered(p2p_message_t *message)
{
    const ompi_status_public_t *status = &gpu_request_handle(&message->super)->req_status;
    /* Other pmls may write nothing of a message that is too long. */
    bool was_cut = MPI_ERR_TRUNCATE == status->MPI_ERROR && p2p_pml_is_ob1();
    bool has_data = !status->_cancelled && (MPI_SUCCESS == status->MPI_ERROR || was_cut);
    if (!has_data || message->delivered ||
        (NULL == message->scratch && NULL == message->mirror.address)) {
        return 0;
    }
    return status->_ucount < message->data.bytes ? status->_ucount : message->data.bytes;
}

static void begin_unpack(p2p_message_t *message, size_t bytes)
{
    cuda->job_begin(&message->job, message->data.context, CUDA_STREAM_TRANSFER);
    gpu_data_unpack(&message->job, &message->data, message->scratch->address, bytes);
}

static int deliver_now(p2p_message_t *message, size_t bytes)
{
    if (NULL == message->scratch) {
        return gpu_mirror_upload(&message->mirror, bytes);
    }
    begin_unpack(message, bytes);
    return cuda->job_wait(&message->job);
}

static int start_delivery(p2p_message_t *message, size_t bytes)
{
    if (NULL == message->scratch) {
        return gpu_mirror_upload_start(&message->mirror, bytes);
    }
    begin_unpack(message, bytes);
    return cuda->job_submit(&message->job);
}

static int deliver(p2p_message_t *message, size_t bytes)
{
    if (bytes <= P2P_SMALL_MESSAGE) {
        return deliver_now(message, bytes);
    }
    int rc = message->uploading ? OMPI_SUCCESS : start_delivery(message, bytes);
    message->uploading = true;
    if (OMPI_SUCCESS != rc) {
        return rc;
    }
    return NULL == message->scratch ? gpu_mirror_upload_test(&message->mirror)
                                    : cuda->job_test(&message->job);
}

static int advance(gpu_request_t *request)
{
    p2p_message_t *message = (p2p_message_t *) request;
    int received = p2p_message_test(message);
    if (OPAL_ERR_RESOURCE_BUSY == received) {
        return received;
    }
    size_t bytes = undelivered(message);
    int rc = 0 == bytes ? OMPI_SUCCESS : deliver(message, bytes);
    if (OPAL_ERR_RESOURCE_BUSY == rc) {
        return rc;
    }
    /* The message cannot be had again, so it is worth a second try. */
    if (OMPI_SUCCESS != rc && OMPI_SUCCESS != deliver_now(message, bytes)) {
        return end(message, p2p_fail(&message->envelope, rc));
    }
    bool overflowed = MPI_SUCCESS == received &&
                      gpu_request_handle(request)->req_status._ucount > message->data.bytes;
    return end(message, overflowed ? MPI_ERR_TRUNCATE : received);
}

const gpu_request_ops_t p2p_receive_ops = {
    .start = start,
    .advance = advance,
    .cancel = p2p_message_cancel,
    .destroy = p2p_message_destroy,
};
