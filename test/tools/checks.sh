# shellcheck shell=bash disable=SC2154 # scratch comes from launch.sh.
# What the tests of the ompi-cuda command share. Source it after launch.sh or nodes.sh.

# run COMMAND...: leaves its results in $status, $output and $errors.
run() {
    echo "== $*"
    timeout --kill-after 10 120 "$@" >"$scratch/output" 2>"$scratch/errors" </dev/null
    status=$?
    output=$(<"$scratch/output")
    errors=$(<"$scratch/errors")
}

# expect WHAT ACTUAL EXPECTED
expect() {
    [[ $2 == "$3" ]] || fail "$1 is"$'\n'"$2"$'\n'"and not"$'\n'"$3"$'\n'"${errors-}"
}

# expect_match WHAT ACTUAL REGEX
expect_match() {
    [[ $2 =~ $3 ]] || fail "$1 does not match $3:"$'\n'"$2"
}

# prints TEXT COMMAND...: the command succeeds, and prints just that.
prints() {
    local expected=$1
    shift
    run "$@"
    expect status "$status" 0 && expect output "$output" "$expected" && expect errors "$errors" ''
}

# refuses STATUS REGEX COMMAND...: the command fails, prints nothing and says why.
refuses() {
    local expected=$1 message=$2
    shift 2
    run "$@"
    expect status "$status" "$expected" && expect output "$output" '' &&
        expect_match errors "$errors" "$message"
}

# report EXPRESSION: prints that Python expression of the doctor's JSON in $output. The report's
# fields are its variables.
report() {
    python3 -c 'import json, sys; print(eval(sys.argv[1], json.loads(sys.stdin.buffer.read().decode())))' \
        "$1" <<<"$output"
}

# reports EXPRESSION VALUE
reports() {
    expect "$1" "$(report "$1")" "$2"
}

# finds 'FAULT...' [ARGUMENT...]: the doctor finds just those faults, and its status agrees.
finds() {
    local faults=$1 healthy=0
    shift
    [[ -n $faults ]] || healthy=1
    run "${doctor[@]}" --json "$@"
    if ! { reports '" ".join(sorted({fault["id"] for fault in faults}))' "$faults" &&
        reports 'int(ok)' $healthy && expect status "$status" $((!healthy)); }; then
        echo "$output"
        return 1
    fi
}
doctor=("$(command -v ompi-cuda)" doctor)

# Runs the tests, each in a subshell and with an empty $work, so that none sees another's settings.
run_tests() {
    local test
    for test in $(compgen -A function test_); do
        [[ $test == *"${TEST_ONLY-}"* ]] || continue
        echo "=== $test"
        work=$scratch/$test
        mkdir "$work"
        (
            failures=0
            "$test"
            ((failures == 0))
        ) || fail "$test"
    done
}
