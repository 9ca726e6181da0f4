/* Our module on one communicator, and the parameters. */
#ifndef COLL_GPU_MODULE_H
#define COLL_GPU_MODULE_H

#include "ompi/mca/coll/gpu/call.h"
#include "ompi/mca/coll/gpu/layout.h"
#include "ompi/mca/coll/gpu/nccl/backend.h"

struct coll_module {
    mca_coll_base_module_t super;
    /** The communicator keeps every enabled module until it is freed, so this needs no references.
     */
    mca_coll_base_comm_coll_t lower;
    size_t small_below; /**< neither our pipeline nor a rule takes a smaller reduce or allreduce */
    coll_layout_t *layout;
    coll_gpu_backend_t *backend;
};

typedef struct {
    int priority;
    bool direct_reduce;
    size_t direct_reduce_min;
} coll_parameters_t;

extern coll_parameters_t coll_parameters;

/** The most that one step of a reduction works on. The same on ranks with equal settings. */
size_t coll_chunk_bytes(void);

/** The layout if all ranks can follow one protocol of ours, else NULL. The same on every rank. */
const coll_layout_t *coll_shared_layout(const coll_call_t *call);

/** Offers a blocking call to NCCL. True on all ranks, with the result in `rc`, or on none. */
bool coll_offer_to_nccl(const coll_call_t *call, int *rc);

/** What the rules want for a call whose whole buffer has `bytes`. The same on every rank. */
coll_gpu_path_t coll_ruled_path(const coll_call_t *call, size_t bytes);

/* The entry points, in entry.c, and the three functions that they call. */
int coll_module_enable(mca_coll_base_module_t *base, ompi_communicator_t *comm);
int coll_module_disable(mca_coll_base_module_t *base, ompi_communicator_t *comm);

int coll_reduce(const coll_call_t *call);
int coll_move(const coll_call_t *call);
int coll_reduce_local(const void *in, void *inout, coll_count_t count, ompi_datatype_t *type,
                      ompi_op_t *op, mca_coll_base_module_t *base);

#endif
