# shellcheck shell=bash
# An outside check of the emulator: Open MPI's own CUDA components, and UCX's, run on it.
# shellcheck source=test/support/launch.sh
. "$OMPI_CUDA_SOURCE/test/support/launch.sh"
[[ $OMPI_CUDA_LANE == cuda-build ]] || skip_all "needs the cuda-build lane"
emulated || skip_all "needs the emulator"

# Without the path the ranks find no plug-in of ours. The stock ones probe, and do not free all.
unset OMPI_MCA_opal_mca_base_component_path CUEMU_LEAKS
accelerator_options+=(--mca opal_cuda_support 1)
! ompi_info --param accelerator cuda --level 9 | grep built_for || fail "our component is in reach"

launch 2 --mca pml ob1 --mca btl self,smcuda test/driver/stock --driver-may-fail

LD_LIBRARY_PATH+=:$OMPI_CUDA_BUILD/test/emulator/nvml/.libs
# UCX keeps its caches true with hooks that need the CUDA runtime, which the lane lacks.
export UCX_TLS=self,sm,cuda UCX_MEMTYPE_CACHE=n UCX_RCACHE_ENABLE=n
launch 2 --mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any \
    test/driver/stock --driver-may-fail
