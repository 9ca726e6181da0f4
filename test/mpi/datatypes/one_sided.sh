#!/usr/bin/env bash
# One-sided calls with device operands, on each kind of window and transport.
# shellcheck source=test/support/launch.sh
. "$OMPI_CUDA_SOURCE/test/support/launch.sh"

program=(--mca accelerator_cuda_pinned_limit 8388608 test/mpi/datatypes/one_sided)
# osc/ucx has a script of its own, and complains at each window where there is no UCX device.
export OMPI_MCA_osc=^ucx
quiet=('^device_*' '^failed_*')

TEST_FLAVOR=shared launch 3 "${program[@]}" "${quiet[@]}"
# osc/rdma overruns its own buffer when it accumulates MPI_DOUBLE_INT, from the host too.
quiet+=('^padded_pairs_*')
TEST_FLAVOR=create launch 2 "${program[@]}" "${quiet[@]}"
TEST_FLAVOR=allocate launch 2 --mca osc rdma --mca btl self,tcp "${program[@]}" "${quiet[@]}"
TEST_FLAVOR=dynamic launch 2 "${program[@]}" 'every_call_*' 'bottom_*'
# Monitoring crashes in the MPI_Init of Open MPI 6.0.0rc2.
if [[ $(ompi_info --version) == *v5.* ]]; then
    launch 2 --mca pml_monitoring_enable 1 "${program[@]}" 'swap_*'
fi
launch_explaining 2 "${program[@]}" 'failed_*'

launch_saying '^ompi-cuda: MPI_Win_create was given device memory' 3 "${program[@]}" \
    '*_refused_by_all' 'many_windows_*'
launch_saying '^ompi-cuda: MPI_Win_attach was given device memory' 2 "${program[@]}" '*_by_attach'
