# shellcheck shell=bash source=test/support/launch.sh
# Messages and the program's streams.
. "$OMPI_CUDA_SOURCE/test/support/launch.sh"

launch 2 test/mpi/order '^when_*'
launch 2 --mca coll_gpu_direct 0 test/mpi/order '^when_*' '^starting_*'
launch 2 --mca accelerator_cuda_default_stream_order 0 test/mpi/order 'when_switched_off_*'
