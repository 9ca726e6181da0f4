/* The receiving half of the direct path. On success the get is completed later, from progress.
 * After a failure, now or later, ob1 has the message sent in fragments. */
#ifndef OMPI_CUDA_P2P_PULL_H
#define OMPI_CUDA_P2P_PULL_H

#include "ompi/p2p/btl_hook.h"
#include "ompi/p2p/link.h"

/** Of the offer that the get's token names: one copy, or one unpack kernel. `link` may be NULL. */
int p2p_pull_from_device(const p2p_get_t *get, p2p_link_t *link);

/** From a process of this node's host memory into device memory, through pinned chunks. */
int p2p_pull_from_host(const p2p_get_t *get, ompi_proc_t *sender);

#endif
