/* How a communicator is spread over nodes, from what its processes published. */
#include "ompi/mca/coll/gpu/nccl/shape.h"

#include "ompi/gpu/peer.h"
#include "ompi/mca/coll/gpu/nccl/parameters.h"

#include <stdlib.h>

void *nccl_must_have(void *memory)
{
    if (NULL == memory) {
        cuda->fatal("out of host memory while choosing a collective's back end");
    }
    return memory;
}

static bool list_nodes(ompi_communicator_t *comm, uint64_t *nodes)
{
    const gpu_peer_t self = gpu_peer(ompi_proc_local());
    for (int rank = 0; rank < ompi_comm_size(comm); rank++) {
        const gpu_peer_t peer = gpu_peer(ompi_comm_peer_lookup(comm, rank));
        if (!peer.present || peer.settings != self.settings) {
            if (nccl_rules_are_given()) {
                cuda->notice("rules_differ",
                             "ranks %d and %d of a communicator differ in their rules or other "
                             "coll_gpu settings, so it ignores the rules and does not use NCCL. "
                             "Give every rank the same coll_gpu_rules.",
                             ompi_comm_rank(comm), rank);
            }
            return false;
        }
        nodes[rank] = peer.node;
    }
    return true;
}

static int ascending(const void *a, const void *b)
{
    const uint64_t left = *(const uint64_t *) a;
    const uint64_t right = *(const uint64_t *) b;
    return (left > right) - (left < right);
}

static rules_shape_t count_nodes(uint64_t *nodes, size_t ranks)
{
    rules_shape_t shape = {.ranks = ranks};
    qsort(nodes, ranks, sizeof *nodes, ascending);
    for (size_t rank = 0, on_node = 0; rank < ranks; rank++) {
        on_node = rank > 0 && nodes[rank] == nodes[rank - 1] ? on_node + 1 : 1;
        shape.nodes += 1 == on_node;
        shape.ranks_per_node = on_node > shape.ranks_per_node ? on_node : shape.ranks_per_node;
    }
    return shape;
}

bool nccl_shape_of(ompi_communicator_t *comm, rules_shape_t *shape)
{
    const size_t ranks = (size_t) ompi_comm_size(comm);
    uint64_t *nodes = nccl_must_have(calloc(ranks, sizeof *nodes));
    const bool alike = list_nodes(comm, nodes);
    if (alike) {
        *shape = count_nodes(nodes, ranks);
    }
    free(nodes);
    return alike;
}
