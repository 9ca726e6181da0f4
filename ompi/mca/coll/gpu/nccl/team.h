/* One MPI communicator's use of NCCL, plain or with in-network reduction. */
#ifndef COLL_GPU_NCCL_TEAM_H
#define COLL_GPU_NCCL_TEAM_H

#include "ompi/gpu/gpu.h"
#include "ompi/mca/coll/gpu/nccl/backend.h"

typedef struct {
    bool sharp;
    rules_shape_t shape;

    bool retired;          /* for good, and on every rank */
    struct ncclComm *nccl; /* NULL until the first collective on device buffers */
    cuda_context_t *context;
    uint64_t context_serial;
} nccl_team_t;

/** As coll_gpu_backend_run. `bytes` is the size that the rules saw. */
bool nccl_team_run(nccl_team_t *team, ompi_communicator_t *comm,
                   const coll_gpu_backend_call_t *call, size_t bytes, int *rc);

/** Frees what the team holds, without waiting for other ranks. */
void nccl_team_retire(nccl_team_t *team);

#endif
