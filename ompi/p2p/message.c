#include "ompi/p2p/message.h"

#include "ompi/p2p/partitioned.h"
#include "ompi/p2p/route.h"

static int post(const p2p_envelope_t *to, void *buffer, size_t count, ompi_datatype_t *type,
                ompi_request_t **request, ompi_status_public_t *status)
{
    if (to->is_send) {
        return request
                   ? p2p_pml.pml_isend(buffer, count, type, to->peer, to->tag, to->mode, to->comm,
                                       request)
                   : p2p_pml.pml_send(buffer, count, type, to->peer, to->tag, to->mode, to->comm);
    }
    if (NULL != to->matched) {
        return request ? p2p_pml.pml_imrecv(buffer, count, type, to->matched, request)
                       : p2p_pml.pml_mrecv(buffer, count, type, to->matched, status);
    }
    return request ? p2p_pml.pml_irecv(buffer, count, type, to->peer, to->tag, to->comm, request)
                   : p2p_pml.pml_recv(buffer, count, type, to->peer, to->tag, to->comm, status);
}

int p2p_post(const p2p_envelope_t *envelope, void *buffer, size_t count, ompi_datatype_t *type,
             cuda_hint_t hint, ompi_request_t **request, ompi_status_public_t *status)
{
    cuda->hint(buffer, hint);
    int rc = post(envelope, buffer, count, type, request, status);
    cuda->hint(NULL, CUDA_HINT_NONE);
    return rc;
}

int p2p_post_host(const p2p_envelope_t *envelope, const gpu_data_t *data, ompi_request_t **request,
                  ompi_status_public_t *status)
{
    /* An empty receive may point at device memory, and ob1 would put a long message there. */
    cuda_hint_t hint = !envelope->is_send && 0 == data->bytes ? CUDA_HINT_LANDING : CUDA_HINT_HOST;
    return p2p_post(envelope, data->buffer, data->count, data->type, hint, request, status);
}

int p2p_post_scratch(p2p_message_t *message)
{
    return p2p_post(&message->envelope, message->scratch->address, message->data.bytes, MPI_BYTE,
                    CUDA_HINT_DEVICE, &message->inner, NULL);
}

static int post_device(const p2p_envelope_t *envelope, const gpu_data_t *data, p2p_route_t route,
                       ompi_request_t **request, ompi_status_public_t *status)
{
    int rc = P2P_ROUTE_PML == route ? cuda->await_default_stream(data->context) : OMPI_SUCCESS;
    if (OMPI_SUCCESS != rc) {
        return p2p_fail(envelope, rc);
    }
    /* As bytes, since the pml would classify the base address and not the data's. */
    return p2p_post(envelope, data->contiguous, data->bytes, MPI_BYTE, CUDA_HINT_DEVICE, request,
                    status);
}

static bool goes_as_it_is(const gpu_data_t *data, p2p_route_t route)
{
    return P2P_ROUTE_STAGED != route && NULL != data->contiguous;
}

int p2p_submit(const p2p_envelope_t *envelope, const gpu_data_t *data, bool persistent,
               ompi_request_t **request, ompi_status_public_t *status)
{
    p2p_route_t route = persistent ? P2P_ROUTE_STAGED : p2p_route(envelope, data);
    if (goes_as_it_is(data, route)) {
        return post_device(envelope, data, route, request, status);
    }

    p2p_message_t *message =
        gpu_request_create(sizeof(*message), envelope->is_send ? &p2p_send_ops : &p2p_receive_ops,
                           envelope->comm, persistent);
    if (NULL == message) {
        return OMPI_ERR_OUT_OF_RESOURCE;
    }
    message->envelope = *envelope;
    message->data = *data;
    message->route = route;
    OMPI_DATATYPE_RETAIN(data->type);

    ompi_request_t *waited_for;
    int rc = gpu_request_issue(&message->super, NULL != request ? request : &waited_for);
    return OMPI_SUCCESS != rc || NULL != request ? rc : gpu_request_finish(waited_for, status);
}

int p2p_message_start(p2p_message_t *message)
{
    gpu_data_t *data = &message->data;
    if (!gpu_request_handle(&message->super)->req_persistent) {
        return OMPI_SUCCESS;
    }
    int rc = gpu_data_locate(data, data->buffer, data->count, data->type);
    if (OMPI_SUCCESS != rc) {
        return p2p_fail(&message->envelope, rc);
    }
    if (NULL == data->context) {
        return p2p_post_host(&message->envelope, data, &message->inner, NULL);
    }
    message->route = p2p_route(&message->envelope, data);
    return goes_as_it_is(data, message->route)
               ? post_device(&message->envelope, data, message->route, &message->inner, NULL)
               : OMPI_SUCCESS;
}

int p2p_message_test(p2p_message_t *message)
{
    ompi_status_public_t *status = &gpu_request_handle(&message->super)->req_status;
    if (NULL != message->inner) {
        if (REQUEST_COMPLETED != __atomic_load_n(&message->inner->req_complete, __ATOMIC_ACQUIRE)) {
            return OPAL_ERR_RESOURCE_BUSY;
        }
        *status = message->inner->req_status;
        ompi_request_free(&message->inner);
        message->inner = NULL;
    }
    return status->MPI_ERROR;
}

int p2p_message_end(p2p_message_t *message, int rc)
{
    gpu_mirror_release(&message->mirror);
    cuda->release(message->scratch);
    message->scratch = NULL;
    message->inner = NULL;
    message->job = (cuda_job_t){0};
    message->delivered = message->uploading = false;
    return rc;
}

int p2p_fail(const p2p_envelope_t *envelope, int rc)
{
    const char *what =
        envelope->is_send ? "read the buffer of a send" : "write the buffer of a receive";
    /* Open MPI's collectives would leave the other ranks waiting, and partitions ignore errors. */
    if (envelope->tag < MPI_ANY_TAG || p2p_partitioned_in_use()) {
        cuda->fatal("cannot %s inside a collective or partitioned call, which cannot report that.",
                    what);
    }
    cuda->error("cannot %s, so the call fails.", what);
    return rc;
}

void p2p_message_cancel(gpu_request_t *request)
{
    p2p_message_t *message = (p2p_message_t *) request;
    if (NULL != message->inner) {
        ompi_request_cancel(message->inner);
    }
}

void p2p_message_destroy(gpu_request_t *request)
{
    OMPI_DATATYPE_RELEASE(((p2p_message_t *) request)->data.type);
}
