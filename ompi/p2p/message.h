/* A send or a receive of device data, on its way down to the selected pml. */
#ifndef OMPI_CUDA_P2P_MESSAGE_H
#define OMPI_CUDA_P2P_MESSAGE_H

#include "ompi/gpu/mirror.h"
#include "ompi/gpu/request.h"

#include "ompi/communicator/communicator.h"
#include "ompi/mca/pml/pml.h"

/** The selected pml's own table. */
extern mca_pml_base_module_t p2p_pml;

typedef struct {
    int peer;
    int tag;
    ompi_communicator_t *comm;
    bool is_send;
    mca_pml_base_send_mode_t mode;
    struct ompi_message_t **matched; /**< for a matched receive, whose start consumes it */
} p2p_envelope_t;

typedef enum {
    P2P_ROUTE_STAGED, /**< through host memory */
    P2P_ROUTE_LINK,   /**< ob1 takes device memory, and our link moves it */
    P2P_ROUTE_PML,    /**< the pml moves device memory itself, unordered with any stream */
} p2p_route_t;

/** A message that needs more than the pml does: staging, packing, or starting again. */
typedef struct {
    gpu_request_t super;
    p2p_envelope_t envelope;
    gpu_data_t data;
    p2p_route_t route;
    ompi_request_t *inner;
    gpu_mirror_t mirror;
    cuda_buffer_t *scratch;
    cuda_job_t job;
    bool delivered; /**< the link wrote straight into `data`, past the mirror */
    bool uploading;
} p2p_message_t;

extern const gpu_request_ops_t p2p_send_ops, p2p_receive_ops;

/** Hands the arguments to the pml, which waits if `request` is NULL. `hint` says what `buffer` is.
 */
int p2p_post(const p2p_envelope_t *envelope, void *buffer, size_t count, ompi_datatype_t *type,
             cuda_hint_t hint, ompi_request_t **request, ompi_status_public_t *status);

/** As `p2p_post`, for data that has no context. */
int p2p_post_host(const p2p_envelope_t *envelope, const gpu_data_t *data, ompi_request_t **request,
                  ompi_status_public_t *status);

/** Posts the message's scratch in place of its data, as `inner`. */
int p2p_post_scratch(p2p_message_t *message);

/** As `p2p_post`, for any device data. */
int p2p_submit(const p2p_envelope_t *envelope, const gpu_data_t *data, bool persistent,
               ompi_request_t **request, ompi_status_public_t *status);

/**
 * Begins a start. If the pml can take the buffer as it is, that sets `inner`. Persistent messages
 * locate their buffer anew, since the GPU may have been reset.
 */
int p2p_message_start(p2p_message_t *message);

/** OPAL_ERR_RESOURCE_BUSY while the pml is at work, then its result, with the status copied. */
int p2p_message_test(p2p_message_t *message);

/** Frees what one start took, and returns `rc`. */
int p2p_message_end(p2p_message_t *message, int rc);

/** Says that the GPU failed. Returns the error, or ends the job if it would not reach the program.
 */
int p2p_fail(const p2p_envelope_t *envelope, int rc);

void p2p_message_cancel(gpu_request_t *request);
void p2p_message_destroy(gpu_request_t *request);

#endif
