#!/usr/bin/env bash
# Collectives across two nodes, evenly filled and not.
# shellcheck source=test/support/nodes.sh
. "$OMPI_CUDA_SOURCE/test/support/nodes.sh"
# shellcheck source=test/mpi/collectives/small_limits.sh
. "$OMPI_CUDA_SOURCE/test/mpi/collectives/small_limits.sh"

# Open MPI 6.0's coll/han gets MPI_Scatterv wrong on host buffers, in place or with blocks before
# the buffer's address, so coll/basic takes it.
export OMPI_MCA_coll_han_scatterv_dynamic_global_communicator_module=1

launch 4 "${small_limits[@]}" -x TEST_TRIALS=15 $programs/property 'random_collectives_*'
launch 4 $programs/costs 'a_node_*'

on_nodes 2 3
launch 5 "${small_limits[@]}" $programs/semantics '*_device_buffers' 'a_large_sum_*'

on_nodes 3 1
launch 4 "${small_limits[@]}" -x TEST_SEED=2 -x TEST_TRIALS=15 $programs/property 'random_collectives_*'
if emulated; then
    run_job 4 "${small_limits[@]}" $programs/failures 'a_failed_kernel_*' && job_succeeded
fi
