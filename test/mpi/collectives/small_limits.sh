# shellcheck shell=bash disable=SC2034 # The scripts that source this use the variables.
# With these options a few kilobytes take the large path and fill several chunks, so trials are quick.
programs=test/mpi/collectives
small_limits=(--mca coll_gpu_direct_reduce_min 16384 --mca accelerator_cuda_pinned_limit 131072
    -x TEST_MOST_BYTES=60000)
