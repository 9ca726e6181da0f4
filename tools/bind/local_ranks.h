/* The ranks of this job on this node, and the CPUs that each is bound to. */
#ifndef OMPI_CUDA_TOOLS_BIND_LOCAL_RANKS_H
#define OMPI_CUDA_TOOLS_BIND_LOCAL_RANKS_H

#include <hwloc.h>
#include <stdbool.h>

#define LOCAL_RANKS_LIMIT 2048

typedef struct {
    size_t count;
    size_t me;
    bool launched;        /**< By mpirun or srun; otherwise this process is alone. */
    hwloc_bitmap_t *cpus; /**< By local rank; NULL for a rank that does not take part. */
} local_ranks_t;

/** Reads what the launcher says, and this process's CPUs. Complains if that is unusable. */
bool local_ranks_find(local_ranks_t *ranks);

/**
 * Learns the other ranks' CPUs from those that call this too, and waits a few seconds for any that
 * do not. All who come in time get the same answer.
 */
void local_ranks_exchange(local_ranks_t *ranks);

/** Makes up `count` ranks, bound evenly across the machine. */
void local_ranks_imagine(local_ranks_t *ranks, hwloc_topology_t topology, size_t count);

void local_ranks_free(local_ranks_t *ranks);

#endif
