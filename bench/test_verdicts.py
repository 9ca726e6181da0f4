"""The verdicts on made-up times."""

from __future__ import annotations

import unittest

from groups import MESSAGE_SIZES, overlap_points
from results import KIB, MODELLED, Driver, Point, Results
from targets import TARGETS, judge

NEVER_BEHIND = "latency over the peer's, 1 B to 256 MiB"
OVERLAP = "step over its kernel alone, launched after the exchange of planes"


def verdict(text: str, results: Results) -> tuple[str, str]:
    return judge(next(t for t in TARGETS if t.text == text), results, Driver.MODEL)


def latencies(sizes: tuple[int, ...]) -> Results:
    results = Results()
    for size in sizes:
        for setup, seconds in (("ours", 3), ("smcuda", 6), ("ucx", 4)):
            results.add(setup, Point("latency", "device", size), {MODELLED: seconds})
    return results


def overlap(*times: float) -> Results:
    results = Results()
    for point, seconds in zip(overlap_points("planes"), times, strict=True):
        results.add("ours", point, {MODELLED: seconds})
    return results


class Verdicts(unittest.TestCase):
    def test_the_worst_size_against_the_faster_peer_decides(self) -> None:
        results = latencies(MESSAGE_SIZES)
        self.assertEqual(verdict(NEVER_BEHIND, results)[0], "met")
        results.add("smcuda", Point("latency", "device", 2 * KIB), {MODELLED: 2})
        self.assertEqual(verdict(NEVER_BEHIND, results), ("missed", "1.500x at 2 KiB"))

    def test_some_sizes_do_not_show_that_we_are_never_behind(self) -> None:
        self.assertEqual(verdict(NEVER_BEHIND, latencies(MESSAGE_SIZES[1:]))[0], "not measured")

    def test_overlap_counts_only_if_kernel_and_exchange_are_alike(self) -> None:
        self.assertEqual(verdict(OVERLAP, overlap(10, 10, 11, 12)), ("missed", "1.20x"))
        self.assertEqual(verdict(OVERLAP, overlap(5, 10, 10, 10))[0], "not measured")

    def test_one_lucky_round_does_not_decide_a_host_target(self) -> None:
        results = Results()
        for ours, plain in ((2.2, 2), (4.4, 4), (1, 4)):
            for setup, seconds in (("ours", ours), ("plain", plain)):
                results.add(setup, Point("bcast", "heap", 8), {"seconds": seconds})
        self.assertEqual(verdict("8 B host bcast over plain", results), ("missed", "1.10x"))


if __name__ == "__main__":
    unittest.main()
