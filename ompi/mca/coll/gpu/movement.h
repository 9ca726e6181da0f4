/* The ways to run a collective that only moves data, on an intra-communicator. */
#ifndef COLL_GPU_MOVEMENT_H
#define COLL_GPU_MOVEMENT_H

#include "ompi/mca/coll/gpu/module.h"

/** How many blocks each side has on this rank: none if it is not significant, one, or one a rank.
 */
typedef struct {
    int send, receive;
} coll_shape_t;

/* For these two each rank decides alone, because the lower module sends the same messages. */

/** Gives the lower module packed device buffers, whose own block it can copy in one piece. */
int coll_move_packed(const coll_call_t *call, coll_shape_t shape);

/** MPI_Alltoallv and w, not in place: copies the rank's own block and leaves the rest below. */
int coll_move_around_own_block(const coll_call_t *call);

/** An all-to-all in place, by a protocol of our own, which all ranks must take together. */
int coll_swap_blocks(const coll_call_t *call);

#endif
