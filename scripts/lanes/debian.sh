# shellcheck shell=bash disable=SC2154,SC2034 # Shares its variables with build.sh.
# The debian13 and debian-sid lanes: Debian's own Open MPI, in a debootstrap root.

if [[ $lane == debian13 ]]; then suite=trixie; else suite=sid; fi
lane_root=$cache/root-$suite

download_root() {
    as_root rm -rf --one-file-system "$lane_root"
    as_root debootstrap --variant=minbase "$suite" "$lane_root" "$(debian_mirror)"
}

install_in_root() {
    as_root cp -L /etc/hosts /etc/resolv.conf "$lane_root/etc/"
    as_root chroot "$lane_root" apt-get update
    as_root env DEBIAN_FRONTEND=noninteractive chroot "$lane_root" \
        apt-get install -y --no-install-recommends "$@"
}

# need_root_packages PACKAGE...: as need_packages, in the lane's root.
need_root_packages() {
    local list
    list=$(cksum <<<"$*")
    once "root-$suite-${list%% *}" "installing $* in the $lane root" install_in_root "$@"
}

need_lane() {
    need_packages debootstrap debian-archive-keyring
    if ! once "root-$suite" "downloading the $lane root" download_root ||
        ! need_root_packages libopenmpi-dev openmpi-bin libpmix-dev libhwloc-dev \
            gcc g++ ccache make pkgconf python3 iproute2 procps environment-modules; then
        say "the $lane lane could not be downloaded"
        exit "$lane_unavailable"
    fi
    lane_options=(NVCC=no)
    # The root's gcc may be too new for nvcc.
    [[ ! -x $cuda_root/bin/nvcc ]] ||
        lane_options=("NVCC=$source_root/scripts/on-host $cuda_root/bin/nvcc")
}

in_lane() {
    local become_root=()
    ((EUID == 0)) || become_root=(sudo --preserve-env)
    "${become_root[@]}" unshare --mount "$source_root/scripts/enter-root" "$lane_root" "$EUID:$(id -g)" \
        "$source_root" "$cache" "$cuda_root" /tmp "${TMPDIR:-/tmp}" "$PWD" -- \
        env "PATH=/usr/sbin:/usr/bin:$PATH" "HOME=$HOME" "$@"
}
