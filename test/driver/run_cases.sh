# shellcheck shell=bash
# Sourced by the driver's tests.
# shellcheck source=test/support/launch.sh
. "$OMPI_CUDA_SOURCE/test/support/launch.sh"
unset CUEMU_LEAKS

# run_named NAME...: fails if a case does, and leaves their standard error in $job_stderr.
run_named() {
    test/driver/cases "$@" 2>"$job_stderr"
    local status=$?
    cat "$job_stderr"
    return $status
}

# run_cases PATTERN...: the cases pass, and the emulator has no complaint.
run_cases() {
    local names
    mapfile -t names < <(test/driver/cases --list "$@")
    run_named "${names[@]}" || fail "a case failed" || return
    [[ ! -s $job_stderr ]] || fail "a case wrote on standard error"
}
