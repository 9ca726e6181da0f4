# shellcheck shell=bash disable=SC2154 # source_root and sanitizer come from dev, the rest from common.sh.
# Chooses a lane, keeps its build tree up to date, and runs commands in it.
#
# A lane's file defines need_lane, which installs its Open MPI and fills lane_options for
# configure, and in_lane COMMAND..., which runs a command where that Open MPI is visible.

cuda_root=$(readlink -m "${CUDA_HOME:-/usr/local/cuda}")

# use_lane NAME: sets lane and build_root. Use it in a subshell to visit a second lane.
use_lane() {
    lane=$1
    case $lane in
    default | cuda-build)
        # shellcheck source=/dev/null
        . "$source_root/scripts/lanes/$lane.sh"
        ;;
    debian13 | debian-sid)
        # shellcheck source=/dev/null
        . "$source_root/scripts/lanes/debian.sh"
        ;;
    *) die "unknown lane $lane; choose default, cuda-build, debian13 or debian-sid" ;;
    esac
    export OMPI_CUDA_LANE=$lane
    local checkout
    checkout=$(cksum <<<"$source_root")
    build_name=${checkout%% *}-$lane${sanitizer:+-$sanitizer}
    build_root=$cache/build/$build_name
}

# Always on the host, so that the lanes need no Autotools and do not fight over the results.
need_configure_script() (
    cd "$source_root" || exit
    exec 9<.
    flock 9
    [[ -e configure && -e Makefile.in &&
        -z $(find . \( -name '*.am' -o -name '*.m4' -o -name configure.ac \) \
            -newer Makefile.in -print -quit) ]] && return 0
    say "running autogen.pl"
    logged "autogen-$build_name" ./autogen.pl
    touch Makefile.in
)

configure_lane() {
    local options=(--disable-maintainer-mode --enable-werror "--enable-sanitizer=${sanitizer:-no}"
        "--with-cuda=$cuda_root" "${lane_options[@]}")
    # With no GPU to run them, one architecture shows that the kernels compile.
    [[ -e /dev/nvidiactl ]] || options+=(--with-cuda-arch=90)
    [[ -e Makefile && -e options && $(<options) == "${options[*]}" ]] && return 0
    say "configuring and building for the $lane lane in $build_root"
    find . -mindepth 1 -delete
    logged "configure-$build_name" in_lane "$source_root/configure" "${options[@]}"
    echo "${options[*]}" >options
}

# need_build [TARGET...]: makes what `exec` needs, and those targets, in build_root.
# shellcheck disable=SC2120 # Other parts pass targets.
need_build() {
    need_packages autoconf automake libtool pkg-config make gcc g++
    need_lane
    need_configure_script
    mkdir -p "$build_root"
    (
        cd "$build_root" || exit
        exec 9<.
        flock 9
        configure_lane
        logged "make-$build_name" in_lane make -j"$jobs" uninstalled
        (($# == 0)) || logged "make-$build_name" in_lane make -j"$jobs" "$@"
    )
}

# in_build COMMAND...: runs COMMAND in the lane, with the build tree's files in reach.
in_build() {
    # shellcheck disable=SC2016 # For the inner shell.
    in_lane bash -c '. "$1/uninstalled.sh" && shift && exec "$@"' dev "$build_root" "$@"
}

say_driver() {
    if [[ $(in_build printenv OMPI_CUDA_DRIVER) == real ]]; then
        say "$lane lane, on the real CUDA driver"
    else
        say "$lane lane, on the CUDA driver emulator (no GPU is used)"
    fi
}

run_exec() {
    (($#)) || die "exec needs a command to run"
    need_build
    in_build "$@"
}
