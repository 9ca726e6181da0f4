# shellcheck shell=bash disable=SC2016 # The shells under test expand those.
# ompi-cuda env: its output is evaluated by real shells, and then used by real jobs.
# shellcheck source=test/support/launch.sh
. "$OMPI_CUDA_SOURCE/test/support/launch.sh"
# shellcheck source=test/tools/checks.sh
. "$OMPI_CUDA_SOURCE/test/tools/checks.sh"

variable=OMPI_MCA_opal_mca_base_component_path
defaults=SYSTEM_DEFAULT:USER_DEFAULT
unset $variable OMPI_MCA_mca_base_component_path
names=('two  spaces' "it's" '"quoted"' '$(touch ran)' '`touch ran`' '; touch ran #' '[exec touch ran]'
    '$HOME' '!!' 'back\slash' "end\\" '*' '{a,b' '~' '-n' '%s' $'tab\there' 'größe' $'\xff')

has() {
    command -v "$1" >/dev/null || { echo "SKIP: there is no $1" && return 1; }
}

# survives NAME COMMAND...: the command, given that directory in $DIRECTORY, prints the right path.
survives() {
    local directory=$work/$1
    shift
    mkdir -p "$directory"
    prints "$directory:$defaults" env -C "$work" DIRECTORY="$directory" "$@"
    [[ ! -e $work/ran ]] || fail "part of the name was run"
}

test_any_path_survives_bourne_shells() {
    local shell name
    for shell in sh bash zsh; do
        has $shell || continue
        for name in "${names[@]}" $'line\nbreak'; do
            survives "$name" $shell -c 'eval "$(ompi-cuda env -s $0 -d "$DIRECTORY")"; printenv $1' $shell $variable
        done
    done
}

test_any_path_survives_csh_or_is_refused() {
    local name
    mkdir "$work/"$'line\nbreak'
    refuses 1 'line break' ompi-cuda env --shell csh -d "$work/"$'line\nbreak'
    has tcsh || return
    printf '#!/bin/sh\nexec ompi-cuda env --shell /bin/tcsh -d "$DIRECTORY"\n' >"$work/settings"
    chmod +x "$work/settings"
    for name in "${names[@]}"; do
        survives "$name" tcsh -f -c 'eval "`./settings`"; printenv '$variable
    done
}

test_any_path_survives_a_module_file() {
    local name
    has tclsh || return
    cat >"$work/module.tcl" <<'END'
proc module-whatis {text} {}
proc prepend-path {name value} { set ::path [linsert $::path 0 $value] }
proc append-path {name value} { lappend ::path $value }
set path {}
source modulefile
puts [join $path :]
END
    for name in "${names[@]}" $'line\nbreak'; do
        survives "$name" LC_ALL=C sh -c 'ompi-cuda env -s modulefile -d "$DIRECTORY" >modulefile && tclsh module.tcl'
    done
}

test_users_own_path_is_kept_behind_ours() {
    local show=(sh -c 'eval "$(ompi-cuda env -d "$0")"; eval "$(ompi-cuda env -d "$0")"; printenv $1' "$work" "$variable")
    prints "$work:$defaults" "${show[@]}"
    prints "$work:/long:SYSTEM_DEFAULT" env "$variable=/long:$work:SYSTEM_DEFAULT" "${show[@]}"
    prints "$work:/short" env OMPI_MCA_mca_base_component_path=/short "${show[@]}"
    mkdir "$work/.openmpi"
    printf 'mca_base_component_path = SYSTEM_DEFAULT:/file\n' >"$work/.openmpi/mca-params.conf"
    prints "$work:SYSTEM_DEFAULT:/file" env HOME="$work" "${show[@]}"
}

test_relative_directory_becomes_absolute() {
    mkdir "$work/plugins"
    prints "export $variable='$(realpath "$work")/plugins:$defaults';" env -C "$work" ompi-cuda env -d plugins
}

test_directory_that_would_end_the_search_is_refused() {
    mkdir "$work/a:b" "$work/damaged"
    ln -s nowhere "$work/damaged/old.so"
    refuses 1 'colons divide' ompi-cuda env -d "$work/a:b"
    refuses 1 'absent: No such file' ompi-cuda env -d "$work/absent"
    refuses 1 'old.so: dangling link' ompi-cuda env -d "$work/damaged"
    refuses 2 'needs a value' ompi-cuda env -d ''
}

test_ranks_get_the_plugins_from_an_awkward_path_and_stay_quiet() {
    local directory=$work/"it's a \$(touch ran); \"x\", y=z"
    cp -RL "$OMPI_CUDA_PLUGINS" "$directory"
    eval "$(ompi-cuda env -d "$directory")"
    cd "$work" || return
    finds '' -n 2 -- --mca accelerator cuda
    reports 'ranks[0]["plugin_directory"] + str(job["output"])' "${directory}[]"
    [[ ! -e $work/ran ]] || fail "part of the name was run"
}

run_tests
