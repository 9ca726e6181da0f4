# shellcheck shell=bash disable=SC2034 # The other parts use these variables.
# What every part of ./dev shares: the cache, progress lines and one-time steps.

cache=${OMPI_CUDA_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/ompi-cuda}
jobs=$(nproc)
# The exit status of a lane whose packages could not be downloaded.
readonly lane_unavailable=75

say() { printf 'dev: %s\n' "$*" >&2; }

die() {
    say "$*"
    exit 1
}

# logged NAME COMMAND...: runs COMMAND with its output in a log, whose end is shown if it fails.
logged() {
    local log=$cache/logs/$1.log status
    shift
    mkdir -p "$cache/logs"
    # In the background because bash ignores errexit in anything whose status is being tested.
    (set -e && "$@") >"$log" 2>&1 </dev/null &
    wait $! && return 0
    status=$?
    tail -n 40 "$log" >&2
    say "failed; the whole log is $log"
    return "$status"
}

# once NAME WHAT COMMAND...: runs COMMAND unless it has succeeded before.
once() {
    local name=$1 what=$2
    shift 2
    [[ -e $cache/done/$name ]] && return 0
    mkdir -p "$cache/done"
    (
        flock 9
        [[ -e $cache/done/$name ]] && exit 0
        say "$what"
        logged "$name" "$@" || exit
        touch "$cache/done/$name"
    ) 9>"$cache/done/$name.lock"
}

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

install_packages() {
    as_root apt-get update || true # One unreachable third-party source is no reason to stop.
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends "$@"
}

# need_packages PACKAGE...: installs those Debian packages that are missing.
need_packages() {
    local package missing=()
    command -v dpkg-query >/dev/null || return 0
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    say "installing ${missing[*]}"
    logged packages install_packages "${missing[@]}"
}

# Prints the Debian mirror that this system uses.
debian_mirror() {
    # shellcheck disable=SC2016 # $(REPO_URI) is apt's syntax.
    apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep -m 1 '/debian/$' ||
        die "this step needs a Debian mirror in apt's sources"
}
