/* Each hook only picks a function, so that common host messages leave after a few tests and a jump.
 */
#include "ompi/hooks/pml.h"

#include "ompi/p2p/receive.h"

#include "ompi/coll/host_only.h"
#include "ompi/core/burst.h"
#include "ompi/core/order.h"
#include "ompi/core/report.h"
#include "ompi/hooks/attach_buffer.h"
#include "ompi/hooks/fast_box.h"
#include "ompi/hooks/first_contact.h"
#include "ompi/hooks/info_keys.h"
#include "ompi/hooks/ob1.h"
#include "ompi/hooks/partitioned.h"
#include "ompi/hooks/smcuda.h"
#include "ompi/hooks/wait_all.h"
#include "ompi/hooks/world.h"
#include "ompi/instance/instance.h"
#include "ompi/p2p/host_receive.h"
#include "ompi/p2p/lookout.h"
#include "ompi/p2p/send.h"
#include "ompi/p2p/space.h"
#include "ompi/p2p/world.h"
#include "opal/runtime/opal_progress.h"

#define SEND(peer, tag, mode, comm) (&(p2p_envelope_t){peer, tag, comm, true, mode, NULL})
#define RECEIVE(peer, tag, comm, matched)                                                          \
    (&(p2p_envelope_t){peer, tag, comm, false, MCA_PML_BASE_SEND_STANDARD, matched})

static bool has_procs;

static __attribute__((noinline)) int other_send(const void *buffer, size_t count,
                                                ompi_datatype_t *type, int peer, int tag,
                                                mca_pml_base_send_mode_t mode,
                                                ompi_communicator_t *comm)
{
    return p2p_send(SEND(peer, tag, mode, comm), buffer, count, type, NULL);
}

static int hook_send(const void *buffer, size_t count, ompi_datatype_t *type, int peer, int tag,
                     mca_pml_base_send_mode_t mode, ompi_communicator_t *comm)
{
    const bool plain = gpu_is_common_host(buffer, type) &&
                       p2p_host_send_is_plain(count * type->super.size, mode, true);
    return (plain ? p2p_pml.pml_send : other_send)(buffer, count, type, peer, tag, mode, comm);
}

static __attribute__((noinline)) int
other_isend(const void *buffer, size_t count, ompi_datatype_t *type, int peer, int tag,
            mca_pml_base_send_mode_t mode, ompi_communicator_t *comm, ompi_request_t **request)
{
    return p2p_send(SEND(peer, tag, mode, comm), buffer, count, type, request);
}

static int hook_isend(const void *buffer, size_t count, ompi_datatype_t *type, int peer, int tag,
                      mca_pml_base_send_mode_t mode, ompi_communicator_t *comm,
                      ompi_request_t **request)
{
    const bool plain = gpu_is_common_host(buffer, type) &&
                       p2p_host_send_is_plain(count * type->super.size, mode, false);
    return (plain ? p2p_pml.pml_isend : other_isend)(buffer, count, type, peer, tag, mode, comm,
                                                     request);
}

static int hook_isend_init(const void *buffer, size_t count, ompi_datatype_t *type, int peer,
                           int tag, mca_pml_base_send_mode_t mode, ompi_communicator_t *comm,
                           ompi_request_t **request)
{
    return p2p_send_init(SEND(peer, tag, mode, comm), buffer, count, type, request);
}

static int receive(const p2p_envelope_t *from, void *buffer, size_t count, ompi_datatype_t *type,
                   ompi_request_t **request, ompi_status_public_t *status)
{
    gpu_data_t data;
    const int rc = p2p_locate(from, &data, buffer, count, type);
    if (OMPI_SUCCESS != rc) {
        return rc;
    }
    if (NULL == data.context) {
        return p2p_host_receive(from, &data, request, status);
    }
    /* The first of many long messages is then copied while the program posts the others. */
    if (data.bytes > GPU_BURST_LONGEST && gpu_requests_running > 0 &&
        !p2p_tag_is_internal(from->tag)) {
        opal_progress();
    }
    return p2p_receive(from, &data, request, status);
}

static __attribute__((noinline)) int other_recv(void *buffer, size_t count, ompi_datatype_t *type,
                                                int peer, int tag, ompi_communicator_t *comm,
                                                ompi_status_public_t *status)
{
    return receive(RECEIVE(peer, tag, comm, NULL), buffer, count, type, NULL, status);
}

static int hook_recv(void *buffer, size_t count, ompi_datatype_t *type, int peer, int tag,
                     ompi_communicator_t *comm, ompi_status_public_t *status)
{
    const size_t room = count * type->super.size;
    mca_pml_base_module_recv_fn_t serve = other_recv;
    if (gpu_is_common_host(buffer, type)) {
        if (p2p_host_receive_is_plain(room, tag, comm)) {
            serve = p2p_pml.pml_recv;
        } else if (p2p_may_look_in_place(room, tag)) {
            serve = p2p_host_receive_in_place;
        }
    }
    return serve(buffer, count, type, peer, tag, comm, status);
}

static __attribute__((noinline)) int other_irecv(void *buffer, size_t count, ompi_datatype_t *type,
                                                 int peer, int tag, ompi_communicator_t *comm,
                                                 ompi_request_t **request)
{
    return receive(RECEIVE(peer, tag, comm, NULL), buffer, count, type, request, NULL);
}

static int hook_irecv(void *buffer, size_t count, ompi_datatype_t *type, int peer, int tag,
                      ompi_communicator_t *comm, ompi_request_t **request)
{
    const size_t room = count * type->super.size;
    mca_pml_base_module_irecv_fn_t serve = other_irecv;
    if (gpu_is_common_host(buffer, type)) {
        if (p2p_host_receive_is_plain(room, tag, comm)) {
            serve = p2p_pml.pml_irecv;
        } else if (p2p_may_look_in_place(room, tag) && !opal_using_threads()) {
            serve = p2p_lookout_post_in_place;
        }
    }
    return serve(buffer, count, type, peer, tag, comm, request);
}

static int hook_irecv_init(void *buffer, size_t count, ompi_datatype_t *type, int peer, int tag,
                           ompi_communicator_t *comm, ompi_request_t **request)
{
    return p2p_receive_init(RECEIVE(peer, tag, comm, NULL), buffer, count, type, request);
}

static int hook_mrecv(void *buffer, size_t count, ompi_datatype_t *type, ompi_message_t **matched,
                      ompi_status_public_t *status)
{
    return receive(RECEIVE((*matched)->peer, MPI_ANY_TAG, (*matched)->comm, matched), buffer, count,
                   type, NULL, status);
}

static int hook_imrecv(void *buffer, size_t count, ompi_datatype_t *type, ompi_message_t **matched,
                       ompi_request_t **request)
{
    return receive(RECEIVE((*matched)->peer, MPI_ANY_TAG, (*matched)->comm, matched), buffer, count,
                   type, request, NULL);
}

static int hook_iprobe(int peer, int tag, ompi_communicator_t *comm, int *found,
                       ompi_status_public_t *status)
{
    return p2p_probe(RECEIVE(peer, tag, comm, NULL), found, status);
}

static int hook_probe(int peer, int tag, ompi_communicator_t *comm, ompi_status_public_t *status)
{
    return p2p_probe(RECEIVE(peer, tag, comm, NULL), NULL, status);
}

static int hook_improbe(int peer, int tag, ompi_communicator_t *comm, int *found,
                        ompi_message_t **matched, ompi_status_public_t *status)
{
    return p2p_probe(RECEIVE(peer, tag, comm, matched), found, status);
}

static int hook_mprobe(int peer, int tag, ompi_communicator_t *comm, ompi_message_t **matched,
                       ompi_status_public_t *status)
{
    return p2p_probe(RECEIVE(peer, tag, comm, matched), NULL, status);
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

static int hook_add_comm(ompi_communicator_t *comm)
{
    gpu_order_adopt(comm);
    coll_host_only_adopt(comm);
    return p2p_pml.pml_add_comm(comm);
}

static int hook_del_comm(ompi_communicator_t *comm)
{
    gpu_order_forget(comm);
    return p2p_pml.pml_del_comm(comm);
}

static void drain(void)
{
    p2p_world_drain();
    p2p_probed_forget();
}

static int add_procs(ompi_proc_t **procs, size_t count)
{
    if (GPU_PML_OB1 != p2p_pml_kind) {
        return p2p_pml.pml_add_procs(procs, count);
    }
    p2p_smcuda_displace(procs, count);
    int rc = p2p_pml.pml_add_procs(procs, count);
    if (OMPI_SUCCESS == rc) {
        p2p_ob1_install();
    }
    return rc;
}

static int hook_add_procs(ompi_proc_t **procs, size_t count)
{
    p2p_partitioned_install();
    if (has_procs) {
        return add_procs(procs, count);
    }
    has_procs = true;
    gpu_report_find_ranks(); /* Open MPI 6.0 may finish the modex only just before this. */
    ompi_mpi_instance_append_finalize(drain); /* It then runs before the communicators go. */
    const int rc = add_procs(procs, count);
    p2p_first_contact_install();
    return rc;
}

void p2p_install(void)
{
    p2p_pml_adopt();
    p2p_ticket_init();
    p2p_avoid_unsafe_fast_boxes();
    p2p_attach_buffer_install();
    p2p_world_hook_install();
    gpu_info_keys_install();
    gpu_wait_all_install();
    mca_pml.pml_add_procs = hook_add_procs;
    mca_pml.pml_add_comm = hook_add_comm;
    mca_pml.pml_del_comm = hook_del_comm;
    mca_pml.pml_send = hook_send;
    mca_pml.pml_isend = hook_isend;
    mca_pml.pml_isend_init = hook_isend_init;
    mca_pml.pml_recv = hook_recv;
    mca_pml.pml_irecv = hook_irecv;
    mca_pml.pml_irecv_init = hook_irecv_init;
    mca_pml.pml_start = hook_start;
    mca_pml.pml_mrecv = hook_mrecv;
    mca_pml.pml_imrecv = hook_imrecv;
    if (p2p_takes_tickets) {
        mca_pml.pml_iprobe = hook_iprobe;
        mca_pml.pml_probe = hook_probe;
        mca_pml.pml_improbe = hook_improbe;
        mca_pml.pml_mprobe = hook_mprobe;
    }
}

void p2p_uninstall(void)
{
    has_procs = false;
    p2p_first_contact_uninstall();
    if (hook_send == mca_pml.pml_send) {
        mca_pml = p2p_pml;
    }
    p2p_inner_finalize();
    p2p_lookouts_finalize();
    p2p_spaces_finalize();
    p2p_ob1_uninstall();
    p2p_smcuda_restore();
    p2p_partitioned_uninstall();
    p2p_attach_buffer_uninstall();
    p2p_world_hook_uninstall();
    gpu_info_keys_uninstall();
    gpu_wait_all_uninstall();
}
