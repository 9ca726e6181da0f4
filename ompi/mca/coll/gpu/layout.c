/* Works out a communicator's layout from what its processes published, without any message. */
#include "ompi/mca/coll/gpu/layout.h"

#include "ompi/gpu/peer.h"
#include "ompi/mca/coll/gpu/call.h"
#include "opal/class/opal_hash_table.h"

/* Counts each node's ranks into `populations`. Returns false at the first rank that differs. */
static bool seat_ranks(coll_layout_t *layout, ompi_communicator_t *comm, int *populations)
{
    const uint64_t settings = coll_gpu_settings();
    const int size = ompi_comm_size(comm);
    opal_hash_table_t nodes;
    OBJ_CONSTRUCT(&nodes, opal_hash_table_t);
    int rc = opal_hash_table_init(&nodes, 16);
    int rank = 0;
    for (; rank < size && OPAL_SUCCESS == rc; rank++) {
        const gpu_peer_t peer = gpu_peer(ompi_comm_peer_lookup(comm, rank));
        if (!peer.present || peer.settings != settings) {
            break;
        }
        void *entry;
        if (OPAL_SUCCESS != opal_hash_table_get_value_uint64(&nodes, peer.node, &entry)) {
            entry = &populations[layout->nodes++];
            rc = opal_hash_table_set_value_uint64(&nodes, peer.node, entry);
        }
        int *population = entry;
        layout->seats[rank] = (coll_seat_t){(int) (population - populations), (*population)++};
        layout->direct &= peer.direct;
    }
    OBJ_DESTRUCT(&nodes);
    if (OPAL_SUCCESS != rc) {
        cuda->fatal("there is no host memory left to list the nodes of a communicator.");
    }
    return rank == size;
}

static void find_partners(coll_layout_t *layout, ompi_communicator_t *comm, const int *populations)
{
    const coll_seat_t own = layout->seats[ompi_comm_rank(comm)];
    layout->fewest = layout->most = layout->neighbour_count = populations[own.node];
    for (int node = 0; node < layout->nodes; node++) {
        layout->fewest = populations[node] < layout->fewest ? populations[node] : layout->fewest;
        layout->most = populations[node] > layout->most ? populations[node] : layout->most;
    }

    layout->neighbours = coll_allocate(layout->neighbour_count, sizeof(int));
    layout->lane = coll_allocate(layout->nodes, sizeof(int));
    for (int rank = 0; rank < ompi_comm_size(comm); rank++) {
        const coll_seat_t seat = layout->seats[rank];
        if (seat.node == own.node) {
            layout->neighbours[seat.place] = rank;
        }
        if (seat.place == own.place) {
            layout->lane[seat.node] = rank;
        }
    }
}

coll_layout_t *coll_layout_create(ompi_communicator_t *comm)
{
    coll_layout_t *layout = coll_allocate(1, sizeof(*layout));
    int *populations = coll_allocate(ompi_comm_size(comm), sizeof(int));
    layout->seats = coll_allocate(ompi_comm_size(comm), sizeof(coll_seat_t));
    layout->direct = true;
    layout->uniform = seat_ranks(layout, comm, populations);
    if (layout->uniform) {
        find_partners(layout, comm, populations);
    }
    free(populations);
    return layout;
}

void coll_layout_free(coll_layout_t *layout)
{
    if (NULL != layout) {
        free(layout->seats);
        free(layout->neighbours);
        free(layout->lane);
        free(layout);
    }
}
