/* Teams in a build that had no nccl.h: they decline everything. */
#include "ompi/mca/coll/gpu/nccl/team.h"

#include "ompi/mca/coll/gpu/nccl/parameters.h"

bool nccl_team_run(nccl_team_t *team, ompi_communicator_t *comm,
                   const coll_gpu_backend_call_t *call, size_t bytes, int *rc)
{
    (void) comm;
    (void) call;
    (void) bytes;
    (void) rc;
    if (nccl_rules_are_given()) {
        cuda->notice("nccl_not_built", "the rules pick NCCL, but this build has no NCCL back end, "
                                       "so the next one serves. Configure with --with-nccl=DIR.");
    }
    nccl_team_retire(team);
    return false;
}

void nccl_team_retire(nccl_team_t *team)
{
    team->retired = true;
}
