# shellcheck shell=bash
# The mpi4py and CuPy example gives right results.
# shellcheck source=test/support/launch.sh
. "$OMPI_CUDA_SOURCE/test/support/launch.sh"

! emulated || skip_all "CuPy needs a real GPU"
python3 -c 'import cupy, mpi4py' || skip_all "mpi4py or CuPy is not installed"

run_job 2 python3 "$OMPI_CUDA_SOURCE/examples/cupy_arrays.py" && job_succeeded
grep -q '^Correct' "$job_stdout" || fail "the example did not report a correct result"
