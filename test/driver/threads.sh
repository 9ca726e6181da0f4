# shellcheck shell=bash
# The conformance cases that involve threads, the driver's own included.
# shellcheck source=test/driver/run_cases.sh
. "$OMPI_CUDA_SOURCE/test/driver/run_cases.sh"

run_cases '*thread*'
