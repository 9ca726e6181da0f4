/* What the rest of coll/gpu sees of the rules and of the NCCL back end. */
#ifndef COLL_GPU_BACKEND_H
#define COLL_GPU_BACKEND_H

#include "ompi_config.h"

#include "ompi/communicator/communicator.h"
#include "ompi/datatype/ompi_datatype.h"
#include "ompi/op/op.h"
#include "rules/rules.h"

/** From the component's register function: coll_gpu_{rules,nccl_*,sharp_max_ppn}. */
int coll_gpu_backend_register(const mca_base_component_t *component);

/** Loads the rules, once the accelerator is attached. Bad rules end the job with a message. */
void coll_gpu_backend_open(void);

/** After the open. Part of coll_gpu_settings(): ranks follow their rules only if it is equal. */
uint64_t coll_gpu_backend_settings(void);

/** After the open. No rule covers a smaller call of this collective. */
uint64_t coll_gpu_backend_smallest(rules_collective_t collective);

/** From the component's close function. Harmless without an open. */
void coll_gpu_backend_close(void);

/** A communicator's state. Keep a pointer in the module, NULL at first; it is made when needed. */
typedef struct coll_gpu_backend coll_gpu_backend_t;

/** From the module's destructor. Accepts NULL, and does not touch the communicator. */
void coll_gpu_backend_free(coll_gpu_backend_t *backend);

/*
 * Every rank calls the two functions below alike, whatever memory its buffers are in, from within
 * the MPI call that starts the collective. They accept any communicator. For sizes that no rule
 * covers they cost a few comparisons.
 */

/** The MPI call's arguments as the user gave them, MPI_IN_PLACE included. */
typedef struct {
    rules_collective_t collective; /* RULES_REDUCE_SCATTER is MPI_Reduce_scatter_block */
    const void *send;              /* unused for broadcast */
    void *receive;                 /* broadcast's buffer */
    size_t count;                  /* recvcount for allgather and reduce_scatter_block */
    ompi_datatype_t *type;         /* recvtype for allgather */
    size_t send_count;             /* allgather only */
    ompi_datatype_t *send_type;    /* allgather only */
    ompi_op_t *op;                 /* reductions only */
    int root;                      /* broadcast and reduce only */
} coll_gpu_backend_call_t;

/**
 * Offers a blocking collective to NCCL. Returns true on all ranks, with the MPI call's result in
 * `rc`, or false on all ranks with the buffers untouched. Where the rules pick NCCL, it starts
 * small host collectives through `comm->c_coll`; offered those, it declines.
 */
bool coll_gpu_backend_run(coll_gpu_backend_t **backend, ompi_communicator_t *comm,
                          const coll_gpu_backend_call_t *call, int *rc);

typedef enum {
    COLL_GPU_PATH_ANY, /* the rules have no opinion */
    COLL_GPU_PATH_DIRECT,
    COLL_GPU_PATH_STAGED
} coll_gpu_path_t;

/**
 * The path that the rules want for a collective that NCCL does not run, blocking or not. The same
 * on all ranks; sends nothing. For allgather and reduce-scatter, `bytes` is the whole buffer.
 */
coll_gpu_path_t coll_gpu_backend_path(coll_gpu_backend_t **backend, ompi_communicator_t *comm,
                                      rules_collective_t collective, size_t bytes);

#endif
