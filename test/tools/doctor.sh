# shellcheck shell=bash disable=SC2030,SC2031 # Each test has a subshell, to keep its settings in.
# ompi-cuda doctor, on a sound installation and on ones that are broken in each known way.
# shellcheck source=test/support/launch.sh
. "$OMPI_CUDA_SOURCE/test/support/launch.sh"
# shellcheck source=test/tools/checks.sh
. "$OMPI_CUDA_SOURCE/test/tools/checks.sh"

paths='sorted({(pair["path"], pair["data"], pair["fallback"]) for pair in pairs}, key=str)'

search() {
    export OMPI_MCA_opal_mca_base_component_path=$1
}

copy_plugins() {
    cp -RL "$OMPI_CUDA_PLUGINS" "$work/plugins"
    search "$work/plugins:SYSTEM_DEFAULT"
}

# disguise SCRIPT PROGRAM...: puts those first on PATH, with their output edited by sed.
disguise() {
    local script=$1 program
    shift
    for program; do
        printf '#!/bin/bash\n%q "$@" | sed %q\n' "$(command -v "$program")" "$script" >"$work/$program"
        chmod +x "$work/$program"
    done
    PATH=$work:$PATH
}

pose_as_version() {
    disguise "s/^\(ompi:version:full:\|mpirun (Open MPI) \).*/\1$1/" ompi_info mpirun
}

# sabotaged WAY 'FAULT...' [OPTION...]
sabotaged() {
    finds "$2" -n 2 "${@:3}" -- -x "SABOTAGE=$1" -x "LD_PRELOAD=$OMPI_CUDA_BUILD/test/tools/.libs/sabotage.so"
}

cause_has() {
    expect_match cause "$(report 'faults[0]["cause"]')" "$1"
}

needs_emulator() {
    emulated || { echo "SKIP: this test needs the emulator" && return 1; }
}

test_sound_installation_passes() {
    finds '' -n 3
    reports 'len(pairs), layouts, notes, job["output"]' "(6, 'match', [], [])"
    reports "$paths" "[('direct', 'right', None)]"
    reports 'allreduce["path"], allreduce["data"]' "('direct', 'right')"
    reports 'open_mpi["version"]' "$(mpirun --version | sed -n '1s/.* //p')"
    reports '{len(rank["gpus"]) for rank in ranks}' "{$(gpu_count)}"
    reports 'ranks[2]["plugin_directory"]' "$OMPI_CUDA_PLUGINS"

    run ompi-cuda doctor -n 2
    expect status "$status" 0
    expect_match report "$output" 'Plug-ins +ready.*ranks 0-1.*Layouts +match.* 0  \.  d.* 1  d  \..*All is well'
}

test_text_gives_the_fault_once_with_its_cure() {
    search SYSTEM_DEFAULT
    run ompi-cuda doctor -n 3
    expect status "$status" 1
    expect_match report "$output" 'FAULT not-on-path \(ranks 0-2\).*Cure: Run eval .*1 fault\.$'
}

test_users_mpirun_options_count() {
    finds '' -- -np 3 --output tag
    reports 'job["size"]' 3
    finds job-size -- -n 1
    finds job-failed -- --no-such-option
    expect_match output "$(report 'job["output"]')" no-such-option
}

test_no_open_mpi() {
    doctor=(env "PATH=$work" "${doctor[@]}")
    ln -s "$(command -v env)" "$work"
    finds no-open-mpi
}

test_open_mpi_4() {
    pose_as_version 4.1.4
    finds open-mpi-too-old && cause_has 4.1.4
    reports 'job["status"], len(ranks[0]["gpus"])' "(None, $(gpu_count))"
}

test_other_patch_release() {
    pose_as_version 5.0.99
    finds wrong-open-mpi && cause_has 5.0.99
}

test_mpirun_of_another_mpi() {
    disguise '1s/.*/HYDRA build details:/' mpirun
    finds wrong-mpirun && cause_has HYDRA
}

test_open_mpi_without_dlopen() {
    disguise 's/^option:dlopen:yes/option:dlopen:no/' ompi_info
    finds no-dlopen
}

test_stock_accelerator_linked_in() {
    disguise 's/^mca:accelerator:null:/mca:accelerator:cuda:/' ompi_info
    finds built-in-accelerator
}

test_ranks_load_another_library() {
    sabotaged version wrong-library && cause_has 5.0.99
}

test_layouts_differ() {
    sabotaged layout layout-mismatch
    reports 'layouts, pairs[0]["path"]' "('differ', None)"
}

test_probe_is_missing() {
    cp "$(command -v ompi-cuda)" "$work"
    doctor=("$work/ompi-cuda" doctor)
    finds no-probe
}

test_root_is_refused() {
    ((EUID == 0)) || return 0
    unset OMPI_ALLOW_RUN_AS_ROOT
    finds run-as-root
}

# Debian 13 has such a file of its own.
test_pmix_forces_its_path_on_the_ranks_until_the_cure() {
    if [[ $OMPI_CUDA_LANE != debian13 ]]; then
        echo "mca_base_component_path = $work" >"$work/pmix.conf"
        export PMIX_MCA_mca_base_param_files=$work/pmix.conf
    fi
    mkdir "$work/.openmpi"
    echo "mca_base_component_path = $OMPI_CUDA_PLUGINS:SYSTEM_DEFAULT" >"$work/.openmpi/mca-params.conf"
    unset OMPI_MCA_opal_mca_base_component_path
    export HOME=$work
    finds path-overridden -n 2
    eval "$(ompi-cuda env --plugin-dir "$OMPI_CUDA_PLUGINS")"
    finds '' -n 2
}

test_dangling_link_ends_the_search() {
    mkdir "$work/old"
    ln -s nowhere "$work/old/"$'"\\\xff\x01é.so'
    search "SYSTEM_DEFAULT:$work/old:$OMPI_CUDA_PLUGINS"
    finds "search-blocked$([[ $OMPI_CUDA_LANE != cuda-build ]] || echo ' shadowed')" -n 2
    reports 'ascii(faults[0]["cause"].split("/")[-1])' \''"\\\ufffd?\xe9.so: dangling link.'\'
}

test_stock_accelerator_comes_first() {
    [[ $OMPI_CUDA_LANE == cuda-build ]] || : >"$work/mca_accelerator_cuda.so"
    search "$work:SYSTEM_DEFAULT:$OMPI_CUDA_PLUGINS"
    finds shadowed -n 2
}

test_setting_rules_a_plugin_out() {
    OMPI_MCA_accelerator=null finds excluded -n 2 && cause_has accelerator=null
    finds excluded -n 2 -- --mca coll ^han,gpu && cause_has 'coll=\^han,gpu'
}

test_plugin_is_damaged() {
    copy_plugins
    echo damaged >"$work/plugins/mca_coll_gpu.so"
    finds cannot-load -n 2 && cause_has 'mca_coll_gpu.so: file too short'
}

test_plugins_are_of_another_release() {
    local version
    version=$(ompi-cuda --version)
    version=${version#* }
    copy_plugins
    LC_ALL=C sed -i "s/${version//./\\.}\x00/${version//[0-9]/9}\x00/g" "$work"/plugins/*.so
    finds other-release -n 2 && cause_has "${version//[0-9]/9}"
}

test_one_rank_lacks_the_plugins() {
    local faults=path-overridden
    ! ompi_info | grep -q 'btl: smcuda' || faults="job-failed $faults"
    # shellcheck disable=SC2016 # For the ranks' shell.
    finds "$faults" -n 3 -- bash -c \
        '((OMPI_COMM_WORLD_RANK != 1)) || OMPI_MCA_opal_mca_base_component_path=SYSTEM_DEFAULT; exec "$0" "$@"'
    reports 'faults[-1]["ranks"]' '[1]'
}

test_no_driver() {
    : >"$work/libcuda.so.1"
    LD_LIBRARY_PATH=$work:$LD_LIBRARY_PATH finds no-driver
}

test_toolkits_stub_in_place_of_the_driver() {
    local stub
    stub=$(sed -n 's/^CUDA_INCDIR = //p' Makefile)/../lib64/stubs/libcuda.so
    [[ -e $stub ]] || { echo "SKIP: this toolkit has no stub" && return; }
    ln -s "$stub" "$work/libcuda.so.1"
    LD_LIBRARY_PATH=$work:$LD_LIBRARY_PATH finds stub-driver
}

test_no_gpu() {
    CUDA_VISIBLE_DEVICES='' finds no-gpu && cause_has CUDA_ERROR_NO_DEVICE
}

test_driver_fails() {
    needs_emulator || return 0
    CUEMU_FAIL=cuInit:1+:803 finds broken-driver && cause_has SYSTEM_DRIVER_MISMATCH
    CUEMU_FAIL=cuMemAlloc:1+:2 finds broken-driver && cause_has 'cuMemAlloc: CUDA_ERROR_OUT_OF_MEMORY'
}

test_ipc_is_refused() {
    needs_emulator || return 0
    local call
    for call in cuIpcGetMemHandle cuIpcOpenMemHandle; do
        CUEMU_FAIL=$call:1+ finds ipc-refused
        reports "$paths" "[('staged', 'right', 'ipc-refused')]"
    done
}

test_scheduler_hides_the_peers_gpu() {
    needs_emulator || return 0
    # shellcheck disable=SC2016 # For the ranks' shell.
    finds ipc-refused -n 2 -- sh -c 'CUDA_VISIBLE_DEVICES=$OMPI_COMM_WORLD_RANK exec "$0" "$@"'
    reports "$paths" "[('staged', 'right', 'ipc-refused')]"
}

test_no_shared_memory_transport() {
    finds not-direct -n 2 -- --mca pml ob1 --mca btl self,tcp
}

test_users_own_choice_is_a_note() {
    finds '' -n 2 -- --mca coll_gpu_direct 0
    reports "$paths" "[('staged', 'right', 'switched-off')]"
    reports 'allreduce["path"], allreduce["data"]' "('staged', 'right')"
    reports '[note["id"] for note in notes]' "['switched-off']"
}

test_missing_kernels_are_a_note() {
    needs_emulator || return 0
    CUEMU_FAIL=cuModuleLoadData:1+:209 finds '' -n 2
    reports '[note["id"] for note in notes], allreduce["path"]' "(['no-kernels'], 'staged')"
}

test_last_element_is_lost() {
    sabotaged data wrong-data
    reports '[pair["data"] for pair in pairs]' "['right', 'wrong']"
}

test_rank_dies() {
    sabotaged crash job-failed && cause_has 'after MPI_Init'
}

test_job_hangs() {
    sabotaged hang job-hung --timeout 3
}

run_tests
