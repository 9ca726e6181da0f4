"""Holds the benchmark's figures and writes them as tables and CSV."""

from __future__ import annotations

import csv
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from typing import NamedTuple

KIB = 1 << 10
MIB = 1 << 20
GIB = 1 << 30

MODELLED = "modelled_seconds"
TIMES = ("seconds", MODELLED)


class Driver(Enum):
    EMULATOR = "emulator"
    MODEL = "model"  # The emulator with its model of time.
    REAL = "real"


class Point(NamedTuple):
    """One thing to measure. The variant is tcp, late (GPU chosen after MPI_Init) or a back end."""

    case: str
    memory: str
    size: int
    ranks: int = 2
    variant: str = ""

    def is_on_device(self) -> bool:
        return self.memory not in ("none", "stack", "heap", "mapped")

    def label(self) -> str:
        return f"{self.case}, {self.variant}" if self.variant else self.case


@dataclass
class Results:
    """Figures by set-up and point, and the reason for each one that failed."""

    figures: dict[tuple[str, Point], dict[str, float]] = field(default_factory=dict)
    failures: dict[tuple[str, Point], str] = field(default_factory=dict)
    round_times: dict[tuple[str, Point], list[float]] = field(default_factory=dict)

    def add(self, setup: str, point: Point, figures: dict[str, float]) -> None:
        """Over several rounds, keeps the best time and the worst count."""
        kept = self.figures.setdefault((setup, point), {})
        for name, value in figures.items():
            choose = min if name in TIMES else max
            kept[name] = choose(value, kept.get(name, value))
            if name in TIMES:
                self.round_times.setdefault((setup, point), []).append(value)

    def get(self, setup: str, point: Point, name: str) -> float | None:
        return self.figures.get((setup, point), {}).get(name)

    def time(self, setup: str, point: Point) -> float | None:
        """Measured or modelled: no point has both."""
        return self.get(setup, point, "seconds") or self.get(setup, point, MODELLED)


def number(value: float) -> str:
    """Whole numbers in full, others to three significant digits."""
    if value >= 100 or value == round(value):
        return f"{value:,.0f}"
    return f"{value:.3g}"


def byte_size(value: float) -> str:
    for unit, name in ((GIB, "GiB"), (MIB, "MiB"), (KIB, "KiB")):
        if value >= unit:
            return f"{number(value / unit)} {name}"
    return f"{number(value)} B"


def aligned(rows: Sequence[Sequence[str]], text_columns: int) -> str:
    """Lays out rows with the first `text_columns` to the left and the figures to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(width) if column < text_columns else cell.rjust(width)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    )


class View(NamedTuple):
    """A table of one figure. `rate` tells which cases it holds, if not all."""

    title: str
    figure: str
    show: Callable[[Point, float], str]
    rate: bool | None = None


def microseconds(_: Point, seconds: float) -> str:
    return number(seconds * 1e6)


def rate(point: Point, seconds: float) -> str:
    return number(point.size / seconds / 1e9)


RATE_CASES = ("bandwidth", "copy", "pinned_copy")
VIEWS = (
    View("microseconds per operation", "seconds", microseconds, rate=False),
    View("GB/s", "seconds", rate, rate=True),
    View("modelled microseconds per operation", MODELLED, microseconds, rate=False),
    View("modelled GB/s", MODELLED, rate, rate=True),
    View("driver calls per operation", "calls", lambda _, calls: number(calls)),
    View("the same with first queries", "calls_and_queries", lambda _, calls: number(calls)),
    View("bytes between host and device", "host_bytes", lambda _, size: byte_size(size)),
    View("growth of peak host memory per rank", "peak_growth", lambda _, size: byte_size(size)),
    View("resident memory per rank", "resident_bytes", lambda _, size: byte_size(size)),
)


def cell(results: Results, view: View, setup: str, point: Point) -> str:
    if (setup, point) in results.failures:
        return "failed"
    value = results.get(setup, point, view.figure)
    return "-" if value is None else view.show(point, value)


def tables(results: Results, setups: Sequence[str], points: Sequence[Point]) -> Iterable[str]:
    """One table for each figure that was measured, with a column per set-up."""
    for view in VIEWS:
        shown = [
            point
            for point in points
            if view.rate in (None, point.case in RATE_CASES)
            and (view.figure != "host_bytes" or point.is_on_device())
            and any(results.get(setup, point, view.figure) is not None for setup in setups)
        ]
        columns = [s for s in setups if any(cell(results, view, s, p) != "-" for p in shown)]
        rows = [
            [point.label(), point.memory, str(point.ranks), byte_size(point.size)]
            + [cell(results, view, setup, point) for setup in columns]
            for point in shown
        ]
        if rows:
            header = ["case", "memory", "ranks", "size", *columns]
            yield f"{view.title}\n{aligned([header, *rows], 2)}"


def write_csv(results: Results, path: Path, driver: str) -> None:
    names = sorted({name for figures in results.figures.values() for name in figures})
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["driver", "setup", *Point._fields, *names, "failure"])
        for key in {**results.figures, **results.failures}:
            figures = results.figures.get(key, {})
            values = [f"{figures[name]:.12g}" if name in figures else "" for name in names]
            writer.writerow([driver, key[0], *key[1], *values, results.failures.get(key, "")])
