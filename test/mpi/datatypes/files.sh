#!/usr/bin/env bash
# MPI-IO with device buffers, under each io component of this Open MPI.
# shellcheck source=test/support/launch.sh
. "$OMPI_CUDA_SOURCE/test/support/launch.sh"

export TEST_DIRECTORY=$scratch
program=test/mpi/datatypes/files

# check COMPONENT CASES: runs all but CASES, which fail under COMPONENT with host buffers too.
check() {
    launch 2 --mca io "$1" $program '^failed_*' "^$2"
    launch_explaining 2 --mca io "$1" $program 'failed_*'
}

# ompio never completes a non-blocking read that meets the end of the file.
check ompio 'nonblocking_short_*'
launch 3 $program 'every_call_*'

# ROMIO's non-blocking collectives call a null pointer if it was built without asynchronous I/O.
# Open MPI 6.0 has no ROMIO.
if ompi_info --parsable | grep -q '^mca:io:romio341:'; then
    check romio341 'nonblocking_collectives_*'
fi
