#!/usr/bin/env bash
# What collectives send and look up, within a node and across nodes.
# shellcheck source=test/support/nodes.sh
. "$OMPI_CUDA_SOURCE/test/support/nodes.sh"

program=test/mpi/collectives/traffic
small=(-x OMPI_MCA_coll_gpu_direct_reduce_min=4096)

launch 4 $program 'a_broadcast_*' 'an_all*'
launch 4 "${small[@]}" $program 'host_*' 'asserting_*'
# NCCL's vote ends too, even in calls that are not large.
printf '%s\n' 'ompi-cuda-rules 1' 'rule allreduce,bcast nccl bytes=64-max' >"$scratch/rules"
launch_explaining 4 "${small[@]}" --mca coll_gpu_rules "$scratch/rules" $program 'asserting_host_*'

on_nodes 3
# coll/basic makes some collectives of others, which must not vote again.
launch 3 "${small[@]}" --mca coll_gpu_meetings 0 --mca coll ^tuned,han $program 'host_*'
launch 3 "${small[@]}" --mca coll_gpu_meetings 0 $program 'host_*'
launch 3 "${small[@]}" $program 'later_*' 'asserting_*'
launch 2 $program 'later_*' : -n 1 env OMPI_MCA_coll_gpu_meetings=0 $program 'later_*'
CUDA_VISIBLE_DEVICES='' launch_explaining 3 $program without_a_gpu_nothing_is_added

# coll/han gives up on these. Above it, coll/cuda would keep it in a reduce, as we then do; but
# the communicator that these cases compare with never has coll/cuda.
for placement in '2 1' '1 1 1'; do
    # shellcheck disable=SC2086 # A number for each node.
    on_nodes $placement
    launch 3 "${small[@]}" -x OMPI_MCA_coll_cuda_priority=0 $program 'host_*'
done

on_nodes 4 4 4 4
launch 16 "${small[@]}" $program 'a_rank_*'
