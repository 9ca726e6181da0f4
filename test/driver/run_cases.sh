# shellcheck shell=bash
# Sourced by the driver's tests. Each case needs a driver that has not been initialised.
# shellcheck source=test/support/launch.sh
. "$OMPI_CUDA_SOURCE/test/support/launch.sh"
unset CUEMU_LEAKS

# run_case NAME: returns the case's status, and leaves its standard error in $job_stderr.
run_case() {
    timeout 60 test/driver/cases "$1" 2>"$job_stderr"
    local status=$?
    cat "$job_stderr"
    return $status
}

# run_cases PATTERN...: the emulator complains of the cases named misuse_*, and of no others.
run_cases() {
    local names name
    names=$(test/driver/cases --list "$@") || fail "cannot list the cases"
    for name in $names; do
        run_case "$name" || fail "$name"
        if [[ $name != misuse_* ]]; then
            [[ ! -s $job_stderr ]] || fail "$name wrote on standard error"
        elif emulated; then
            grep -q '^cuemu: ' "$job_stderr" || fail "the emulator did not complain of $name"
        fi
    done
}
