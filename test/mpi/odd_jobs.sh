# shellcheck shell=bash source=test/support/nodes.sh
# Jobs whose ranks are not all alike, or do not all last, give right data or a clear error.
. "$OMPI_CUDA_SOURCE/test/support/nodes.sh"

work=(test/mpi/jobs 'every_pair_*' 'large_collectives_*')
stranger=(test/mpi/datatypes/window_memory '*_beside_a_stranger')
no_plugins=(OMPI_MCA_opal_mca_base_component_path=SYSTEM_DEFAULT TEST_HOST_ONLY=1)

# odd_job LAUNCHER VARIABLE=VALUE...: rank 1 of 4 has these settings.
odd_job() {
    local launcher=$1
    shift
    # shellcheck disable=SC2016 # For each rank's shell.
    "$launcher" 4 bash -c '((OMPI_COMM_WORLD_RANK == 1)) || shift "$0"; exec env "$@"' $# "$@" "${work[@]}"
}

with_odd_rank() {
    odd_job launch_explaining "$@"
}

# Copies the plug-ins into $scratch/other, with another version number in them.
forge_other_version() {
    local version
    version=$(ompi-cuda --version | grep -Eom 1 '[0-9]+(\.[0-9]+)+' | head -n 1)
    cp -RL "$OMPI_CUDA_PLUGINS" "$scratch/other"
    LC_ALL=C sed -i "s/${version//./\\.}/9${version:1}/g" "$scratch"/other/openmpi-*/*.so
}

# Nobody can know whether a rank without the plug-ins uses smcuda, so the user must rule it out.
if ompi_info --parsable | grep -q '^mca:btl:smcuda:' && btls_or_skipping; then
    odd_job run_job "${no_plugins[@]}" OMPI_MCA_accelerator=null
    grep -qF '^smcuda' "$job_stderr" || fail "the cure was not named"
    export OMPI_MCA_btl=^smcuda
fi

forge_other_version
# Only the odd rank reports.
with_odd_rank "OMPI_MCA_opal_mca_base_component_path=$scratch/other:SYSTEM_DEFAULT" OMPI_MCA_accelerator_cuda_report=1
grep -q 'report for 1 of 4 ranks' "$job_stderr" || fail "the odd rank did not report"
! grep -E 'bytes direct|device scratch|mappings' "$job_stderr" || fail "ranks of two versions shared GPU memory"

launch_saying '^ompi-cuda: MPI_Win_attach was given device memory' 1 "${stranger[@]}" : -n 1 \
    env OMPI_MCA_coll=^gpu "${stranger[@]}"

with_odd_rank "${no_plugins[@]}" OMPI_MCA_accelerator=null
with_odd_rank OMPI_MCA_accelerator=null TEST_HOST_ONLY=1
with_odd_rank TEST_OMPI_VERSION=5.0.99 TEST_HOST_ONLY=1
with_odd_rank OMPI_MCA_coll=^gpu TEST_HOST_ONLY=1
with_odd_rank OMPI_MCA_coll_gpu_priority=-1 TEST_HOST_ONLY=1
with_odd_rank OMPI_MCA_coll_gpu_direct=0
with_odd_rank OMPI_MCA_accelerator_cuda_default_stream_order=0

# Asked for an accelerator that it lacks, Open MPI may go on or refuse.
odd_job run_job "${no_plugins[@]}"
((job_status == 0)) || grep -q accelerator "$job_stderr" || fail "the job ended without a reason"

# PMIX_ERR_NOT_FOUND and PMIX_ERR_UNREACH. Only rank 1 fails to see the others' records.
with_odd_rank TEST_PMIX_FAILURE=-46 TEST_PMIX_FAILURES=5
with_odd_rank TEST_PMIX_FAILURE=-25 TEST_PMIX_FAILURES=9
TEST_TIMEOUT=60 odd_job run_job TEST_PMIX_FAILURE=-25 TEST_PMIX_FAILURES=1000
((job_status != 0)) || fail "a rank went on without knowing its peers"
grep -q '^ompi-cuda: .*PMIx cannot tell' "$job_stderr" || fail "the job ended without a reason"

# An error that comes only when the time is up is a denial too. That takes 15 s, so one lane shows it.
if [[ ${OMPI_CUDA_LANE-} == default ]]; then
    launch_explaining 1 env TEST_PMIX_IS_VAGUE=1 "${work[@]}" \
        : -n 1 env OMPI_MCA_coll=^gpu TEST_HOST_ONLY=1 "${work[@]}"
fi

# Ranks then learn about each other only when they first need to.
lazily() {
    OMPI_MCA_pmix_base_async_modex=1 OMPI_MCA_pmix_base_collect_data=0 "$@"
}
lazily launch 4 test/mpi/jobs 'large_collectives_*'
lazily with_odd_rank OMPI_MCA_coll=^gpu TEST_HOST_ONLY=1

if (($(gpu_count) >= 2)); then
    # shellcheck disable=SC2016 # For each rank's shell.
    launch_explaining 4 bash -c 'CUDA_VISIBLE_DEVICES=$((OMPI_COMM_WORLD_RANK % 2)) exec "$@"' - \
        "${work[@]}" --driver-may-fail
fi

# coll/han gives up on these nodes, and must do so in all ranks after the same call.
work+=('repeated_*' 'small_*')
for placement in '3 1' '1 1 1 1'; do
    # shellcheck disable=SC2086 # A number for each node.
    on_nodes $placement
    with_odd_rank OMPI_MCA_accelerator=null TEST_HOST_ONLY=1
done

for placement in '4 0' '3 1' '2 2'; do
    # shellcheck disable=SC2086 # Two numbers.
    on_nodes $placement
    launch 2 test/mpi/jobs 'spawned_*'
done

TEST_TIMEOUT=60 launch_failing 'killing rank 1' 4 test/mpi/jobs 'rank_1_is_killed_*'
left=$(shared_memory_files)
[[ -z $left ]] || fail "files are left in /dev/shm: $left"
