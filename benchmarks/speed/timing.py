"""The one stopwatch for every system."""

import math
import statistics
import time
from collections.abc import Callable, Mapping, Sequence, Sized
from dataclasses import dataclass
from itertools import cycle

from tenure.errors import TenureError

Ask = Callable[[str], Sized]

_FEWEST_WARM_UP, _FEWEST_TIMED = 10, 30


@dataclass(frozen=True)
class Tasks:
    warm_up: list[str]
    timed: list[str]


@dataclass(frozen=True)
class Timing:
    """For each task, how long it took and how many results it gave."""

    milliseconds: list[float]
    results: list[int]

    @property
    def median(self) -> float:
        return statistics.median(self.milliseconds)

    @property
    def p95(self) -> float:
        return sorted(self.milliseconds)[math.ceil(0.95 * len(self.milliseconds)) - 1]


def measure(callers: Mapping[str, Ask], tasks: Tasks, seconds: float = math.inf) -> dict[str, Timing]:
    """The callers take the tasks in turn. A slow system stops after `seconds`, and warms up for half as long."""
    _run(callers, tasks.warm_up, seconds / 2, _FEWEST_WARM_UP)
    timings = _run(callers, tasks.timed, seconds, _FEWEST_TIMED)
    for name, timing in timings.items():
        if not statistics.median(timing.results):
            raise TenureError(f"{name} found nothing for most tasks, so its time means nothing. Delete its store.")
    return timings


def _run(callers: Mapping[str, Ask], tasks: Sequence[str], seconds: float, fewest: int) -> dict[str, Timing]:
    timings = {name: Timing([], []) for name in callers}
    deadline = time.perf_counter() + seconds
    for done, (task, (name, ask)) in enumerate(zip(tasks, cycle(callers.items()))):
        started = time.perf_counter()
        if done >= fewest and started > deadline:
            break
        found = ask(task)
        timings[name].milliseconds.append(1000 * (time.perf_counter() - started))
        timings[name].results.append(len(found))
    return timings
