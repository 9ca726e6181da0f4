"""The project's performance targets, and the verdict on each."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from statistics import median
from typing import NamedTuple

from groups import (
    ALLOCATED_PUT,
    BELOW_SCRATCH,
    FACE_128,
    FACE_256,
    FEW_RECEIVES,
    HOST_COLLECTIVE_SIZES,
    HOST_COLLECTIVES,
    LINK_LIMIT,
    MANY_RECEIVES,
    MESSAGE_SIZES,
    MOVING_COLLECTIVES,
    OPEN_PUTS,
    PAST_SCRATCH,
    PINNED_COPIES,
    SCATTERED_4096,
    SINGLE_COPY,
    SLABS,
    STAGED_1G,
    STARTUP_RANKS,
    overlap_points,
)
from results import GIB, KIB, MIB, Driver, Point, Results, aligned, byte_size, number

Figure = Callable[[Results], float]
PEERS = ("smcuda", "ucx")


class NotMeasured(Exception):
    """A figure that a target needs is missing."""


class RunFailed(Exception):
    """Our own run crashed, hung or gave wrong data."""


class AtSize(float):
    """The worst figure over several sizes, with the size that gave it."""

    size: int


def figure(name: str, point: Point, setup: str = "ours") -> Figure:
    def read(results: Results) -> float:
        if (setup, point) in results.failures:
            raise RunFailed if setup == "ours" else NotMeasured(f"{setup} failed")
        value = results.time(setup, point) if name == "seconds" else results.get(setup, point, name)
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


def median_ratio(above: tuple[str, Point], below: tuple[str, Point]) -> Figure:
    """Of two times in each round. The best of real times differ by more than a target allows."""

    def read(results: Results) -> float:
        for setup, point in (above, below):
            figure("seconds", point, setup)(results)  # It says why there is no time.
        rounds = zip(results.round_times[above], results.round_times[below], strict=False)
        return median(one / other for one, other in rounds)

    return read


def time_over(point: Point, baseline: str) -> Figure:
    return median_ratio(("ours", point), (baseline, point))


def speed_over(point: Point, baseline: str) -> Figure:
    return ratio(figure("seconds", point, baseline), figure("seconds", point))


def time_over_point(point: Point, other: Point, scale: float = 1) -> Figure:
    return ratio(figure("seconds", point), figure("seconds", other), scale)


def peer_time(point: Point, peers: Sequence[str] = PEERS) -> Figure:
    """That of the faster peer. One that cannot run the case is no rival."""

    def read(results: Results) -> float:
        able = [name for name in peers if (name, point) not in results.failures]
        return min(figure("seconds", point, name)(results) for name in able or peers)

    return read


def time_over_peer(point: Point, peers: Sequence[str] = PEERS) -> Figure:
    return ratio(figure("seconds", point), peer_time(point, peers))


def speed_over_peer(point: Point) -> Figure:
    return ratio(peer_time(point), figure("seconds", point))


def worst_time_over_peer(case: str, peers: Sequence[str] = PEERS) -> Figure:
    """Some of the sizes can show that we are behind, but only all that we never are."""

    def read(results: Results) -> float:
        found = []
        for size in MESSAGE_SIZES:
            with suppress(NotMeasured):
                found.append((time_over_peer(Point(case, "device", size), peers)(results), size))
        if not found:
            raise NotMeasured("not run beside each peer")
        value = AtSize(max(found)[0])
        value.size = max(found)[1]
        if value <= 1 and len(found) < len(MESSAGE_SIZES):
            raise NotMeasured(f"only {len(found)} of {len(MESSAGE_SIZES)} sizes run")
        return value

    return read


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


def step_over_kernel(step: Point, kernel: Point, exchange: Point) -> Figure:
    """A kernel that outlasts the exchange would hide more of it."""

    def read(results: Results) -> float:
        found, balance = (time_over_point(point, kernel)(results) for point in (step, exchange))
        if abs(balance - 1) > 0.05:
            raise NotMeasured(f"the exchange took {times(balance)} the kernel")
        return found

    return read


def times(value: float) -> str:
    if isinstance(value, AtSize):
        return f"{value:.3f}x at {byte_size(value.size)}"
    return f"{value:.3f}x" if value < 0.1 else f"{value:.2f}x"


def nanoseconds(value: float) -> str:
    return f"{number(value * 1e9)} ns"


class Target(NamedTuple):
    text: str
    read: Figure
    limit: float
    show: Callable[[float], str] = times
    at_least: bool = False
    needs: Collection[Driver] = tuple(Driver)


def calls(text: str, point: Point, limit: int) -> Target:
    return Target(f"driver calls, {text}", figure("calls", point), limit, number)


def calls_and_queries(text: str, point: Point, limit: int) -> Target:
    read = figure("calls_and_queries", point)
    return Target(f"driver calls with queries, {text}", read, limit, number)


def host_bytes(text: str, point: Point, limit: int = 0) -> Target:
    return Target(f"bytes through the host, {text}", figure("host_bytes", point), limit, byte_size)


def gpu_time(text: str, read: Figure, limit: float) -> Target:
    return Target(text, read, limit, needs=(Driver.MODEL, Driver.REAL))


def gpu_speed(text: str, read: Figure, limit: float) -> Target:
    return Target(text, read, limit, at_least=True, needs=(Driver.MODEL, Driver.REAL))


def real_gpu_only(target: Target) -> Target:
    return target._replace(needs=(Driver.REAL,))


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
        calls("8 B host message from a large malloc", Point("latency", "mapped", 8), 2),
    ]
    for size, limit in ((8, 1.05), (4 * KIB, 1.10), (MIB, 1.02)):
        read = time_over(Point("latency", "heap", size), "null")
        found.append(Target(f"{byte_size(size)} host latency over null", read, limit))
    read = time_over(Point("ilatency", "heap", 4 * KIB), "null")
    found.append(Target("4 KiB host latency by MPI_Irecv and MPI_Isend over null", read, 1.10))
    for case, size in (("put", 8), ("put", MIB), ("get", 8), ("get", MIB)):
        read = time_over(Point(case, "heap", size), "null")
        found.append(Target(f"{byte_size(size)} host {case} over null", read, 1.05))
    for memory in ("stack", "heap"):
        found.append(calls(f"8 B host allreduce, {memory}", Point("allreduce", memory, 8), 0))
    for case in HOST_COLLECTIVES:
        for size in HOST_COLLECTIVE_SIZES:
            read = time_over(Point(case, "heap", size), "plain")
            found.append(Target(f"{byte_size(size)} host {case} over plain", read, 1.03))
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
    return [
        calls("8 B device message", DEVICE_8, 14),
        calls("16 MiB device message", DEVICE_16M, 20),
        calls("8 B, GPU chosen after MPI_Init", DEVICE_8._replace(variant="late"), 14),
        calls("16 MiB, GPU chosen after MPI_Init", DEVICE_16M._replace(variant="late"), 20),
        calls_and_queries("8 B device message", DEVICE_8, 8),
        calls_and_queries("16 MiB device message", DEVICE_16M, 10),
        host_bytes("16 MiB device message", DEVICE_16M),
        host_bytes("16 MiB pool message", Point("bandwidth", "pool", 16 * MIB)),
        calls("16 MiB device message over tcp", DEVICE_16M._replace(variant="tcp"), 150),
    ]


def message_speed_targets() -> list[Target]:
    found = [gpu_time("8 B latency over the peer's", time_over_peer(DEVICE_8), 0.8)]
    for case, text in (("latency", "latency"), ("bandwidth", "time per message in flight")):
        read = worst_time_over_peer(case)
        found.append(gpu_time(f"{text} over the peer's, 1 B to 256 MiB", read, 1))
    tuned = worst_time_over_peer("latency", ["ucx-rndv"])
    found.append(gpu_time("latency over that of ucx-rndv, 1 B to 256 MiB", tuned, 1))
    raw = Point("copy", "device", 16 * MIB)
    for memory, limit in (("device", 0.95), ("pool", 0.8)):
        read = time_over_point(raw, Point("bandwidth", memory, raw.size))
        found.append(gpu_speed(f"16 MiB {memory} bandwidth over a raw peer copy", read, limit))
    staged = Point("bandwidth", "device", 64 * MIB, variant="tcp")
    ceilings = [staged._replace(memory="heap"), *PINNED_COPIES]
    read = worst(max, [median_ratio(("ours", ceiling), ("ours", staged)) for ceiling in ceilings])
    text = "64 MiB tcp bandwidth over the slower of host buffers and a pinned copy"
    return [*found, gpu_speed(text, read, 0.9)]


def scaling_targets() -> list[Target]:
    receives = time_over_point(MANY_RECEIVES, FEW_RECEIVES)
    opened, growth = figure("opened_handles", SLABS), figure("peak_growth", STAGED_1G)
    return [
        Target("time for 10,000 open device receives over 1,000", receives, 12),
        Target("handles opened in a steady exchange from 3 GiB slabs", opened, 0, number),
        Target("host memory for a 1 GiB message over tcp", growth, 64 * MIB, byte_size),
    ]


def collective_targets() -> list[Target]:
    moved = [figure("host_bytes", Point(case, "device", 16 * MIB)) for case in MOVING_COLLECTIVES]
    found = [
        calls("16 MiB allreduce", ALLREDUCE_16M, 200),
        host_bytes("16 MiB allreduce", ALLREDUCE_16M),
        host_bytes("16 MiB iallreduce", ALLREDUCE_16M._replace(case="iallreduce")),
        Target("bytes through the host, data-moving collectives", worst(max, moved), 0, byte_size),
    ]
    for size, limit in ((8, 0.8), (64 * KIB, 0.4), (32 * MIB, 0.05)):
        read = time_over_peer(Point("allreduce", "device", size))
        found.append(gpu_time(f"{byte_size(size)} allreduce time over the peer's", read, limit))
    link = time_over_point(LINK_LIMIT._replace(case="allreduce"), LINK_LIMIT)
    four = speed_over(Point("allreduce", "device", 64 * MIB, 4), "smcuda")
    nccl = time_over_point(MPI_OVER_NCCL, MPI_OVER_NCCL._replace(case="nccl_allreduce"))
    decision = figure("seconds", Point("decision", "none", 0, 1))
    return [
        *found,
        gpu_time("32 MiB allreduce time over a raw peer copy", link, 1.3),
        real_gpu_only(gpu_speed("64 MiB allreduce speed, 4 ranks, over smcuda", four, 20)),
        real_gpu_only(gpu_time("64 MiB allreduce time over calling NCCL", through_nccl(nccl), 1.1)),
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
        gpu_speed("256^3 halo speed over the peer's", speed_over_peer(HALO), 100),
        gpu_time("256^3 halo time over hand-written pack kernels", by_hand, 1.1),
        real_gpu_only(
            gpu_speed("strided bandwidth past the scratch bound over within it", oversize, 0.9)
        ),
    ]


def window_targets() -> list[Target]:
    raw = SINGLE_COPY
    found = [host_bytes("16 MiB accumulate", raw._replace(case="accumulate"))]
    for case in ("put", "get"):
        point, text = raw._replace(case=case), f"16 MiB {case} with its flush"
        speed = gpu_speed(f"{text} over a raw peer copy", time_over_point(raw, point), 0.95)
        found += [calls(text, point, 8), host_bytes(text, point), speed]
    for where, (few, many) in OPEN_PUTS.items():
        text = f"time for 10,000 open puts over 1,000, window in {where} memory"
        found.append(Target(text, time_over_point(many, few), 12))
    read = time_over(ALLOCATED_PUT, "plain")
    return [*found, Target("8 B host put on MPI_Win_allocate over plain", read, 1.15)]


def overlap_targets() -> list[Target]:
    found = []
    for halo in ("planes", "faces"):
        exchange, kernel, before, after = overlap_points(halo)
        for when, step in (("before", before), ("after", after)):
            text = f"step over its kernel alone, launched {when} the exchange of {halo}"
            found.append(gpu_time(text, step_over_kernel(step, kernel, exchange), 1.15))
    return found


TARGETS = [
    *host_targets(),
    *memory_targets(),
    *message_targets(),
    *message_speed_targets(),
    *scaling_targets(),
    *collective_targets(),
    *datatype_targets(),
    *window_targets(),
    *overlap_targets(),
]


def judge(target: Target, results: Results, driver: Driver) -> tuple[str, str]:
    """Returns the verdict, and the figure or the reason why there is none."""
    if driver not in target.needs:
        return "not measured", f"needs a GPU{' or --model' if Driver.MODEL in target.needs else ''}"
    try:
        value = target.read(results)
    except NotMeasured as reason:
        return "not measured", str(reason)
    except RunFailed:
        return "missed", "the run failed"
    met = value >= target.limit if target.at_least else value <= target.limit
    return "met" if met else "missed", target.show(value)


def table(targets: list[Target], results: Results, driver: Driver, label: str = "") -> str:
    """`label` follows every verdict that rests on a figure."""
    rows, verdicts = [["verdict", "target", "limit", "found"]], []
    for target in targets:
        verdict, found = judge(target, results, driver)
        limit = f"{'>=' if target.at_least else '<='} {target.show(target.limit)}"
        rows.append([verdict + label * (verdict != "not measured"), target.text, limit, found])
        verdicts.append(verdict)
    totals = ", ".join(f"{verdicts.count(v)} {v}" for v in ("met", "missed", "not measured"))
    return f"{aligned(rows, 4)}\n\n{totals}{label}"


def report(results: Results, driver: Driver) -> str:
    if driver is not Driver.MODEL:
        return table(TARGETS, results, driver)
    modelled = [t for t in TARGETS if Driver.MODEL in t.needs and Driver.EMULATOR not in t.needs]
    return (
        f"{table([t for t in TARGETS if t not in modelled], results, driver)}\n\n"
        f"== targets in modelled time\n\n{table(modelled, results, driver, ' (modelled)')}"
    )
