# shellcheck shell=bash
# The NCCL back end across two nodes: the built-in rules, and the admission gate of `sharp`.
# shellcheck source=test/support/nodes.sh
. "$OMPI_CUDA_SOURCE/test/support/nodes.sh"
# shellcheck source=test/nccl/common.sh
. "$OMPI_CUDA_SOURCE/test/nccl/common.sh"

# Open MPI 5.0's coll/adapt never releases the module below it, which the leak checker lays on us.
[[ $OMPI_CUDA_SANITIZER != address ]] || export OMPI_MCA_coll=^adapt

# refused RANKS FULLEST LIMIT CASE...
refused() {
    launch_saying "sharp.* team size $1 has up to $2 ranks per node, above the limit of $3 " "$1" \
        --mca coll_gpu_sharp_max_ppn "$3" "$program" 'gate_refuses_*' "${@:4}"
}

on_nodes 1 1
launch 2 "$program" gate_admits
NCCL_STAND_IN_VERSION=22605 launch_saying 'needs NCCL 2.27' 2 "$program" 'gate_refuses_*'
OMPI_MCA_coll_gpu_rules='' launch 2 "$program" 'built_in_*'
# Nobody asked for NCCL, so its absence is not worth a word.
OMPI_MCA_coll_gpu_rules='' launch 2 --mca coll_gpu_nccl_library "$scratch/absent.so" \
    "$program" never_serves

on_nodes 2 2
refused 4 2 1 'gate_judges_*' 'serves_every_*'
launch 4 --mca coll_gpu_sharp_max_ppn 2 "$program" gate_admits

on_nodes 1 2
launch_saying 'team size 3 has up to 2 ranks per node, above the limit of 1 ' 3 \
    "$program" 'gate_refuses_*' 'failed_*'
launch 3 --mca coll_gpu_sharp_max_ppn 2 "$program" gate_admits
# The strictest rank decides.
OMPI_MCA_coll_gpu_sharp_max_ppn=2 last_rank_differs 'team size 3 .* limit of 1 ' 3 \
    'gate_refuses_*' OMPI_MCA_coll_gpu_sharp_max_ppn=1

# The average is within the limit, and the first node is too.
on_nodes 1 3
refused 4 3 2
