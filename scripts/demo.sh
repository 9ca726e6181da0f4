# shellcheck shell=bash disable=SC2154 # source_root comes from dev.
# ./dev demo: builds the examples and runs the main one.

run_demo() {
    (($# == 0)) || die "demo takes no arguments"
    need_build example-programs
    say_driver
    in_build bash "$source_root/examples/demo.sh"
}
