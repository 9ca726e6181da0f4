/* How the ranks of an intra-communicator are spread over nodes. Every rank works out the same. */
#ifndef COLL_GPU_LAYOUT_H
#define COLL_GPU_LAYOUT_H

#include "ompi/mca/coll/gpu/series.h"

/** Nodes are numbered by their lowest rank, and a node's places by rank. */
typedef struct {
    int node, place;
} coll_seat_t;

typedef struct {
    bool uniform; /**< every rank has our release and settings; if not, nothing else is valid */
    bool direct;  /**< no rank has switched IPC off */
    int nodes;
    int fewest, most; /**< ranks on a node */
    coll_seat_t *seats;
    int neighbour_count;
    int *neighbours; /**< the ranks on our node, by place */
    int *lane;       /**< the ranks in our place, by node; complete if every node has that place */
} coll_layout_t;

coll_layout_t *coll_layout_create(ompi_communicator_t *comm);

/** Accepts NULL. */
void coll_layout_free(coll_layout_t *layout);

#endif
