# shellcheck shell=bash
# run-test.sh SECONDS COMMAND...: runs one test of `make check` from the build root.

# shellcheck source=config/uninstalled.sh.in
. ./uninstalled.sh
export OMPI_MCA_mpi_yield_when_idle=1
exec timeout --verbose --kill-after=10 "$@"
