/* What other processes published about their plug-ins. It is read on first use, never at start-up.
 */
#ifndef OMPI_CUDA_GPU_PEER_H
#define OMPI_CUDA_GPU_PEER_H

#include "ompi/gpu/gpu.h"

#include "ompi/proc/proc.h"

typedef struct {
    bool present;      /**< it runs this release of the plug-ins; if not, the rest is zero */
    bool direct;       /**< it has not switched the direct path off */
    uint64_t node;     /**< equal for the processes of one host */
    uint64_t settings; /**< its `coll_gpu_settings` */
} gpu_peer_t;

/** Before the modex. */
int gpu_peer_publish(bool direct, uint64_t settings);

/**
 * Every process of a job gets the same answer about `proc`, which may be itself. Those of other
 * jobs count as absent, so all members of a communicator agree on whether all are present.
 */
gpu_peer_t gpu_peer(ompi_proc_t *proc);

void gpu_peers_forget(void);

#endif
