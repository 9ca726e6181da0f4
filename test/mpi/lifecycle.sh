# shellcheck shell=bash source=test/support/launch.sh
# When and how a program chooses, changes and resets its GPU.
. "$OMPI_CUDA_SOURCE/test/support/launch.sh"

launch_each 2 test/mpi/lifecycle
