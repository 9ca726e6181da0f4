#!/usr/bin/env bash
# Device buffers under pml/ucx and osc/ucx, over a UCX without CUDA and, if there is one, with it.
# shellcheck source=test/support/launch.sh
. "$OMPI_CUDA_SOURCE/test/support/launch.sh"

ompi_info --parsable --mca pml ucx | grep -q '^mca:pml:ucx:' || skip_all "this Open MPI has no pml/ucx"
programs=test/mpi/datatypes
ucx=(--mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any)
export TEST_TRIALS=${TEST_TRIALS-60}

export UCX_TLS=self,sm
launch 2 "${ucx[@]}" $programs/property
launch 2 "${ucx[@]}" $programs/semantics
launch 2 "${ucx[@]}" $programs/addresses
launch 2 "${ucx[@]}" $programs/costs 'face_*' 'scattered_*' 'alltoallw_*'
launch 2 "${ucx[@]}" --mca osc ucx $programs/one_sided 'every_call_*' 'random_*' 'swap_*'
