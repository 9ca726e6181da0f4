/* Receives that wait in host memory, listed so that the link can deliver past it, GPU to GPU. */
#ifndef OMPI_CUDA_P2P_LANDING_H
#define OMPI_CUDA_P2P_LANDING_H

#include "ompi/p2p/message.h"

/** Without memory for the entry, the message just takes the slower way. */
void p2p_landing_add(p2p_message_t *message);
void p2p_landing_remove(p2p_message_t *message);

/** The receive whose mirror is at `address`, or NULL. It lives until the pml completes it. */
p2p_message_t *p2p_landing_find(void *address);

#endif
