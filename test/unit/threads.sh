# shellcheck shell=bash source=test/support/launch.sh
# The accelerator under several threads.
. "$OMPI_CUDA_SOURCE/test/support/launch.sh"

launch 1 test/unit/threads
