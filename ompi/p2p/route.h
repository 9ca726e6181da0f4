/* Which way device data takes. Each side decides alone: the bytes on the wire are the same. */
#ifndef OMPI_CUDA_P2P_ROUTE_H
#define OMPI_CUDA_P2P_ROUTE_H

#include "ompi/p2p/message.h"

/** Up to here a message fits one eager fragment, or nearly, and a rendezvous would cost more. */
enum {
    P2P_SMALL_MESSAGE = 4096
};

void p2p_route_init(bool direct);
bool p2p_pml_is_ob1(void);

/** Counts a large send that falls back to staging. */
p2p_route_t p2p_route(const p2p_envelope_t *envelope, const gpu_data_t *data);

bool p2p_may_come_by_link(const p2p_envelope_t *envelope);

#endif
