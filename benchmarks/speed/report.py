"""The results as Markdown."""

import platform
import re
import statistics
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import psutil

from benchmarks import servers
from benchmarks.speed import peers
from benchmarks.speed.targets import SIZES, Results, Target
from tenure.runtime.neo4j_jars import NEO4J_VERSION

_MARKS = {True: "met", False: "MISSED", None: "not measured"}


def latencies(results: Results) -> str:
    rows = [
        [
            system,
            f"{size:,}",
            f"{timing.median:,.1f}",
            f"{timing.p95:,.1f}",
            str(len(timing.milliseconds)),
            f"{statistics.mean(timing.results):.1f}",
        ]
        for size, timings in sorted(results.items())
        for system, timing in timings.items()
    ]
    return _table(["System", "Passages", "Median, ms", "p95, ms", "Tasks", "Results a task"], rows)


def verdicts(targets: Sequence[Target]) -> str:
    rows = [
        [
            target.name,
            "-" if target.ratio is None else f"{target.ratio:.2f}",
            *(
                f"{'at least' if target.at_least else 'at most'} {bound:g}: {_MARKS[target.meets(bound)]}"
                for bound in (target.must, target.push)
            ),
        ]
        for target in targets
    ]
    return _table(["Target, for Tenure's slower caller", "Measured", "Must reach", "Push toward"], rows)


def conditions(results: Results, embedder: str, warm_up: int) -> str:
    memory = psutil.virtual_memory().total / 2**30
    ours = ", ".join(f"{name} {version(name)}" for name in ("tenure", "neo4j", "onnxruntime"))
    lines = [
        f"Hardware: {_processor()}, {psutil.cpu_count()} logical cores, {memory:.0f} GiB; {platform.platform()}.",
        f"Neo4j Community {NEO4J_VERSION}, heap {servers.HEAP}, page cache {servers.PAGE_CACHE}, fresh each time.",
        f"Python {platform.python_version()}, {ours}. Embedder: {embedder}.",
        f"Every time includes the task's embedding, and follows a warm-up on {warm_up} other tasks.",
    ]
    systems = {system for timings in results.values() for system in timings}
    if systems & set(peers.LABELS.values()):
        packages = ("graphiti-core", "neo4j-graphrag", "neo4j", "onnxruntime")
        lines.append(f"Peers: {', '.join(f'{name} {peers.pinned(name)}' for name in packages)}.")
    if peers.GRAPHITI in systems:
        lines.append("Graphiti holds each passage as a fact edge. Its warm-up and its tasks are cut short by time.")
    if tuple(sorted(results)) != SIZES:
        lines.append(f"The targets are set for {SIZES[0]:,} and {SIZES[1]:,} passages, not for this run's sizes.")
    return "\n".join(f"- {line}" for line in lines)


def _processor() -> str:
    with suppress(OSError):
        if named := re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text(encoding="utf-8")):
            return named[1]
    return platform.processor() or platform.machine()


def _table(header: list[str], rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = [header, ["-" * width for width in widths], *rows]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
