# shellcheck shell=bash source=test/support/launch.sh
# When and how a program chooses, changes and resets its GPU.
. "$OMPI_CUDA_SOURCE/test/support/launch.sh"

launch_each 2 test/mpi/lifecycle '^sessions_one_after_*'

# Open MPI's own UCX components crash when they are started a second time.
launch 2 --mca pml ^ucx --mca osc ^ucx test/mpi/lifecycle 'sessions_one_after_*'
