#include "ompi/p2p/pull.h"

#include <stdlib.h>

#include "ompi/p2p/landing.h"

/* More would not be faster, and each keeps a mapping beyond the cache's bound. A peer may always
 * have one, since all the others may be waiting for a GPU that waits for it. */
enum {
    MAX_PULLS = 32
};

typedef struct {
    gpu_task_t task;
    p2p_get_t get;
    p2p_link_t *link;
    cuda_offer_t offer;
    p2p_message_t *landing;
    gpu_data_t target;
    uint64_t serial; /**< of the context that a host target borrows, else 0 */
    enum {
        QUEUED,
        BORROWED,
        COPYING
    } state;
    cuda_view_t view;
    cuda_job_t job;
    cuda_counter_t reason;
} pull_t;

static atomic_int pulls_running;

static int borrow_context(pull_t *pull)
{
    pull->target.context = cuda->any_context();
    pull->serial = NULL == pull->target.context ? 0 : cuda->context_serial(pull->target.context);
    if (0 == pull->serial) {
        cuda->count(pull->reason = cuda_fallback_peer_unreachable, 1);
        return OMPI_ERR_UNREACH;
    }
    return OMPI_SUCCESS;
}

static int find_target(pull_t *pull)
{
    pull->landing = p2p_landing_find(pull->get.local_address);
    if (NULL != pull->landing) {
        pull->target = pull->landing->data;
        return OMPI_SUCCESS;
    }
    int rc = gpu_data_locate(&pull->target, pull->get.local_address, pull->get.size, MPI_BYTE);
    if (OMPI_SUCCESS == rc && NULL == pull->target.context) {
        return borrow_context(pull);
    }
    return rc;
}

static int borrow(pull_t *pull)
{
    int rc = find_target(pull);
    if (OMPI_SUCCESS == rc && ompi_proc_local() == pull->link->proc &&
        NULL != pull->target.contiguous) {
        /* Unlike a kernel, a copy reaches every GPU of this process. */
        pull->view.address = (void *) (pull->offer.base + pull->offer.offset);
        pull->view.event = (void *) pull->offer.local_event;
        return OMPI_SUCCESS;
    }
    return OMPI_SUCCESS == rc ? cuda->borrow(&pull->offer, pull->target.context, &pull->view) : rc;
}

static int step(pull_t *pull)
{
    /* The program may reset a GPU while it receives into host memory, and our events go with it. */
    if (0 != pull->serial && pull->serial != cuda->context_serial(pull->target.context)) {
        cuda->count(pull->reason = cuda_fallback_peer_unreachable, 1);
        return OMPI_ERR_UNREACH;
    }
    int rc = OMPI_SUCCESS;
    if (QUEUED == pull->state) {
        if (pulls_running >= MAX_PULLS && pull->link->pulls_running > 0) {
            return OPAL_ERR_RESOURCE_BUSY;
        }
        pulls_running++;
        pull->link->pulls_running++;
        pull->state = BORROWED;
        rc = borrow(pull);
    }
    if (OMPI_SUCCESS == rc && BORROWED == pull->state &&
        OMPI_SUCCESS == (rc = cuda->view_test(&pull->view))) {
        pull->state = COPYING;
        cuda->job_begin(&pull->job, pull->target.context, CUDA_STREAM_TRANSFER);
        gpu_data_unpack(&pull->job, &pull->target, pull->view.address, pull->get.size);
        rc = cuda->job_submit(&pull->job);
    }
    return OMPI_SUCCESS == rc ? cuda->job_test(&pull->job) : rc;
}

static bool advance(gpu_task_t *task)
{
    pull_t *pull = (pull_t *) task;
    int rc = step(pull);
    if (OPAL_ERR_RESOURCE_BUSY == rc) {
        return false;
    }
    bool worked = OMPI_SUCCESS == rc;
    cuda->view_end(&pull->view);
    pulls_running--;
    pull->link->pulls_running--;
    if (worked) {
        cuda->count(pull->offer.in_scratch ? cuda_bytes_scratch : cuda_bytes_direct,
                    pull->get.size);
    }
    if (NULL != pull->landing) {
        pull->landing->delivered = worked;
    }
    p2p_link_note_pull(pull->link, worked, pull->reason);
    p2p_get_complete(&pull->get, worked);
    free(pull);
    return true;
}

int p2p_pull_from_device(const p2p_get_t *get, p2p_link_t *link)
{
    pull_t *pull = malloc(sizeof(*pull));
    if (NULL == pull) {
        return OMPI_ERR_OUT_OF_RESOURCE;
    }
    *pull = (pull_t){
        .task.advance = advance, .get = *get, .link = link, .reason = cuda_fallback_ipc_refused};
    if (NULL == link || !p2p_link_offer(link, get->remote_address, &pull->offer)) {
        free(pull);
        return OMPI_ERR_UNREACH;
    }
    /* Start the copy now, so that it overlaps with what the program does before it waits. */
    if (!advance(&pull->task)) {
        gpu_task_start(&pull->task);
    }
    return OMPI_SUCCESS;
}
