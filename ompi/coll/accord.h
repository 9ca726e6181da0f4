/*
 * The votes by which the ranks of a communicator learn whether to run a schedule together.
 *
 * They end for good once one is split, or a rank says that it has only host memory: MPI lets each
 * rank assert that alone, so it must say so once. They run one at a time, so that all ranks skip
 * the same ones.
 */
#ifndef OMPI_CUDA_COLL_ACCORD_H
#define OMPI_CUDA_COLL_ACCORD_H

#include "ompi/coll/call.h"
#include "ompi/core/vote.h"

typedef enum {
    COLL_ALONE,    /**< each rank goes to the lower module */
    COLL_TOGETHER, /**< all ranks run a schedule */
    COLL_NO_LOANS, /**< likewise, but one has switched IPC off */
} coll_accord_t;

typedef struct {
    coll_accord_t accord; /**< once it has ended */
    gpu_vote_t exchange;
    unsigned number;
    bool has_begun;
} coll_vote_t;

/**
 * MPI_Comm_idup starts collectives of one int whenever it progresses, so each rank would give their
 * votes another place among the program's. Whatever the settings, such a call is not large.
 */
static inline bool coll_may_be_of_idup(const coll_call_t *call, size_t bytes)
{
    return COLL_NONBLOCKING == call->form && bytes <= sizeof(int);
}

/** The same on all ranks, unless a non-blocking call's vote will come to nothing anyway. */
bool coll_may_vote(const coll_call_t *call);

/** Within the MPI call. Its messages have `tag`, and come before the call's own. */
void coll_vote_call(coll_vote_t *vote, const coll_call_t *call, int tag, bool wants_schedule);

/** GPU_BUSY until it has ended, which every vote must. */
int coll_vote_test(coll_vote_t *vote, const coll_call_t *call);

/** Both, just after `coll_may_vote`. Once all ranks have joined the boards, it sends no message. */
int coll_vote_and_wait(const coll_call_t *call, bool wants_schedule, coll_accord_t *accord);

#endif
