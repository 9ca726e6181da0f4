# shellcheck shell=bash source=test/support/launch.sh
# Each driver call of a transfer fails in turn. faults.c says how trials are numbered.
. "$OMPI_CUDA_SOURCE/test/support/launch.sh"

emulated || skip_all "only the emulator's calls can be made to fail"
TEST_TIMEOUT=60

# A job may end early only with our message or an MPI error, never with a crash or a failed check.
check_outcome() {
    if ((job_status == 0)); then
        ! grep -q '^cuemu: ' "$job_stderr" || fail "the emulator complained"
    else
        ! grep -Eq ': FAIL |Segmentation fault|Sanitizer' "$job_stderr" || fail "the job went wrong" || return
        grep -Eq '^ompi-cuda: .*cu[A-Z]|^an MPI error' "$job_stderr" || fail "the job ended without a reason"
    fi
}

for transfer in $(test/mpi/faults --list "$@"); do
    trial=-1
    : >"$job_stdout"
    until grep -q 'all trials done' "$job_stdout"; do
        TEST_TRIAL=$((trial + 1)) run_job 2 test/mpi/faults "$transfer" && check_outcome
        trial=$(sed -n 's/^trial //p' "$job_stdout" | tail -n 1)
        [[ $trial ]] || fail "no trial began" || break
    done
done
