/* Runs the lower module on buffers that stand in for the program's, in any of the three forms. */
#ifndef COLL_GPU_PROXY_H
#define COLL_GPU_PROXY_H

#include "ompi/mca/coll/gpu/call.h"

typedef struct {
    /** At each start. The other ranks know nothing of this step, so its failure ends the job. */
    int (*fill)(void *state);
    /** Optional: brings the results back. Unless told to wait, it only begins; `drained` follows.
     */
    int (*drain)(void *state, bool wait);
    /** OPAL_ERR_RESOURCE_BUSY until the results have arrived. */
    int (*drained)(void *state);
    void (*release)(void *state);
} coll_proxy_ops_t;

/**
 * `call` describes the stand-ins. Takes over the `size` bytes of `state`, which may move, so
 * nothing may point into them.
 */
int coll_proxy_run(const coll_call_t *call, const coll_proxy_ops_t *ops, void *state, size_t size);

#endif
