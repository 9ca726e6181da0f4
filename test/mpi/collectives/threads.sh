#!/usr/bin/env bash
# Collectives from several threads.
# shellcheck source=test/support/launch.sh
. "$OMPI_CUDA_SOURCE/test/support/launch.sh"
# shellcheck source=test/mpi/collectives/small_limits.sh
. "$OMPI_CUDA_SOURCE/test/mpi/collectives/small_limits.sh"

launch 3 "${small_limits[@]}" $programs/threads
