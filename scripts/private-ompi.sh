# shellcheck shell=bash disable=SC2154 # cache and jobs come from common.sh.
# The Open MPI release tarball, and a private installation built from it without CUDA.

readonly ompi_release=5.0.7
ompi_tarball=${OMPI_CUDA_TARBALL:-$cache/openmpi-$ompi_release.tar}
private_prefix=$cache/openmpi-$ompi_release

# Debian 13's source package is the unchanged release tarball.
download_tarball() {
    local work=$cache/apt
    rm -rf "$work"
    mkdir -p "$work/lists/partial" "$work/cache"
    cd "$work" || return
    echo "deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $(debian_mirror) trixie main" >sources.list
    local options=(-o "Dir::Etc::SourceList=$work/sources.list" -o Dir::Etc::SourceParts=/dev/null
        -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work/cache")
    apt-get "${options[@]}" update
    apt-get "${options[@]}" source --download-only openmpi
    mv "openmpi_$ompi_release".orig.tar.*[zZ2] "$ompi_tarball"
    rm -rf "$work"
}

need_tarball() {
    [[ -e $ompi_tarball ]] && return 0
    need_packages debian-archive-keyring xz-utils bzip2
    rm -f "$cache/done/tarball"
    once tarball "downloading Open MPI $ompi_release" download_tarball
}

build_private_ompi() {
    local work=$cache/openmpi-build
    rm -rf "$work" "$private_prefix"
    mkdir -p "$work"
    tar -xf "$ompi_tarball" -C "$work" --strip-components=1
    cd "$work" || return
    ./configure --prefix="$private_prefix" --disable-mpi-fortran --disable-oshmem --disable-sphinx \
        --with-devel-headers --with-pmix=internal --with-prrte=internal --without-cuda \
        --disable-dependency-tracking
    make -j"$jobs"
    make install
    rm -rf "$work"
}

need_private_ompi() {
    [[ -e $cache/done/private-ompi ]] && return 0
    need_packages libhwloc-dev libevent-dev zlib1g-dev
    need_tarball
    once private-ompi "building a private Open MPI $ompi_release (about ten minutes)" build_private_ompi
}
