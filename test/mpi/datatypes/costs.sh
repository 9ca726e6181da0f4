#!/usr/bin/env bash
# Derived types cost one kernel on each side, whatever their size.
# shellcheck source=test/support/launch.sh
. "$OMPI_CUDA_SOURCE/test/support/launch.sh"

program=test/mpi/datatypes/costs

launch 2 $program '^*_million_*' '^*_scratch_bound_*'
launch 3 $program 'alltoallw_*' 'own_block_*'
launch 1 $program '*_million_*'
launch 2 --mca accelerator_cuda_scratch_limit 2097152 $program '*_scratch_bound_*'
launch 2 --mca btl self,tcp $program 'face_*' 'scattered_*' 'host_peer_*'
