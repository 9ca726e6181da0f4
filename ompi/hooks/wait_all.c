#include "ompi/core/request.h"

#include "ompi/hooks/wait_all.h"

static ompi_request_wait_all_fn_t own_wait_all;

static bool holds_failure(size_t count, ompi_request_t **requests)
{
    for (size_t i = 0; gpu_request_has_failed && i < count; i++) {
        if (OMPI_REQUEST_INACTIVE != requests[i]->req_state && gpu_request_done(requests[i]) &&
            MPI_SUCCESS != requests[i]->req_status.MPI_ERROR) {
            return true;
        }
    }
    return false;
}

/* A persistent request is inactive afterwards. Another thread may end any other just too late for
 * the first look, but the wait frees none that has failed. */
static int wait_all(size_t count, ompi_request_t **requests, ompi_status_public_t *statuses)
{
    const bool had_failed = holds_failure(count, requests);
    const int rc = own_wait_all(count, requests, statuses);
    return OMPI_SUCCESS == rc && (had_failed || holds_failure(count, requests)) ? MPI_ERR_IN_STATUS
                                                                                : rc;
}

void gpu_wait_all_install(void)
{
    if (OMPI_MAJOR_VERSION >= 6 || OMPI_RELEASE_VERSION >= 10) {
        own_wait_all = ompi_request_functions.req_wait_all;
        ompi_request_functions.req_wait_all = wait_all;
    }
}

void gpu_wait_all_uninstall(void)
{
    if (wait_all == ompi_request_functions.req_wait_all) {
        ompi_request_functions.req_wait_all = own_wait_all;
    }
}
