# shellcheck shell=bash source=test/support/launch.sh
# Which path a message takes, what it costs, and what the user is told.
. "$OMPI_CUDA_SOURCE/test/support/launch.sh"

launch 2 test/mpi/paths '^when_*' '^memory_kept_*'
launch 2 "${small_limits[@]}" --mca accelerator_cuda_ipc_cache_bytes $((30 << 20)) \
    test/mpi/paths 'memory_kept_*' 'mapping_cache_*' 'when_an_allocation_*'
launch 2 --mca accelerator_cuda_ipc_cache_entries 0 test/mpi/paths 'mapping_cache_*'

# reported RANK NAME VALUE
reported() {
    grep -Eqx "ompi-cuda: rank $1: $2 $3" "$job_stderr" || fail "not reported: $*"
}

report=(--mca accelerator_cuda_report 1)
launch_explaining 2 "${report[@]}" test/mpi/paths 'large_device_message_is_direct_*'
reported 1 bytes_direct $((6 * 16 << 20))
! grep -E 'bytes_staged|fallback_| 0$' "$job_stderr" || fail "reported what did not happen"

launch_explaining 2 "${report[@]}" --mca coll_gpu_direct 0 test/mpi/paths 'when_switched_off_*'
reported 0 bytes_staged $((2 * 6 << 20))
reported '[01]' fallback_switched_off '[1-9][0-9]*'

if emulated; then
    for call in cuIpcOpenMemHandle cuIpcGetMemHandle; do
        CUEMU_FAIL=$call:1+ launch_saying "^ompi-cuda: .*$call" 2 test/mpi/paths 'when_ipc_is_refused_*'
    done
    CUEMU_MEMORY=$((16 << 20)) launch 2 test/mpi/paths 'when_the_gpu_has_no_room_*'
    CUEMU_PEER_ACCESS=0 launch_saying '^ompi-cuda: ' 4 test/mpi/jobs --driver-may-fail 'every_pair_*'
fi
