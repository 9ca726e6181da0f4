#!/usr/bin/env bash
# Messages of derived types in device memory follow MPI's rules.
# shellcheck source=test/support/launch.sh
. "$OMPI_CUDA_SOURCE/test/support/launch.sh"

launch 2 test/mpi/datatypes/semantics
launch 1 test/mpi/datatypes/semantics
launch 2 --mca coll_gpu_direct 0 test/mpi/datatypes/semantics
