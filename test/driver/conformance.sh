# shellcheck shell=bash
# The driver behaves as the plug-ins expect, be it the emulator or a real one.
# shellcheck source=test/driver/run_cases.sh
. "$OMPI_CUDA_SOURCE/test/driver/run_cases.sh"

run_cases '^*thread*' '^misuse_*'

for name in $(test/driver/cases --list 'misuse_*'); do
    run_named "$name" || fail "$name"
    ! emulated || grep -q '^cuemu: ' "$job_stderr" || fail "the emulator did not complain of $name"
done
