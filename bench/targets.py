"""The project's performance targets, and the verdict on each."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from groups import (
    BELOW_SCRATCH,
    FACE_128,
    FACE_256,
    GPU_SIZES,
    MOVING_COLLECTIVES,
    PAST_SCRATCH,
    SCATTERED_4096,
    STARTUP_RANKS,
)
from results import GIB, MIB, Point, Results, aligned, byte_size, number

Figure = Callable[[Results], float]


class NotMeasured(Exception):
    """A figure that a target needs is missing."""


class RunFailed(Exception):
    """Our own run crashed, hung or gave wrong data."""


def figure(name: str, point: Point, setup: str = "ours") -> Figure:
    def read(results: Results) -> float:
        if (setup, point) in results.failures:
            raise RunFailed if setup == "ours" else NotMeasured(f"{setup} failed")
        value = results.get(setup, point, name)
        if value is not None:
            return value
        if (setup, point) in results.figures:
            raise NotMeasured("needs the emulator")
        raise NotMeasured("not run" if setup == "ours" else f"{setup} not run")

    return read


def ratio(above: Figure, below: Figure, scale: float = 1) -> Figure:
    return lambda results: scale * above(results) / below(results)


def worst(choose: Callable[[list[float]], float], figures: list[Figure]) -> Figure:
    return lambda results: choose([read(results) for read in figures])


def time_over(point: Point, baseline: str) -> Figure:
    return ratio(figure("seconds", point), figure("seconds", point, baseline))


def speed_over(point: Point, baseline: str) -> Figure:
    return ratio(figure("seconds", point, baseline), figure("seconds", point))


def time_over_point(point: Point, other: Point, scale: float = 1) -> Figure:
    return ratio(figure("seconds", point), figure("seconds", other), scale)


def most_kept(name: str) -> Figure:
    """The most that any of our processes kept after any case with device buffers."""

    def read(results: Results) -> float:
        kept = [
            figures[name]
            for (setup, point), figures in results.figures.items()
            if setup == "ours" and point.is_on_device() and name in figures
        ]
        if not kept:
            raise NotMeasured("not run")
        return max(kept)

    return read


def through_nccl(read: Figure) -> Figure:
    def checked(results: Results) -> float:
        if not figure("bytes_nccl", MPI_OVER_NCCL)(results):
            raise NotMeasured("another back end ran")
        return read(results)

    return checked


def times(value: float) -> str:
    return f"{value:.2f}x"


def nanoseconds(value: float) -> str:
    return f"{number(value * 1e9)} ns"


class Target(NamedTuple):
    text: str
    read: Figure
    limit: float
    show: Callable[[float], str] = times
    at_least: bool = False
    needs_gpu: bool = False


def calls(text: str, point: Point, limit: int) -> Target:
    return Target(f"driver calls, {text}", figure("calls", point), limit, number)


def host_bytes(text: str, point: Point, limit: int = 0) -> Target:
    return Target(f"bytes through the host, {text}", figure("host_bytes", point), limit, byte_size)


def gpu_time(text: str, read: Figure, limit: float) -> Target:
    return Target(text, read, limit, needs_gpu=True)


def gpu_speed(text: str, read: Figure, limit: float) -> Target:
    return Target(text, read, limit, at_least=True, needs_gpu=True)


def bounded(text: str, point: Point) -> Target:
    beyond = figure("temporary_allocations", point)
    return Target(f"allocations beyond the pools, {text}", beyond, 0, number)


HOST_8 = Point("latency", "heap", 8)
DEVICE_8 = Point("latency", "device", 8)
DEVICE_16M = Point("latency", "device", 16 * MIB)
ALLREDUCE_16M = Point("allreduce", "device", 16 * MIB)
FACE = Point("face", "device", FACE_128)
ALLTOALLW = Point("alltoallw", "device", 2 * MIB)
HALO = Point("halo", "device", FACE_256)
MPI_OVER_NCCL = Point("allreduce", "device", 64 * MIB, variant="nccl")


def host_targets() -> list[Target]:
    found = [
        calls("8 B host message from the stack", Point("latency", "stack", 8), 0),
        calls("8 B host message from the small heap", HOST_8, 0),
        calls("8 B host message from mapped memory", Point("latency", "mapped", 8), 2),
        Target("8 B host latency over null", time_over(HOST_8, "null"), 1.10),
    ]
    for case, size in (("latency", MIB), ("put", 8), ("put", MIB), ("get", 8), ("get", MIB)):
        read = time_over(Point(case, "heap", size), "null")
        found.append(Target(f"{byte_size(size)} host {case} over null", read, 1.05))
    for memory in ("stack", "heap"):
        found.append(calls(f"8 B host allreduce, {memory}", Point("allreduce", memory, 8), 0))
    for case in ("allreduce", "iallreduce"):
        for size, limit in ((8, 1.10), (16 * MIB, 1.05)):
            read = time_over(Point(case, "heap", size), "plain")
            found.append(Target(f"{byte_size(size)} host {case} over plain", read, limit))
    for ranks in STARTUP_RANKS:
        read = time_over(Point("init", "none", 0, ranks), "plain")
        found.append(Target(f"MPI_Init at {ranks} ranks over plain", read, 1.05))
    return found


def memory_targets() -> list[Target]:
    found = []
    for what, name, limit in (("pinned", "kept_pinned", 64), ("GPU", "kept_device", 256)):
        before = figure(name, Point("get", "heap", MIB))  # The last case of a host-only job.
        found.append(Target(f"{what} memory before the first device buffer", before, 0, byte_size))
        found.append(Target(f"{what} memory kept", most_kept(name), limit * MIB, byte_size))
    return [
        *found,
        bounded("512 MiB mem_move", Point("mem_move", "device", PAST_SCRATCH, 1)),
        bounded("4 GiB allreduce", Point("allreduce_in_place", "device", 4 * GIB)),
    ]


def message_targets() -> list[Target]:
    found = [
        calls("8 B device message", DEVICE_8, 14),
        calls("16 MiB device message", DEVICE_16M, 20),
        calls("8 B, GPU chosen after MPI_Init", DEVICE_8._replace(variant="late"), 14),
        calls("16 MiB, GPU chosen after MPI_Init", DEVICE_16M._replace(variant="late"), 20),
        host_bytes("16 MiB device message", DEVICE_16M),
        host_bytes("16 MiB pool message", Point("bandwidth", "pool", 16 * MIB)),
        calls("16 MiB device message over tcp", DEVICE_16M._replace(variant="tcp"), 150),
    ]
    for stock in ("smcuda", "ucx"):
        latency = time_over(DEVICE_8, stock)
        found.append(gpu_time(f"8 B device latency over {stock}", latency, 1))
        found.append(gpu_time(f"8 B device latency over {stock}, the aim", latency, 0.8))
        for memory, limit in (("device", 1), ("pool", 3)):
            points = [Point("bandwidth", memory, size) for size in GPU_SIZES if size >= MIB]
            read = worst(min, [speed_over(point, stock) for point in points])
            found.append(gpu_speed(f"{memory} bandwidth from 1 MiB over {stock}", read, limit))
    raw = time_over_point(Point("copy", "device", 64 * MIB), Point("bandwidth", "device", 64 * MIB))
    found.append(gpu_speed("64 MiB bandwidth over a raw device copy", raw, 0.9))
    on_host = Point("bandwidth", "heap", 16 * MIB, variant="tcp")
    link = time_over_point(on_host, on_host._replace(memory="device"))
    return [*found, gpu_speed("16 MiB tcp bandwidth, device over host buffers", link, 0.9)]


def collective_targets() -> list[Target]:
    moved = [figure("host_bytes", Point(case, "device", 16 * MIB)) for case in MOVING_COLLECTIVES]
    found = [
        calls("16 MiB allreduce", ALLREDUCE_16M, 200),
        host_bytes("16 MiB allreduce", ALLREDUCE_16M),
        host_bytes("16 MiB iallreduce", ALLREDUCE_16M._replace(case="iallreduce")),
        Target("bytes through the host, data-moving collectives", worst(max, moved), 0, byte_size),
    ]
    for ranks in (2, 4):
        read = speed_over(Point("allreduce", "device", 64 * MIB, ranks), "smcuda")
        found.append(gpu_speed(f"64 MiB allreduce speed, {ranks} ranks, over smcuda", read, 20))
    small = time_over(Point("allreduce", "device", 8), "smcuda")
    nccl = time_over_point(MPI_OVER_NCCL, MPI_OVER_NCCL._replace(case="nccl_allreduce"))
    decision = figure("seconds", Point("decision", "none", 0, 1))
    return [
        *found,
        gpu_time("8 B device allreduce time over smcuda", small, 1),
        gpu_time("64 MiB allreduce time over calling NCCL", through_nccl(nccl), 1.10),
        Target("one rule decision", decision, 50e-9, nanoseconds),
    ]


def datatype_targets() -> list[Target]:
    by_hand = time_over_point(HALO, HALO._replace(case="packed_halo"))
    below, past = (Point("strided", "device", size) for size in (BELOW_SCRATCH, PAST_SCRATCH))
    oversize = time_over_point(below, past, PAST_SCRATCH / BELOW_SCRATCH)
    return [
        calls("128 x 128 face", FACE, 40),
        calls("4,096 scattered doubles", Point("scattered", "device", SCATTERED_4096), 40),
        calls("MPI_Alltoallw of four subarrays", ALLTOALLW, 4 * 40),
        host_bytes("MPI_Alltoallw", ALLTOALLW),
        host_bytes("128 x 128 face over tcp", FACE._replace(variant="tcp"), 2 * FACE_128),
        gpu_speed("256^3 halo speed over smcuda", speed_over(HALO, "smcuda"), 100),
        gpu_time("256^3 halo time over hand-written pack kernels", by_hand, 1.2),
        gpu_speed("strided bandwidth past the scratch bound over within it", oversize, 0.9),
    ]


TARGETS = [
    *host_targets(),
    *memory_targets(),
    *message_targets(),
    *collective_targets(),
    *datatype_targets(),
]


def judge(target: Target, results: Results, gpu: bool) -> tuple[str, str]:
    """Returns the verdict, and the figure or the reason why there is none."""
    if target.needs_gpu and not gpu:
        return "not measured", "needs a GPU"
    try:
        value = target.read(results)
    except NotMeasured as reason:
        return "not measured", str(reason)
    except RunFailed:
        return "missed", "the run failed"
    met = value >= target.limit if target.at_least else value <= target.limit
    return "met" if met else "missed", target.show(value)


def report(results: Results, gpu: bool) -> str:
    rows = []
    for target in TARGETS:
        verdict, found = judge(target, results, gpu)
        limit = f"{'>=' if target.at_least else '<='} {target.show(target.limit)}"
        rows.append([verdict, target.text, limit, found])
    verdicts = [row[0] for row in rows]
    totals = ", ".join(f"{verdicts.count(v)} {v}" for v in ("met", "missed", "not measured"))
    return f"{aligned([['verdict', 'target', 'limit', 'found'], *rows], 4)}\n\n{totals}"
