# shellcheck shell=bash source=test/support/launch.sh
# Messages under MPI_THREAD_MULTIPLE.
. "$OMPI_CUDA_SOURCE/test/support/launch.sh"

launch 2 test/mpi/threads
launch 2 --mca accelerator_cuda_ipc_cache_entries 1 --mca accelerator_cuda_scratch_limit 0 test/mpi/threads
launch 2 --mca coll_gpu_direct 0 test/mpi/threads
