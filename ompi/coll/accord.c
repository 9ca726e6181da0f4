#include "ompi/coll/accord.h"

#include "ompi/coll/host_only.h"
#include "ompi/coll/lower.h"
#include "ompi/coll/tag.h"
#include "ompi/core/peer.h"
#include "opal/runtime/opal_progress.h"

enum {
    WANTS_SCHEDULE = 1,
    WITHOUT_IPC = 2,
    ONLY_HOST = 4,
    CANNOT_MEET = 8
};

/* Joining the boards takes as long as about this many votes, so a short-lived communicator does
 * not. */
#define VOTES_BEFORE_JOINING 16

bool coll_may_vote(const coll_call_t *call)
{
    const coll_module_t *module = call->module;
    if (OMPI_COMM_IS_INTER(call->comm) || coll_sees_no_gpu()) {
        return false;
    }
    if (COLL_NONBLOCKING == call->form) {
        return !module->votes_are_over && coll_tags_allow_delay(module, coll_lower_module(call));
    }
    while (module->votes_ended != module->votes_called) {
        opal_progress();
    }
    return !module->votes_are_over && !module->is_within_call;
}

/* False while an earlier one is open. */
static bool begin(coll_vote_t *vote, const coll_module_t *module)
{
    if (!vote->has_begun && vote->number == module->votes_ended) {
        const gpu_vote_t *own = &vote->exchange;
        vote->has_begun = true;
        if (!module->votes_are_over) {
            gpu_vote_begin(&vote->exchange, own->comm, own->tag, true, own->ballot);
        }
    }
    return vote->has_begun;
}

static uint32_t own_flags(const coll_call_t *call, bool wants_schedule)
{
    coll_module_t *module = call->module;
    const bool can_meet =
        module->votes_called >= VOTES_BEFORE_JOINING && coll_board_join(&module->board, call->comm);
    return (wants_schedule ? WANTS_SCHEDULE : 0) |
           (gpu_peer(ompi_proc_local()).direct ? 0 : WITHOUT_IPC) |
           (coll_asserts_host_memory(call->comm) ? ONLY_HOST : 0) | (can_meet ? 0 : CANNOT_MEET);
}

static coll_accord_t conclude(coll_module_t *module, const gpu_ballot_t *result)
{
    if (result->split || result->flags & ONLY_HOST) {
        module->votes_are_over = true;
    }
    module->votes_at_meetings = !(result->flags & CANNOT_MEET);
    if (module->votes_are_over || !(result->flags & WANTS_SCHEDULE)) {
        return COLL_ALONE;
    }
    return result->flags & WITHOUT_IPC ? COLL_NO_LOANS : COLL_TOGETHER;
}

void coll_vote_call(coll_vote_t *vote, const coll_call_t *call, int tag, bool wants_schedule)
{
    const uint32_t flags = own_flags(call, wants_schedule);
    *vote = (coll_vote_t){
        .exchange = {call->comm, tag, .ballot = {.view = coll_seating(call)->hash, .flags = flags}},
        .number = call->module->votes_called++};
    begin(vote, call->module);
}

int coll_vote_test(coll_vote_t *vote, const coll_call_t *call)
{
    coll_module_t *module = call->module;
    if (!begin(vote, module)) {
        return GPU_BUSY;
    }
    const int rc = module->votes_are_over ? OMPI_SUCCESS : gpu_vote_test(&vote->exchange);
    if (GPU_BUSY == rc) {
        return rc;
    }
    vote->accord = conclude(module, &vote->exchange.ballot);
    module->votes_ended++;
    return rc;
}

int coll_vote_and_wait(const coll_call_t *call, bool wants_schedule, coll_accord_t *accord)
{
    coll_module_t *module = call->module;
    if (module->votes_at_meetings) {
        const gpu_ballot_t result = {
            .flags = coll_board_meet(&module->board, own_flags(call, wants_schedule))};
        *accord = conclude(module, &result);
        return OMPI_SUCCESS;
    }
    coll_vote_t vote;
    int rc;
    coll_vote_call(&vote, call, GPU_BLOCKING_TAG, wants_schedule);
    while (GPU_BUSY == (rc = coll_vote_test(&vote, call))) {
        opal_progress();
    }
    *accord = vote.accord;
    return rc;
}
