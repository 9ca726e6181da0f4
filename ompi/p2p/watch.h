/* Watches loans whose data the GPU is still producing. If it faults, only the lender can tell, and
 * the receiver would wait for ever. */
#ifndef OMPI_CUDA_P2P_WATCH_H
#define OMPI_CUDA_P2P_WATCH_H

#include "ompi/gpu/gpu.h"

#include <sys/queue.h>

typedef struct p2p_watched_loan {
    cuda_loan_t loan;
    bool watched;
    LIST_ENTRY(p2p_watched_loan) neighbours;
} p2p_watched_loan_t;

void p2p_watch_start(p2p_watched_loan_t *loan);
void p2p_watch_stop(p2p_watched_loan_t *loan);
void p2p_watch_finalize(void);

#endif
