# shellcheck shell=bash
# derive-headers.sh TARBALL OMPI_INFO DIRECTORY: fills DIRECTORY with the internal headers that
# an installed Open MPI was built with. Most are in its tarball; the rest are what its configure
# wrote, which takes minutes to run, so they are made from what ompi_info and mpi.h say instead.
set -euo pipefail

tarball=$1 ompi_info=$2 out=$3
report=$("$ompi_info" --parsable --all 2>/dev/null)

fail() {
    printf '%s\n' "$@" >&2
    exit 1
}

reports() { grep -q -E -e "$1" <<<"$report"; }
reported() { sed -n "/^$1:/{s///p;q}" <<<"$report"; }

# switch MACRO PATTERN: MACRO is 1 if a line of the report matches, else 0.
switch() {
    if reports "$2"; then echo "#define $1 1"; else echo "#define $1 0"; fi
}

# version_of FILE: the major, minor and release numbers in a VERSION file.
version_of() {
    sed -n -E 's/^(major|minor|release)=//p' "$1" | paste -s -d .
}

unpack() {
    rm -rf "$out"
    mkdir -p "$out"
    local complaint
    complaint=$(tar -xf "$tarball" -C "$out" --no-same-owner --wildcards --strip-components=1 \
        --exclude='*/3rd-party/prrte' --exclude='*/3rd-party/romio*' --exclude='*/openpmix/src' \
        '*/VERSION' '*/opal/*.h' '*/ompi/*.h' '*/include/*.h.in' '*/openpmix/include/*.h' 2>&1) ||
        fail "$tarball is not an Open MPI release tarball, or cannot be unpacked here." \
            "${complaint%%$'\n'*}" \
            "Get openmpi-$(reported ompi:version:full).tar.bz2 from Open MPI's download page."
    # As `make install` lays them out. The installed mpi.h is the one to use.
    cp -R "$out"/opal/include/. "$out"/ompi/include/. "$out"
    rm -rf "$out"/opal/include "$out"/ompi/include "$out"/mpi*.h
}

refuse_other_version() {
    local installed source
    installed=$(reported ompi:version:full)
    source=$(version_of "$out/VERSION")
    [[ ${installed%%[a-z]*} == "$source" ]] ||
        fail "$tarball is Open MPI $source, but the installed one is $installed." \
            "Layouts move even between patch releases: get openmpi-$installed.tar.bz2."
}

# The template describes each HAVE_X_H with the header's name.
system_headers() {
    awk '/you have the <.*>/ { header = $0; sub(/.*</, "", header); sub(/>.*/, "", header) }
         /^#undef HAVE_.*_H$/ && header {
             printf "#if __has_include(<%s>)\n#define %s 1\n#endif\n", header, $2 }
         /^#undef/ { header = "" }' "$out/opal_config.h.in"
}

# mpi.h repeats some of configure's results.
public_results() {
    awk 'NR == FNR { if ($1 == "#undef") result[$2] = 1; next }
         $1 == "#define" && $2 in result && !seen[$2]++' \
        "$out/opal_config.h.in" "$(reported path:incdir)/mpi.h"
}

attributes() {
    sed -n -E '/_(OPTNONE|DEPRECATED|DEPRECATED_ARGUMENT|ERROR)$/d
        s/^#undef (OPAL_HAVE_ATTRIBUTE_.*)/#define \1 1/p' "$out/opal_config.h.in"
}

fortran_types() {
    # ompi_info calls REAL*16 "real17".
    sed -n -E 's/real17/real16/
        s/^compiler:fortran:sizeof:(.*):([0-9]+)$/#define OMPI_SIZEOF_FORTRAN_\U\1 \2/p
        s/^compiler:fortran:have:(complex.*):yes$/#define OMPI_HAVE_FORTRAN_\U\1 1/p' <<<"$report"
    local size
    for size in 1 2 4 8 16; do
        printf '#if OMPI_HAVE_FORTRAN_LOGICAL%d\n#define OMPI_SIZEOF_FORTRAN_LOGICAL%d %d\n#endif\n' \
            "$size" "$size" "$size"
    done
    switch OMPI_BUILD_FORTRAN_BINDINGS '^bindings:mpif.h:yes'
}

half_precision() {
    reports '^options:mpi_ext:.*shortfloat' || return 0
    printf '#define %s\n' 'HAVE_OPAL_SHORT_FLOAT_T 1' 'HAVE_OPAL_SHORT_FLOAT_COMPLEX_T 1' \
        'OPAL_SHORT_FLOAT_TYPE _Float16' 'OPAL_SHORT_FLOAT_NEEDS_EXTENSION 0' \
        'SIZEOF_OPAL_SHORT_FLOAT_T 2'
}

build_options() {
    switch OPAL_ENABLE_DEBUG '^option:debug:yes'
    switch OPAL_ENABLE_MEM_DEBUG '^option:mem-debug:yes'
    switch OPAL_ENABLE_HETEROGENEOUS_SUPPORT '^options:heterogeneous:yes'
    switch OPAL_ENABLE_IPV6 '^options:ipv6:yes'
    switch OPAL_ENABLE_FT_MPI '^options:ft_mpi_support:yes'
    switch OMPI_GROUP_SPARSE '^option:sparse:groups:yes'
    switch OPAL_CUDA_SUPPORT ':opal_built_with_cuda_support:value:true'
    # The two btl fields that GPUDirect adds each have a parameter.
    switch OPAL_CUDA_GDR_SUPPORT ':btl_self_accelerator_eager_limit:'
    switch OMPI_WANT_PERUSE '^config:cli:.*--enable-peruse'
    switch OMPI_ENABLE_GREQUEST_EXTENSIONS '^config:cli:.*--enable-grequest-extensions'
    switch OPAL_USE_C11_ATOMICS '^config:cli:.*--enable-c11-atomics'
    echo '#define OPAL_USE_GCC_BUILTIN_ATOMICS (!OPAL_USE_C11_ATOMICS)'
    echo '#define OPAL_USE_ASM_ATOMICS 0'
    switch MCA_ompi_pml_DIRECT_CALL '^config:cli:.*--enable-mca-direct=[^ ]*pml-'
}

versions() {
    local major minor release
    IFS=. read -r major minor release <<<"$(version_of "$out/VERSION")"
    printf '#define OPAL_%s_VERSION %d\n' MAJOR "$major" MINOR "$minor" RELEASE "$release"
    printf '#define %s_VERSION "%s"\n' OPAL "$(reported ompi:version:full)" \
        OMPI "$(reported ompi:version:full)"
}

write_opal_config() {
    echo '#ifndef OPAL_CONFIG_H'
    echo '#define OPAL_CONFIG_H'
    echo '#include "opal_config_top.h"'
    cat "$(dirname "${BASH_SOURCE[0]}")/derived_platform.h"
    system_headers
    public_results
    attributes
    fortran_types
    half_precision
    build_options
    versions
    # No report has this count. Our configure works it out from the library, and rewrites the file.
    echo '#define OMPI_PROC_ENDPOINT_TAG_MAX 1' >"$out/endpoint_count.h"
    echo '#include "endpoint_count.h"'
    echo '#include "opal_config_bottom.h"'
    echo '#endif'
}

# For an installation that lacks PMIx's headers too. Its interface is stable across versions.
write_pmix_headers() {
    local pmix=$out/3rd-party/openpmix major minor release
    IFS=. read -r major minor release <<<"$(version_of "$pmix/VERSION")"
    sed 's/^#undef PMIX_HAVE_VISIBILITY/#define PMIX_HAVE_VISIBILITY 1/' \
        "$pmix/include/pmix_common.h.in" >"$pmix/include/pmix_common.h"
    sed "s/@pmixmajor@/$major/; s/@pmixminor@/$minor/; s/@pmixrelease@/$release/
        s/@pmixnumeric@/$((major << 16 | minor << 8 | release))/" \
        "$pmix/include/pmix_version.h.in" >"$pmix/include/pmix_version.h"
    mv "$pmix/include" "$out/pmix"
    rm -rf "$out/3rd-party"
}

unpack
refuse_other_version
write_opal_config >"$out/opal_config.h"
write_pmix_headers
