/* Makes a team's NCCL communicator, in steps that all ranks agree on. */
#ifndef COLL_GPU_NCCL_SETUP_H
#define COLL_GPU_NCCL_SETUP_H

#include "ompi/mca/coll/gpu/nccl/team.h"

/** Collective. If any rank fails, one of them says why, and the team is retired on all. */
bool nccl_team_set_up(nccl_team_t *team, ompi_communicator_t *comm, cuda_context_t *context);

#endif
