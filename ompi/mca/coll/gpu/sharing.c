/* The handshake by which the ranks of a node map each other's inputs. */
#include "ompi/mca/coll/gpu/sharing.h"

void coll_sharing_init(coll_sharing_t *sharing, const coll_plan_t *plan, coll_batch_t batch,
                       bool enabled)
{
    *sharing = (coll_sharing_t){.plan = plan, .batch = batch, .tag = batch.tag};
    if (enabled && plan->layout->neighbour_count > 1) {
        sharing->neighbours =
            coll_allocate(plan->layout->neighbour_count, sizeof(coll_neighbour_t));
    }
}

void coll_sharing_free(coll_sharing_t *sharing)
{
    coll_batch_free(&sharing->batch);
    free(sharing->neighbours);
}

static int places(const coll_sharing_t *sharing)
{
    return NULL == sharing->neighbours ? 0 : sharing->plan->layout->neighbour_count;
}

static int rank_at(const coll_sharing_t *sharing, int place)
{
    return sharing->plan->layout->neighbours[place];
}

/* Other memory would be copied to scratch whole. As messages it is copied a part at a time. */
static bool is_exportable(const gpu_data_t *input)
{
    cuda_memory_t memory;
    return OMPI_SUCCESS == cuda->locate(input->buffer, &memory) && memory.exportable &&
           (uintptr_t) input->buffer + input->bytes <= memory.base + memory.size;
}

void coll_sharing_start(coll_sharing_t *sharing, cuda_context_t *context, const gpu_data_t *input)
{
    sharing->phase = COLL_SHARING_LENDING;
    sharing->context = context;
    for (int place = 0; place < places(sharing); place++) {
        sharing->neighbours[place] = (coll_neighbour_t){0};
    }
    sharing->offer.made = places(sharing) > 0 && NULL != input && is_exportable(input) &&
                          OMPI_SUCCESS == cuda->lend(input->buffer, input->bytes, &sharing->loan);
}

/* Offering only what is ready keeps a borrower from waiting for data that will never be. */
static bool loan_is_settled(coll_sharing_t *sharing)
{
    const int rc = sharing->offer.made ? cuda->loan_test(&sharing->loan) : OMPI_SUCCESS;
    if (OPAL_ERR_RESOURCE_BUSY == rc) {
        return false;
    }
    if (OMPI_SUCCESS != rc) {
        coll_sharing_end(sharing);
    }
    sharing->offer.offer = sharing->loan.offer;
    return true;
}

static void exchange_offers(coll_sharing_t *sharing)
{
    sharing->batch.tag = sharing->tag;
    for (int place = 0; place < places(sharing); place++) {
        const int rank = rank_at(sharing, place);
        if (rank != sharing->plan->rank) {
            coll_offer_t *theirs = &sharing->neighbours[place].offer;
            coll_batch_receive(&sharing->batch, coll_bytes(theirs, sizeof(*theirs)), rank);
            coll_batch_send(&sharing->batch, coll_bytes(&sharing->offer, sizeof(*theirs)), rank);
        }
    }
}

static void map_offers(coll_sharing_t *sharing)
{
    const coll_level_t *level = &sharing->plan->level[0];
    if (NULL == sharing->context || level->own >= level->owners) {
        return;
    }
    for (int place = 0; place < places(sharing); place++) {
        coll_neighbour_t *neighbour = &sharing->neighbours[place];
        neighbour->mapped = neighbour->offer.made &&
                            OMPI_SUCCESS == cuda->borrow(&neighbour->offer.offer, sharing->context,
                                                         &neighbour->view);
    }
}

static bool views_are_settled(coll_sharing_t *sharing)
{
    for (int place = 0; place < places(sharing); place++) {
        coll_neighbour_t *neighbour = &sharing->neighbours[place];
        const int rc = neighbour->mapped ? cuda->view_test(&neighbour->view) : OMPI_SUCCESS;
        if (OPAL_ERR_RESOURCE_BUSY == rc) {
            return false;
        }
        if (OMPI_SUCCESS != rc) {
            cuda->view_end(&neighbour->view);
            neighbour->mapped = false;
        }
    }
    return true;
}

static void exchange_answers(coll_sharing_t *sharing)
{
    sharing->batch.tag = sharing->tag - 1;
    for (int place = 0; place < places(sharing); place++) {
        coll_neighbour_t *neighbour = &sharing->neighbours[place];
        const int rank = rank_at(sharing, place);
        if (sharing->offer.made && rank != sharing->plan->rank) {
            coll_batch_receive(&sharing->batch, coll_bytes(&neighbour->borrower, sizeof(bool)),
                               rank);
        }
        if (neighbour->offer.made) {
            coll_batch_send(&sharing->batch, coll_bytes(&neighbour->mapped, sizeof(bool)), rank);
        }
    }
}

bool coll_sharing_settled(coll_sharing_t *sharing)
{
    if (COLL_SHARING_LENDING == sharing->phase && loan_is_settled(sharing)) {
        exchange_offers(sharing);
        sharing->phase = COLL_SHARING_OFFERING;
    }
    if (COLL_SHARING_OFFERING == sharing->phase && coll_batch_done(&sharing->batch)) {
        map_offers(sharing);
        sharing->phase = COLL_SHARING_MAPPING;
    }
    if (COLL_SHARING_MAPPING == sharing->phase && views_are_settled(sharing)) {
        exchange_answers(sharing);
        sharing->phase = COLL_SHARING_ANSWERING;
    }
    return COLL_SHARING_ANSWERING == sharing->phase && coll_batch_done(&sharing->batch);
}

const coll_neighbour_t *coll_sharing_with(const coll_sharing_t *sharing, int rank)
{
    static const coll_neighbour_t stranger;
    const coll_seat_t *seats = sharing->plan->layout->seats;
    if (0 == places(sharing) || seats[rank].node != seats[sharing->plan->rank].node) {
        return &stranger;
    }
    return &sharing->neighbours[seats[rank].place];
}

void coll_sharing_acknowledge(coll_sharing_t *sharing, coll_batch_t *batch, bool last)
{
    for (int place = 0; place < places(sharing); place++) {
        coll_neighbour_t *neighbour = &sharing->neighbours[place];
        if (neighbour->borrower) {
            coll_batch_receive(batch, coll_bytes(NULL, 0), rank_at(sharing, place));
        }
        if (neighbour->mapped) {
            /* The lender may free its buffer as soon as it has heard from us. */
            if (last) {
                cuda->view_end(&neighbour->view);
            }
            coll_batch_send(batch, coll_bytes(NULL, 0), rank_at(sharing, place));
        }
    }
}

void coll_sharing_end(coll_sharing_t *sharing)
{
    if (sharing->offer.made) {
        cuda->loan_end(&sharing->loan);
        sharing->offer.made = false;
    }
}
