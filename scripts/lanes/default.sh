# shellcheck shell=bash disable=SC2154,SC2034 # Shares its variables with build.sh.
# The default lane: the Open MPI on PATH if it is usable, else a private one.

# Usable means a series that we know, which loads plug-ins and has its internal headers.
ompi_on_path_is_usable() {
    local report headers
    report=$(ompi_info --parsable --version --config --path pkgincludedir 2>/dev/null) || return
    headers=$(sed -n 's/^path:pkgincludedir://p' <<<"$report")
    [[ $report =~ ompi:version:full:[56]\.0\. && $report == *option:dlopen:yes* &&
        -f $headers/opal_config.h ]]
}

need_lane() {
    if ompi_on_path_is_usable; then
        lane_options=("OMPI_INFO=$(command -v ompi_info)")
    else
        need_private_ompi
        lane_options=("--with-ompi=$private_prefix")
    fi
}

in_lane() {
    "$@"
}
