"""Says what each group of the benchmark measures, and beside which baselines."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from typing import NamedTuple

from results import GIB, KIB, MIB, Point

OURS = ("ours",)
DEVICE_SETUPS = ("ours", "smcuda", "ucx")
ALL_SETUPS = ("ours", "null", "plain", "smcuda", "ucx")

BACK_ENDS = ("direct", "staged", "nccl")
RULED_COLLECTIVES = ("allreduce", "reduce", "reduce_scatter_block", "allgather", "bcast")
MOVING_COLLECTIVES = ("bcast", "gather", "scatter", "allgather", "alltoall", "neighbor_alltoall")
OTHER_REDUCTIONS = ("reduce", "reduce_scatter_block", "scan")

FACE_128 = 128 * 128 * 8
FACE_256 = 256 * 256 * 8
SCATTERED_4096 = 4096 * 8
BELOW_SCRATCH = 128 * MIB
PAST_SCRATCH = 512 * MIB
HOST_ROUNDS = sys.maxsize  # As many as the user asks for.
STARTUP_RANKS = (2, 8, 32)
GPU_SIZES = (8, 512, 4 * KIB, 32 * KIB, 256 * KIB, MIB, 4 * MIB, 16 * MIB, 64 * MIB)
# Counts change only where the path does, so the emulator needs few sizes.
EMULATOR_SIZES = (8, 4 * KIB, MIB, 16 * MIB)


class Series(NamedTuple):
    """Points that run under each set-up in turn, round after round."""

    setups: Sequence[str]
    points: Sequence[Point]
    most_rounds: int = 1


class Group(NamedTuple):
    about: str
    series: Callable[[bool], list[Series]]  # Its argument: is there a real GPU?
    usual: Callable[[bool], bool] = lambda gpu: True


def sweep(
    cases: Sequence[str],
    memory: str,
    sizes: Sequence[int],
    ranks: Sequence[int] = (2,),
    variant: str = "",
) -> list[Point]:
    return [Point(c, memory, s, r, variant) for c in cases for r in ranks for s in sizes]


def device_sizes(gpu: bool) -> Sequence[int]:
    return GPU_SIZES if gpu else EMULATOR_SIZES


def device_rounds(gpu: bool) -> int:
    return 3 if gpu else 1


def host(_gpu: bool) -> list[Series]:
    points = [Point("latency", "stack", 8), Point("latency", "mapped", 8)]
    points += sweep(["latency", "bandwidth"], "heap", [8, 4 * KIB, 64 * KIB, MIB])
    points += sweep(["put", "get"], "heap", [8, MIB])
    return [Series(ALL_SETUPS, points, HOST_ROUNDS)]


def host_collectives(_gpu: bool) -> list[Series]:
    points = [Point("allreduce", "stack", 8)]
    points += sweep(["allreduce", "iallreduce"], "heap", [8, 64 * KIB, 16 * MIB], (2, 4))
    return [Series(("ours", "plain", "smcuda"), points, HOST_ROUNDS)]


def messages(gpu: bool) -> list[Series]:
    sizes = device_sizes(gpu)
    large = [size for size in sizes if size >= MIB]
    points = sweep(["latency", "bandwidth"], "device", sizes) + sweep(["bandwidth"], "pool", large)
    alone = [Point("mem_move", "device", PAST_SCRATCH, 1)]
    alone += sweep(["latency"], "device", [8, 16 * MIB], variant="late")
    if gpu:
        alone += sweep(["copy"], "device", large)
    return [Series(DEVICE_SETUPS, points, device_rounds(gpu)), Series(OURS, alone)]


def collectives(gpu: bool) -> list[Series]:
    sizes = device_sizes(gpu)
    blocking = sweep(["allreduce"], "device", sizes, (2, 4))
    blocking += sweep(OTHER_REDUCTIONS + MOVING_COLLECTIVES, "device", [8, MIB, 16 * MIB])
    # Open MPI's own CUDA support crashes in non-blocking reductions.
    non_blocking = sweep(["iallreduce"], "device", sizes, (2, 4))
    return [Series(DEVICE_SETUPS, blocking), Series(OURS, non_blocking)]


def datatypes(gpu: bool) -> list[Series]:
    compared = [
        Point("face", "device", FACE_128),
        Point("scattered", "device", SCATTERED_4096),
        Point("alltoallw", "device", 2 * MIB),
        Point("alltoallw", "device", 2 * MIB, 4),
        Point("halo", "device", FACE_256),
    ]
    alone = [Point("packed_halo", "device", FACE_256)]
    if gpu:
        alone += sweep(["strided"], "device", [BELOW_SCRATCH, PAST_SCRATCH])
    return [Series(DEVICE_SETUPS, compared), Series(OURS, alone)]


def tcp(gpu: bool) -> list[Series]:
    points = [Point("latency", "device", 16 * MIB, variant="tcp")]
    points += [Point("face", "device", FACE_128, variant="tcp")]
    for memory in ("device", "heap"):
        points += sweep(["bandwidth"], memory, [MIB, 16 * MIB], variant="tcp")
    return [Series(("ours", "smcuda"), points, device_rounds(gpu))]


def startup(_gpu: bool) -> list[Series]:
    points = sweep(["init"], "none", [0], STARTUP_RANKS)
    return [Series(("ours", "plain"), points, HOST_ROUNDS)]


def decision(_gpu: bool) -> list[Series]:
    return [Series(OURS, [Point("decision", "none", 0, 1)])]


def nccl(gpu: bool) -> list[Series]:
    points = sweep(["allreduce", "nccl_allreduce"], "device", [64 * MIB], variant="nccl")
    return [Series(OURS, points)] if gpu else []


def large(_gpu: bool) -> list[Series]:
    return [Series(OURS, [Point("allreduce_in_place", "device", 4 * GIB)])]


def back_ends(gpu: bool) -> list[Series]:
    return [
        Series(OURS, sweep(RULED_COLLECTIVES, "device", device_sizes(gpu), (2, 4), back_end))
        for back_end in BACK_ENDS
        if gpu or back_end != "nccl"
    ]


# What needs a GPU comes first, in case a time limit ends the run.
GROUPS = {
    "messages": Group("device latency and bandwidth, pool memory, a raw copy", messages),
    "collectives": Group("collectives on device buffers", collectives),
    "datatypes": Group("faces, scattered doubles, the 256^3 halo, MPI_Alltoallw", datatypes),
    "tcp": Group("device and host buffers over btl/tcp", tcp),
    "nccl": Group("the NCCL back end against NCCL itself (GPU only)", nccl, lambda gpu: gpu),
    "large": Group("a 4 GiB allreduce (by default on a GPU only)", large, lambda gpu: gpu),
    "host": Group("host messages, MPI_Put and MPI_Get", host),
    "host-collectives": Group("host allreduce, blocking and non-blocking", host_collectives),
    "startup": Group("MPI_Init's time and memory", startup),
    "decision": Group("one decision of the rule library", decision),
    "back-ends": Group("each back end in turn (only on request)", back_ends, lambda gpu: False),
}
