# shellcheck shell=bash disable=SC2154 # The variables come from dev, common.sh and the lanes.
# ./dev bench: builds the benchmark, installs its baselines and runs it.

# Sets stock_prefix to the cuda-build lane's Open MPI, and stock_runtime to the folder of the CUDA
# runtime without which its UCX cannot cache memory types, and would be an unfairly slow baseline.
need_baselines() {
    stock_prefix=$(use_lane cuda-build && need_lane && echo "$conda_prefix") || return
    (
        use_lane cuda-build
        once cudart "installing the CUDA runtime for the UCX baseline" \
            conda_environment "$cache/cudart" cuda-cudart=12
    ) || return
    stock_runtime=$(echo "$cache"/cudart/targets/*/lib)
}

run_bench() {
    local options=()
    [[ -z $sanitizer ]] || die "a sanitizer would spoil the benchmark's times"
    need_packages python3
    need_build bench-programs
    # The baselines run the same programs, which must therefore be linked with the same series.
    if grep -q '^OMPI_VERSION = 5\.' "$build_root/Makefile" && need_baselines; then
        options=(--stock "$stock_prefix")
        export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$stock_runtime
    fi
    say_driver
    in_build python3 -B "$source_root/bench/bench.py" "${options[@]}" "$@"
}
