"""The ratios that Tenure is held to. At each size, the slower of its two callers stands for it."""

from collections.abc import Mapping
from dataclasses import dataclass

from benchmarks.speed.asking import AGENT, OWNER
from benchmarks.speed.peers import GRAPHITI, HYBRID
from benchmarks.speed.timing import Timing

SIZES = (10_000, 100_000)

# By size, then by system.
Results = Mapping[int, Mapping[str, Timing]]


@dataclass(frozen=True)
class Target:
    """`ratio` is None if a peer that it needs was not run."""

    name: str
    ratio: float | None
    must: float
    push: float
    at_least: bool = False

    def meets(self, bound: float) -> bool | None:
        if self.ratio is None:
            return None
        return self.ratio >= bound if self.at_least else self.ratio <= bound


def judge(results: Results) -> list[Target]:
    ours = {
        size: max(row[OWNER], row[AGENT], key=lambda timing: timing.median)
        for size, row in sorted(results.items())
        if OWNER in row
    }
    targets = []
    for size, timing in ours.items():
        ratio = peer.median / timing.median if (peer := results[size].get(GRAPHITI)) else None
        must, push = (4, 10) if size < SIZES[1] else (30, 100)
        targets.append(Target(f"Times faster than Graphiti, at {size:,}", ratio, must, push, at_least=True))
    for size, timing in ours.items():
        ratio = timing.median / peer.median if (peer := results[size].get(HYBRID)) else None
        targets.append(Target(f"Time against `HybridRetriever`, at {size:,}", ratio, 3, 1))
    if len(ours) > 1:
        small, large = min(ours), max(ours)
        targets.append(Target(f"{large:,} against {small:,}", ours[large].median / ours[small].median, 1.6, 1.2))
    for size, timing in ours.items():
        targets.append(Target(f"p95 against the median, at {size:,}", timing.p95 / timing.median, 2, 1.5))
    return targets
