/* The patch to the pml's table. Host messages leave it after one test, with no driver call. */
#include "ompi/p2p/p2p.h"

#include "ompi/p2p/message.h"

#include "ompi/message/message.h"
#include "ompi/p2p/attach_buffer.h"
#include "ompi/p2p/btl_hook.h"
#include "ompi/p2p/link.h"
#include "ompi/p2p/partitioned.h"
#include "ompi/p2p/route.h"
#include "ompi/p2p/smcuda.h"

mca_pml_base_module_t p2p_pml;
static bool direct;

#define SEND(peer, tag, mode, comm) (&(p2p_envelope_t){peer, tag, comm, true, mode, NULL})
#define RECEIVE(peer, tag, comm, matched)                                                          \
    (&(p2p_envelope_t){peer, tag, comm, false, MCA_PML_BASE_SEND_STANDARD, matched})

static int locate(const p2p_envelope_t *envelope, const void *buffer, size_t count,
                  ompi_datatype_t *type, gpu_data_t *data)
{
    /* A send that we give up leaves its receiver waiting, so one failure is not enough. */
    int rc = gpu_data_locate(data, buffer, count, type);
    rc = OMPI_SUCCESS == rc ? rc : gpu_data_locate(data, buffer, count, type);
    return OMPI_SUCCESS == rc ? rc : p2p_fail(envelope, rc);
}

static int dispatch(const p2p_envelope_t *envelope, const void *buffer, size_t count,
                    ompi_datatype_t *type, ompi_request_t **request, ompi_status_public_t *status)
{
    gpu_data_t data;
    int rc = locate(envelope, buffer, count, type, &data);
    if (OMPI_SUCCESS != rc) {
        return rc;
    }
    if (NULL == data.context) {
        return p2p_post_host(envelope, &data, request, status);
    }
    return p2p_submit(envelope, &data, false, request, status);
}

static int init_persistent(const p2p_envelope_t *to, const void *buffer, size_t count,
                           ompi_datatype_t *type, ompi_request_t **request)
{
    gpu_data_t data;
    int rc = locate(to, buffer, count, type, &data);
    if (OMPI_SUCCESS != rc) {
        return rc;
    }
    /* ob1 would restart a large buffered send from stale bytes in the attached buffer. */
    bool is_buffered = to->is_send && MCA_PML_BASE_SEND_BUFFERED == to->mode;
    if (NULL != data.context || is_buffered) {
        return p2p_submit(to, &data, true, request, NULL);
    }
    return to->is_send ? p2p_pml.pml_isend_init(buffer, count, type, to->peer, to->tag, to->mode,
                                                to->comm, request)
                       : p2p_pml.pml_irecv_init(data.buffer, count, type, to->peer, to->tag,
                                                to->comm, request);
}

/* Each hook only picks a function, so that it compiles to a few tests and a jump. */
static __attribute__((noinline)) int other_send(const void *buffer, size_t count,
                                                ompi_datatype_t *type, int peer, int tag,
                                                mca_pml_base_send_mode_t mode,
                                                ompi_communicator_t *comm)
{
    return dispatch(SEND(peer, tag, mode, comm), buffer, count, type, NULL, MPI_STATUS_IGNORE);
}

static int hook_send(const void *buffer, size_t count, ompi_datatype_t *type, int peer, int tag,
                     mca_pml_base_send_mode_t mode, ompi_communicator_t *comm)
{
    return (gpu_is_common_host(buffer, type) ? p2p_pml.pml_send : other_send)(
        buffer, count, type, peer, tag, mode, comm);
}

static __attribute__((noinline)) int
other_isend(const void *buffer, size_t count, ompi_datatype_t *type, int peer, int tag,
            mca_pml_base_send_mode_t mode, ompi_communicator_t *comm, ompi_request_t **request)
{
    return dispatch(SEND(peer, tag, mode, comm), buffer, count, type, request, NULL);
}

static int hook_isend(const void *buffer, size_t count, ompi_datatype_t *type, int peer, int tag,
                      mca_pml_base_send_mode_t mode, ompi_communicator_t *comm,
                      ompi_request_t **request)
{
    return (gpu_is_common_host(buffer, type) ? p2p_pml.pml_isend : other_isend)(
        buffer, count, type, peer, tag, mode, comm, request);
}

static int hook_isend_init(const void *buffer, size_t count, ompi_datatype_t *type, int peer,
                           int tag, mca_pml_base_send_mode_t mode, ompi_communicator_t *comm,
                           ompi_request_t **request)
{
    return init_persistent(SEND(peer, tag, mode, comm), buffer, count, type, request);
}

static __attribute__((noinline)) int other_recv(void *buffer, size_t count, ompi_datatype_t *type,
                                                int peer, int tag, ompi_communicator_t *comm,
                                                ompi_status_public_t *status)
{
    return dispatch(RECEIVE(peer, tag, comm, NULL), buffer, count, type, NULL, status);
}

static int hook_recv(void *buffer, size_t count, ompi_datatype_t *type, int peer, int tag,
                     ompi_communicator_t *comm, ompi_status_public_t *status)
{
    return (gpu_is_common_host(buffer, type) ? p2p_pml.pml_recv : other_recv)(
        buffer, count, type, peer, tag, comm, status);
}

static __attribute__((noinline)) int other_irecv(void *buffer, size_t count, ompi_datatype_t *type,
                                                 int peer, int tag, ompi_communicator_t *comm,
                                                 ompi_request_t **request)
{
    return dispatch(RECEIVE(peer, tag, comm, NULL), buffer, count, type, request, NULL);
}

static int hook_irecv(void *buffer, size_t count, ompi_datatype_t *type, int peer, int tag,
                      ompi_communicator_t *comm, ompi_request_t **request)
{
    return (gpu_is_common_host(buffer, type) ? p2p_pml.pml_irecv : other_irecv)(
        buffer, count, type, peer, tag, comm, request);
}

static int hook_irecv_init(void *buffer, size_t count, ompi_datatype_t *type, int peer, int tag,
                           ompi_communicator_t *comm, ompi_request_t **request)
{
    return init_persistent(RECEIVE(peer, tag, comm, NULL), buffer, count, type, request);
}

static int hook_mrecv(void *buffer, size_t count, ompi_datatype_t *type, ompi_message_t **matched,
                      ompi_status_public_t *status)
{
    return dispatch(RECEIVE((*matched)->peer, MPI_ANY_TAG, (*matched)->comm, matched), buffer,
                    count, type, NULL, status);
}

static int hook_imrecv(void *buffer, size_t count, ompi_datatype_t *type, ompi_message_t **matched,
                       ompi_request_t **request)
{
    return dispatch(RECEIVE((*matched)->peer, MPI_ANY_TAG, (*matched)->comm, matched), buffer,
                    count, type, request, NULL);
}

/* Open MPI's collectives start arrays this way, and the pml would skip our requests in them. */
static int hook_start(size_t count, ompi_request_t **requests)
{
    int rc = OMPI_SUCCESS;
    for (size_t i = 0; i < count && OMPI_SUCCESS == rc; i++) {
        if (NULL != requests[i]) {
            bool ours = OMPI_REQUEST_COLL == requests[i]->req_type;
            rc = (ours ? requests[i]->req_start : p2p_pml.pml_start)(1, &requests[i]);
        }
    }
    return rc;
}

static int hook_add_procs(ompi_proc_t **procs, size_t count)
{
    p2p_partitioned_install();
    if (!p2p_pml_is_ob1()) {
        return p2p_pml.pml_add_procs(procs, count);
    }
    p2p_smcuda_displace(procs, count);
    int rc = p2p_pml.pml_add_procs(procs, count);
    if (OMPI_SUCCESS == rc) {
        p2p_btl_hook_install();
    }
    for (size_t i = 0; i < count && direct && OMPI_SUCCESS == rc; i++) {
        rc = p2p_link_create(procs[i]);
    }
    return rc;
}

void p2p_install(bool is_direct)
{
    direct = is_direct;
    p2p_route_init(direct);
    p2p_attach_buffer_install();
    p2p_pml = mca_pml;
    mca_pml.pml_add_procs = hook_add_procs;
    mca_pml.pml_send = hook_send;
    mca_pml.pml_isend = hook_isend;
    mca_pml.pml_isend_init = hook_isend_init;
    mca_pml.pml_recv = hook_recv;
    mca_pml.pml_irecv = hook_irecv;
    mca_pml.pml_irecv_init = hook_irecv_init;
    mca_pml.pml_start = hook_start;
    mca_pml.pml_mrecv = hook_mrecv;
    mca_pml.pml_imrecv = hook_imrecv;
}

void p2p_uninstall(void)
{
    if (hook_send == mca_pml.pml_send) {
        mca_pml = p2p_pml;
    }
    p2p_links_destroy();
    p2p_btl_hook_uninstall();
    p2p_smcuda_restore();
    p2p_partitioned_uninstall();
    p2p_attach_buffer_uninstall();
}
