/* The sending half of the direct path.
 *
 * ob1 registers a large contiguous device send with any send btl that has ACCELERATOR_GET, and
 * sends the handle in a header over that btl. So each process of the node gets a second btl, a
 * shadow of sm or self, whose handle is an IPC offer. Giving sm itself a `register_mem` would slow
 * host RMA down. The receiver takes the offer out and passes the header on as if sm had brought it,
 * with a token where the address was. */
#ifndef OMPI_CUDA_P2P_LINK_H
#define OMPI_CUDA_P2P_LINK_H

#include "ompi/gpu/gpu.h"

#include <pthread.h>
#include <stdatomic.h>

#include "ompi/proc/proc.h"
#include "opal/mca/btl/btl.h"

typedef struct p2p_link {
    mca_btl_base_module_t shadow;
    mca_btl_base_module_t *real;
    struct mca_btl_base_endpoint_t *endpoint;
    ompi_proc_t *proc;
    struct p2p_link *next;

    atomic_int failed_loans, failed_pulls; /**< in a row */
    atomic_int sends_to_stage, pulls_running;
    _Atomic cuda_counter_t why_resting;

    pthread_mutex_t lock;
    struct registration *spare; /**< as many as were ever in flight at once */
    uint32_t slots_made;
    cuda_offer_t *offers; /**< the peer's, by slot */
    uint32_t offer_slots;
} p2p_link_t;

/** Does nothing unless sm or self alone leads to `proc`. */
int p2p_link_create(ompi_proc_t *proc);
p2p_link_t *p2p_link_of(ompi_proc_t *proc);
void p2p_links_destroy(void);

/** Without single copy in btl/sm, ob1 calls no `get` for a receive into host memory. */
bool p2p_links_serve_only_device_receives(void);

/** After refusals a link rests for some sends, which are then staged in large copies. Uses one up.
 */
bool p2p_link_is_resting(p2p_link_t *link, cuda_counter_t *reason);
/** Notes how a pull went, and tells the sender to rest if they keep failing. */
void p2p_link_note_pull(p2p_link_t *link, bool worked, cuda_counter_t reason);

bool p2p_link_is_token(uint64_t address);
/** False if the token names no offer. */
bool p2p_link_offer(p2p_link_t *link, uint64_t token, cuda_offer_t *offer);

#endif
