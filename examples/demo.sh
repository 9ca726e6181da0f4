# shellcheck shell=bash
# The demo: the ompi_info line, the Jacobi solver, and how many bytes took which path.
# It runs where uninstalled.sh has been sourced, as under ./dev exec.
set -euo pipefail

errors=$(mktemp)
trap 'rm -f "$errors"' EXIT
cd "$OMPI_CUDA_BUILD/examples"

# Sums the ranks' reports, and passes on anything else that they said.
print_paths() {
    awk '/^ompi-cuda: rank [0-9]+: [a-z_]+ [0-9]+$/ { sum[$4] += $5; next }
        { print >"/dev/stderr" }
        END {
            print "\nBytes by path, all ranks together:"
            printf "%12d  direct, GPU to GPU\n", sum["bytes_direct"]
            printf "%12d  through device scratch\n", sum["bytes_scratch"]
            printf "%12d  staged through host memory\n", sum["bytes_staged"]
            for (name in sum) if (name ~ /^fallback/) printf "%12d  times: %s\n", sum[name], name
        }' "$errors"
}

if [[ $OMPI_CUDA_DRIVER == real ]]; then
    echo "Driver: the real CUDA driver"
else
    echo "Driver: the emulator, which keeps device memory out of the CPU's reach; no GPU is used"
fi

printf '\n$ ompi_info | grep "accelerator: cuda"\n'
ompi_info | grep 'accelerator: cuda'

job=(mpirun -n 4 --mca accelerator cuda --mca accelerator_cuda_report 1
    ./jacobi jacobi_kernel.fatbin)
printf '\n$ %s\n' "${job[*]}"
status=0
timeout 300 "${job[@]}" 2>"$errors" </dev/null || status=$?
print_paths
exit "$status"
