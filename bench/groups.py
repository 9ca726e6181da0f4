"""Says what each group of the benchmark measures, and beside which baselines."""

from __future__ import annotations

import sys
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from results import GIB, KIB, MIB, Driver, Point

OURS = ("ours",)
DEVICE_SETUPS = ("ours", "smcuda", "ucx")
MESSAGE_SETUPS = (*DEVICE_SETUPS, "ucx-rndv", "tickets")
ALL_SETUPS = ("ours", "null", "plain", "smcuda", "ucx")

BACK_ENDS = ("direct", "staged", "nccl")
RULED_COLLECTIVES = ("allreduce", "reduce", "reduce_scatter_block", "allgather", "bcast")
MOVING_COLLECTIVES = ("bcast", "gather", "scatter", "allgather", "alltoall", "neighbor_alltoall")
OTHER_REDUCTIONS = ("reduce", "reduce_scatter_block", "scan")
HOST_COLLECTIVES = ("allreduce", "iallreduce", "bcast", "allgather", "alltoall")
HOST_COLLECTIVE_SIZES = (8, 4 * KIB, 256 * KIB, 16 * MIB)

FACE_128 = 128 * 128 * 8
FACE_256 = 256 * 256 * 8
SCATTERED_4096 = 4096 * 8
BELOW_SCRATCH = 128 * MIB
PAST_SCRATCH = 512 * MIB
HOST_ROUNDS = sys.maxsize  # As many as the user asks for.
STARTUP_RANKS = (2, 8, 32)
RULED_SIZES = (8, 512, 4 * KIB, 32 * KIB, 256 * KIB, MIB, 4 * MIB, 16 * MIB, 64 * MIB)
MESSAGE_SIZES = (1, 4, 8, 32, 128, 512, *(KIB << n for n in (*range(11), 12, 14, 16, 18)))
ALLREDUCE_SIZES = (8, 64, 512, *(KIB << n for n in (2, 4, 6, 8, 10, 12, 14, 15, 16)))
# Counts change only where the path does, so the emulator needs few sizes.
EMULATOR_SIZES = (8, 4 * KIB, MIB, 16 * MIB)

FEW_RECEIVES = Point("open_receives", "to_device", 1_000 * 8, 1)
MANY_RECEIVES = Point("open_receives", "to_device", 10_000 * 8, 1)
SINGLE_COPY = Point("single_copy", "device", 16 * MIB)
ALLOCATED_PUT = Point("allocated_put", "heap", 8)
# From device memory, into a window in device memory and into one in host memory.
OPEN_PUTS = {
    where: [Point("open_puts", memory, puts * 8) for puts in (1_000, 10_000)]
    for where, memory in (("device", "device"), ("host", "to_host"))
}
SLABS = Point("neighbours", "slab", 4 * MIB, 3)
LINK_LIMIT = Point("copy", "device", 32 * MIB)
PINNED_COPIES = [Point("pinned_copy", way, 64 * MIB, 1) for way in ("to_pinned", "from_pinned")]
STAGED_1G = Point("one_way", "device", GIB, variant="tcp")


class Series(NamedTuple):
    """Points that run under each set-up in turn, round after round."""

    setups: Sequence[str]
    points: Sequence[Point]
    most_rounds: int = 1


class Group(NamedTuple):
    about: str
    series: Callable[[Driver], list[Series]]
    usual_on: Collection[Driver] = tuple(Driver)
    modelled: bool = False  # The others switch the model off, so their times are measured.


def sweep(
    cases: Sequence[str],
    memory: str,
    sizes: Sequence[int],
    ranks: Sequence[int] = (2,),
    variant: str = "",
) -> list[Point]:
    return [Point(c, memory, s, r, variant) for c in cases for r in ranks for s in sizes]


def device_sizes(driver: Driver, timed: Sequence[int]) -> Sequence[int]:
    return EMULATOR_SIZES if driver is Driver.EMULATOR else timed


def device_rounds(driver: Driver) -> int:
    return 1 if driver is Driver.EMULATOR else 3


def host(_: Driver) -> list[Series]:
    points = [Point("latency", "stack", 8), Point("latency", "mapped", 8)]
    points += sweep(["latency", "bandwidth"], "heap", [8, 4 * KIB, 64 * KIB, MIB])
    points += sweep(["ilatency"], "heap", [8, 4 * KIB])
    points += [ALLOCATED_PUT, *sweep(["put", "get"], "heap", [8, MIB])]
    return [Series(ALL_SETUPS, points, HOST_ROUNDS)]


def host_collectives(_: Driver) -> list[Series]:
    points = [Point("allreduce", "stack", 8)]
    points += sweep(HOST_COLLECTIVES, "heap", HOST_COLLECTIVE_SIZES)
    points += sweep(["allreduce", "iallreduce"], "heap", [8, 16 * MIB], (4,))
    return [Series(("ours", "plain", "smcuda"), points, HOST_ROUNDS)]


def messages(driver: Driver) -> list[Series]:
    sizes = device_sizes(driver, MESSAGE_SIZES)
    large = [size for size in sizes if MIB <= size <= 64 * MIB]
    points = sweep(["latency", "bandwidth"], "device", sizes) + sweep(["bandwidth"], "pool", large)
    points += [Point("latency", memory, 16 * MIB) for memory in ("to_device", "to_host")]
    alone = [Point("mem_move", "device", PAST_SCRATCH, 1)]
    alone += sweep(["latency"], "device", [8, 16 * MIB], variant="late")
    rounds = device_rounds(driver)
    raw = Series(
        OURS, [] if driver is Driver.EMULATOR else sweep(["copy"], "device", large), rounds
    )
    return [Series(MESSAGE_SETUPS, points, rounds), raw, Series(OURS, alone)]


def collectives(driver: Driver) -> list[Series]:
    sizes = device_sizes(driver, ALLREDUCE_SIZES)
    blocking = sweep(["allreduce"], "device", sizes, (2, 4))
    blocking += sweep(OTHER_REDUCTIONS + MOVING_COLLECTIVES, "device", [8, MIB, 16 * MIB])
    # Open MPI's own CUDA support crashes in non-blocking reductions.
    alone = sweep(["iallreduce"], "device", sizes, (2, 4))
    # In a job of its own, since a mapping that the plug-ins keep could be in the way of its own.
    link = [] if driver is Driver.EMULATOR else [LINK_LIMIT]
    return [Series(DEVICE_SETUPS, blocking), Series(OURS, alone), Series(OURS, link)]


def datatypes(driver: Driver) -> list[Series]:
    compared = [
        Point("face", "device", FACE_128),
        Point("scattered", "device", SCATTERED_4096),
        Point("alltoallw", "device", 2 * MIB),
        Point("alltoallw", "device", 2 * MIB, 4),
        Point("halo", "device", FACE_256),
    ]
    alone = [Point("packed_halo", "device", FACE_256)]
    if driver is Driver.REAL:
        alone += sweep(["strided"], "device", [BELOW_SCRATCH, PAST_SCRATCH])
    return [Series(DEVICE_SETUPS, compared), Series(OURS, alone)]


def windows(driver: Driver) -> list[Series]:
    sizes = device_sizes(driver, [8, 4 * KIB, 64 * KIB, MIB, 16 * MIB])
    raw = [] if driver is Driver.EMULATOR else [SINGLE_COPY]
    rounds = device_rounds(driver)
    points = sweep(["put", "get", "accumulate"], "device", sizes)
    return [Series(OURS, points, rounds), Series(OURS, raw, rounds)]


def overlap_points(halo: str) -> list[Point]:
    parts = ("exchange", "kernel", "before", "after")
    return sweep([f"{halo}_{part}" for part in parts], "device", [FACE_256])


def overlap(_: Driver) -> list[Series]:
    # One round, since each job sizes its own kernel. The peers take seconds over six faces.
    return [Series(DEVICE_SETUPS, overlap_points("planes")), Series(OURS, overlap_points("faces"))]


def tcp(driver: Driver) -> list[Series]:
    points = [Point("latency", "device", 16 * MIB, variant="tcp")]
    points += [Point("face", "device", FACE_128, variant="tcp")]
    timed = driver is not Driver.EMULATOR
    rounds = HOST_ROUNDS if driver is Driver.MODEL else device_rounds(driver)  # TCP's time is real.
    sizes = [MIB, 16 * MIB, 64 * MIB] if timed else [MIB, 16 * MIB]
    for memory in ("device", "heap"):
        points += sweep(["bandwidth"], memory, sizes, variant="tcp")
    raw = Series(OURS, PINNED_COPIES if timed else [], rounds)
    return [Series(("ours", "smcuda"), points, rounds), raw]


def scaling(_: Driver) -> list[Series]:
    growing = [FEW_RECEIVES, MANY_RECEIVES, *OPEN_PUTS["device"], *OPEN_PUTS["host"]]
    return [Series(OURS, growing, 3), Series(OURS, [SLABS, STAGED_1G])]


def startup(_: Driver) -> list[Series]:
    points = sweep(["init"], "none", [0], STARTUP_RANKS)
    return [Series(("ours", "plain"), points, HOST_ROUNDS)]


def decision(_: Driver) -> list[Series]:
    return [Series(OURS, [Point("decision", "none", 0, 1)])]


def nccl(driver: Driver) -> list[Series]:
    points = sweep(["allreduce", "nccl_allreduce"], "device", [64 * MIB], variant="nccl")
    return [Series(OURS, points)] if driver is Driver.REAL else []


def large(_: Driver) -> list[Series]:
    return [Series(OURS, [Point("allreduce_in_place", "device", 4 * GIB)])]


def back_ends(driver: Driver) -> list[Series]:
    sizes = device_sizes(driver, RULED_SIZES)
    return [
        Series(OURS, sweep(RULED_COLLECTIVES, "device", sizes, (2, 4), back_end))
        for back_end in BACK_ENDS
        if driver is Driver.REAL or back_end != "nccl"
    ]


# What needs a GPU comes first, in case a time limit ends the run.
GROUPS = {
    "messages": Group(
        "device latency and bandwidth, pool memory, a raw copy", messages, modelled=True
    ),
    "collectives": Group("collectives on device buffers", collectives, modelled=True),
    "datatypes": Group(
        "faces, scattered doubles, the 256^3 halo, MPI_Alltoallw", datatypes, modelled=True
    ),
    "windows": Group("put, get and accumulate on a device window", windows, modelled=True),
    "overlap": Group(
        "a Jacobi kernel launched before or after the exchange's calls", overlap, modelled=True
    ),
    "tcp": Group("device and host buffers over TCP, as between nodes", tcp, modelled=True),
    "scaling": Group("10,000 open receives or puts, 3 GiB slabs, 1 GiB over TCP", scaling),
    "nccl": Group("the NCCL back end against NCCL itself (GPU only)", nccl, [Driver.REAL]),
    "large": Group("a 4 GiB allreduce (by default on a GPU only)", large, [Driver.REAL]),
    "host": Group("host messages, MPI_Put and MPI_Get", host),
    "host-collectives": Group("collectives on host buffers", host_collectives),
    "startup": Group("MPI_Init's time and memory", startup),
    "decision": Group("one decision of the rule library", decision),
    "back-ends": Group("each back end in turn (only on request)", back_ends, [], modelled=True),
}


def all_cases() -> list[str]:
    series = [one for group in GROUPS.values() for one in group.series(Driver.REAL)]
    return sorted({point.case for one in series for point in one.points})
