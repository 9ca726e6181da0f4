# shellcheck shell=bash
# The benchmark judges counts, gives no GPU speed on the emulator, and writes usable rules.
# shellcheck source=test/support/launch.sh
. "$OMPI_CUDA_SOURCE/test/support/launch.sh"

emulated || skip_all "it checks what the benchmark says without a GPU"

bench() {
    python3 -B "$OMPI_CUDA_SOURCE/bench/bench.py" --setups ours --max-ranks 2 --max-bytes 1048576 \
        --csv "$scratch/csv" "$@" >"$scratch/report" 2>&1
    local status=$?
    cat "$scratch/report"
    return "$status"
}

reports() {
    grep -Eq -- "$1" "$scratch/report" || fail "the report lacks: $1"
}

bench Messages, --write-rules "$scratch/rules" || fail "the benchmark failed"
reports '^met +driver calls, 8 B device message '
reports '^not measured +driver calls, 16 MiB device message .* not run$'
reports '^not measured +8 B device latency over smcuda .* needs a GPU$'
! grep -E 'microseconds|GB/s|seconds,' "$scratch/report" "$scratch/csv" ||
    fail "emulator time was reported"
grep -q '^rule allreduce direct .*-max$' "$scratch/rules" || fail "large sums are not sent direct"
ompi-cuda rules check "$scratch/rules" || fail "the rules do not pass the check"

CUEMU_FAIL=cuMemAlloc:1+ bench messages --max-bytes 8 && fail "a failed run went unnoticed"
reports '^missed +driver calls, 8 B device message .* the run failed$'

bench no-such-group && fail "an unknown group was accepted"
reports 'there is no group no-such-group'
