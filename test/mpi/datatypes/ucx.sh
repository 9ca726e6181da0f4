#!/usr/bin/env bash
# Device buffers under pml/ucx and osc/ucx, over a UCX without CUDA and, if there is one, with it.
# shellcheck source=test/support/launch.sh
. "$OMPI_CUDA_SOURCE/test/support/launch.sh"

ompi_info --parsable --mca pml ucx | grep -q '^mca:pml:ucx:' || skip_all "this Open MPI has no pml/ucx"
programs=test/mpi/datatypes
ucx=(--mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any)
export TEST_TRIALS=${TEST_TRIALS-60}

# check_messages ARGUMENT...: the arguments go to each program.
check_messages() {
    local program
    # pml/ucx prints a line when a buffered send does not fit, and on 6.0 at some cancels.
    for program in property semantics addresses; do
        launch_explaining 2 "${ucx[@]}" $programs/$program "$@"
    done
    launch 2 "${ucx[@]}" --mca osc ucx $programs/one_sided 'every_call_*' 'random_*' 'swap_*' "$@"
}

export UCX_TLS=self,sm
check_messages
launch 2 "${ucx[@]}" $programs/costs 'face_*' 'scattered_*' 'alltoallw_*' '*_is_staged_*'

[[ $OMPI_CUDA_LANE == cuda-build ]] || exit 0
export UCX_TLS=self,sm,cuda
if emulated; then
    # UCX keeps its caches true with hooks that need the CUDA runtime, and does not free all.
    export UCX_MEMTYPE_CACHE=n UCX_RCACHE_ENABLE=n
    LD_LIBRARY_PATH+=:$OMPI_CUDA_BUILD/test/emulator/nvml/.libs
    unset CUEMU_LEAKS
fi
check_messages --driver-may-fail
launch 2 "${ucx[@]}" $programs/costs '*_is_not_staged' --driver-may-fail
launch 2 "${ucx[@]}" --mca osc ucx --mca coll_gpu_device_windows 1 \
    $programs/one_sided '*_on_request' --driver-may-fail
