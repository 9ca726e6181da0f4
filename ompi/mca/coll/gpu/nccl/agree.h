/* Brings all ranks of a communicator to one verdict on a step that each takes alone. */
#ifndef COLL_GPU_NCCL_AGREE_H
#define COLL_GPU_NCCL_AGREE_H

#include "ompi/mca/coll/gpu/nccl/backend.h"

/** A rank's state. The highest prevails; values from STEP_FAILED up are the caller's to define. */
enum {
    STEP_DONE,
    STEP_PENDING,
    STEP_FAILED
};

/** Laid out as MPI_2INT. */
typedef struct {
    int state;
    int rank; /* the lowest in that state */
} nccl_verdict_t;

nccl_verdict_t nccl_agree(ompi_communicator_t *comm, int state);

/**
 * Calls `poll` until it returns something other than STEP_PENDING, and keeps MPI progressing.
 * Returns once all ranks are done or any has failed, so that nobody waits for a rank that gave up.
 * Ends the job if this rank has failed and the others do not answer.
 */
nccl_verdict_t nccl_agree_when_settled(ompi_communicator_t *comm, int (*poll)(void *subject),
                                       void *subject);

/** Ends the job if a message between the ranks failed: they can no longer stay in step. */
void nccl_check_exchange(int rc);

/** A monotonic clock. */
double nccl_seconds(void);

#endif
