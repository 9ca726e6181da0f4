# shellcheck shell=bash
# The demo and the halo example give right results, and their large messages stay off the host.
# shellcheck source=test/support/launch.sh
. "$OMPI_CUDA_SOURCE/test/support/launch.sh"

[[ -e examples/jacobi_kernel.fatbin ]] || skip_all "the examples need nvcc"

bash "$OMPI_CUDA_SOURCE/examples/demo.sh" >"$scratch/demo" 2>&1 || fail "the demo failed"
cat "$scratch/demo"
for line in 'MCA accelerator: cuda' '^Correct: 0 cells differ' '^ *[1-9][0-9]*  direct' \
    '^ *0  staged'; do
    grep -q "$line" "$scratch/demo" || fail "the demo did not print $line"
done

# Alone, a rank is its own neighbour on every side. Three ranks have two different neighbours.
for ranks in 1 3; do
    launch "$ranks" examples/halo3d
    grep -q '^Correct: 0 wrong cells' "$job_stdout" || fail "the halo is wrong on $ranks ranks"
done
