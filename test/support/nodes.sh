# shellcheck shell=bash
# Source this first, in place of launch.sh, to launch jobs on two nodes:
#     on_nodes 3 1 && launch 4 test/mpi/messages
# The script starts again inside new namespaces, which are the first node. The second is a child of
# it. Each has its own host name, network and /dev/shm, and one veth pair joins them to each other
# and to nothing else. They have no names in the file system, and the kernel removes them, with
# every process in them, when the script ends.

if [[ -z ${TEST_INSIDE_NODES-} ]]; then
    isolate=(unshare --net --uts --pid --kill-child --mount-proc --propagation unchanged)
    ((EUID == 0)) || isolate+=(--map-root-user)
    if ! refusal=$("${isolate[@]}" ip link add left type veth peer name right 2>&1); then
        echo "SKIP: THE TWO-NODE TESTS DID NOT RUN: network namespaces cannot be made: $refusal"
        exit 77
    fi
    TEST_INSIDE_NODES=1 exec "${isolate[@]}" bash "$0" "$@"
fi

# shellcheck source=test/support/launch.sh
. "$OMPI_CUDA_SOURCE/test/support/launch.sh"

# on_second_node COMMAND...
on_second_node() {
    nsenter --target "$second_node" --net --uts --mount --root --wd "$@"
}

# set_up_node NAME ADDRESS [PREFIX...]: PREFIX runs a command on that node.
set_up_node() {
    local name=$1 address=$2
    shift 2
    "$@" hostname "$name" &&
        "$@" mount --no-mtab --make-rprivate /dev &&
        "$@" mount --no-mtab -t tmpfs tmpfs /dev/shm &&
        "$@" ip address add "$address/24" dev wire &&
        "$@" ip link set wire up &&
        "$@" ip link set lo up
}

make_nodes() {
    read -r second_node < <(unshare --net --uts --mount --propagation unchanged \
        sh -c 'echo $$ && exec sleep infinity') &&
        ip link add wire type veth peer name wire netns "$second_node" &&
        set_up_node node-a 10.0.0.1 &&
        set_up_node node-b 10.0.0.2 on_second_node
}

# mpirun calls this in place of ssh, with a host name and a shell command.
write_agent() {
    {
        echo '#!/usr/bin/env bash'
        declare -p second_node
        declare -f on_second_node
        echo 'shift && on_second_node sh -c "$*"'
    } >"$scratch/agent"
    chmod +x "$scratch/agent"
}

# on_nodes FIRST SECOND: later jobs put their first FIRST ranks on one node and the rest on the other.
on_nodes() {
    echo "== $1 + $2 ranks on two nodes"
    mpirun_command=(mpirun --bind-to none --host "node-a:$1,node-b:$2" --map-by slot
        --prtemca plm_ssh_agent "$scratch/agent")
}

# Prints the files in either node's /dev/shm.
shared_memory_files() {
    ls -A /dev/shm
    on_second_node ls -A /dev/shm
}

make_nodes || fail "the two nodes could not be set up" || exit
write_agent
# Open MPI names its directories by host and process id, which every run here has alike.
export TMPDIR=$scratch OMPI_MCA_btl_tcp_if_include=wire
# The real NCCL cannot run on the emulator.
! emulated || export OMPI_MCA_coll_gpu_nccl_library=${OMPI_MCA_coll_gpu_nccl_library-none}
on_nodes 2 2
