# shellcheck shell=bash disable=SC2154 # The variables come from dev, common.sh and build.sh.
# ./dev distcheck: makes the release tarball, and checks that it builds, installs and cleans up.

# One test shows that `make check` works from the tarball; ./dev test runs the rest.
run_distcheck() {
    need_build
    logged "distcheck-$build_name" in_lane make -j"$jobs" -C "$build_root" distcheck \
        TESTS=test/install/build_tree.sh DISTCHECK_CONFIGURE_FLAGS="CFLAGS=-O0 CXXFLAGS=-O0"
    ls "$build_root"/ompi-cuda-*.tar.gz
}
