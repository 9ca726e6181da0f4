# shellcheck shell=bash disable=SC2016,SC2154 # The user's shell expands the commands.
# A clone builds in place, without nvcc, and installs into the home directory.
# shellcheck source=test/install/common.sh
. "$OMPI_CUDA_SOURCE/test/install/common.sh"
[[ -e $OMPI_CUDA_SOURCE/.git ]] || skip_all "this is not a git checkout"

must git clone "file://$OMPI_CUDA_SOURCE" clone
must as_user env -C clone ./autogen.pl
must as_user env -C clone ./configure "${same_host_options[@]}" NVCC=no CFLAGS=-O0 CXXFLAGS=-O0 \
    --prefix="$home/.local"
must as_user make -C clone -j2 install

must as_user make -C clone distdir distdir="$scratch/release"
missing=$(git -C clone ls-files | grep -vE '(^|/)\.' | while read -r file; do
    [[ -e release/$file ]] || echo "$file"
done)
[[ -z $missing ]] || fail "the release tarball lacks $missing"
rm -rf clone

compile_app
app_reports 'eval "$(~/.local/bin/ompi-cuda env)"' && printed '^right data' &&
    printed 'rank 1: bytes_direct [1-9]' && printed 'bytes_reduced_staged [1-9]'
