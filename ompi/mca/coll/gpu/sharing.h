/*
 * Lets the ranks of a node read each other's inputs in place. Each offers its input to the others,
 * and each that was offered one answers whether it could map it. Any other pair sends the data.
 */
#ifndef COLL_GPU_SHARING_H
#define COLL_GPU_SHARING_H

#include "ompi/mca/coll/gpu/batch.h"
#include "ompi/mca/coll/gpu/plan.h"

enum {
    COLL_SHARING_TAGS = 2
};

typedef struct {
    cuda_offer_t offer;
    bool made;
} coll_offer_t;

typedef struct {
    coll_offer_t offer;
    cuda_view_t view;
    bool mapped;   /**< we read its input through `view` */
    bool borrower; /**< it reads ours */
} coll_neighbour_t;

typedef struct {
    const coll_plan_t *plan;
    coll_batch_t batch;
    int tag;
    enum {
        COLL_SHARING_LENDING,
        COLL_SHARING_OFFERING,
        COLL_SHARING_MAPPING,
        COLL_SHARING_ANSWERING,
    } phase;
    cuda_context_t *context;
    cuda_loan_t loan;
    coll_offer_t offer;
    coll_neighbour_t *neighbours; /**< by place; NULL if the ranks do not share */
} coll_sharing_t;

/** `enabled` must be the same on all ranks. */
void coll_sharing_init(coll_sharing_t *sharing, const coll_plan_t *plan, coll_batch_t batch,
                       bool enabled);
void coll_sharing_free(coll_sharing_t *sharing);

/** `context` is where this rank folds, or NULL on the host. `input` is NULL if it is not for loan.
 */
void coll_sharing_start(coll_sharing_t *sharing, cuda_context_t *context, const gpu_data_t *input);

/** Advances the handshake without waiting. */
bool coll_sharing_settled(coll_sharing_t *sharing);

/** What was settled with `rank`, which may be any rank of the communicator. */
const coll_neighbour_t *coll_sharing_with(const coll_sharing_t *sharing, int rank);

/** Posts "I have read this chunk" to the lenders, and its receipt from the borrowers. */
void coll_sharing_acknowledge(coll_sharing_t *sharing, coll_batch_t *batch, bool last);

/** Once the last acknowledgements have arrived. */
void coll_sharing_end(coll_sharing_t *sharing);

#endif
