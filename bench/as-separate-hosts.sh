# shellcheck shell=sh
# Starts a rank so that NCCL takes it for a host of its own: it refuses two ranks on one GPU.
export NCCL_HOSTID="rank$OMPI_COMM_WORLD_RANK"
export NCCL_NET=Socket NCCL_SOCKET_IFNAME=lo NCCL_IB_DISABLE=1 NCCL_MAX_CTAS=4
exec "$@"
