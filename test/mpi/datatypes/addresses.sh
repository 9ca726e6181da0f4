#!/usr/bin/env bash
# MPI_BOTTOM and buffered sends.
# shellcheck source=test/support/launch.sh
. "$OMPI_CUDA_SOURCE/test/support/launch.sh"

launch 2 test/mpi/datatypes/addresses
launch 3 --mca coll_gpu_direct 0 test/mpi/datatypes/addresses '*_allocations' '*_device_buffer'
