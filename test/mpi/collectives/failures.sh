#!/usr/bin/env bash
# The driver fails on one rank.
# shellcheck source=test/support/launch.sh
. "$OMPI_CUDA_SOURCE/test/support/launch.sh"
# shellcheck source=test/mpi/collectives/small_limits.sh
. "$OMPI_CUDA_SOURCE/test/mpi/collectives/small_limits.sh"

emulated || skip_all "only the emulator can be made to fail"

run_job 3 "${small_limits[@]}" $programs/failures '^*_is_fatal' && job_succeeded
launch_failing '^ompi-cuda: .*cannot read its device buffer' 3 $programs/failures '*_is_fatal'
