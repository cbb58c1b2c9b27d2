"""Prints the speed table. Exits with 1 if a "must reach" target is missed, and with 2 if it could not run."""

import argparse
import logging
import signal
import sys
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from filelock import FileLock, Timeout

from benchmarks.servers import running
from benchmarks.speed import asking, corpus, loading, peers, report, stores, targets
from benchmarks.speed.timing import Tasks, Timing
from tenure.errors import TenureError
from tenure.models.embedder import MODEL_FILES
from tenure.models.pool import Models
from tenure.runtime.model_files import hub_files
from tenure.runtime.neo4j_server import Endpoint
from tenure.server.assembly import load_models
from tenure.server.settings import Settings

log = logging.getLogger("benchmarks")

SYSTEMS = ("tenure", *peers.LABELS)
# The folder of a system's stores, how to load one, and how to time it.
System = tuple[Path, stores.Load, Callable[[Endpoint, Tasks], dict[str, Timing]]]


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 2:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 2 or more")
    return int(text)


def _sizes(text: str) -> list[int]:
    return sorted(set(map(_count, text.split(","))))


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds multihop/ and locomo/")
    parser.add_argument("--sizes", type=_sizes, default=targets.SIZES, help="passages (default: 10000,100000)")
    parser.add_argument(
        "--work",
        type=Path,
        help="keeps corpus/, tenure/ and peers/ between runs: delete tenure/ when ingest has changed "
        "(default: speed/ in Tenure's cache)",
    )
    parser.add_argument("--only", choices=SYSTEMS, action="append", help="a system to run; may be repeated")
    parser.add_argument("--tasks", type=_count, default=700, help="timed tasks, split between owner and agent (700)")
    parser.add_argument("--warm-up", type=_count, default=950, help="other tasks that come before them (950)")
    return parser.parse_args()


def _system(name: str, work: Path, prepared: Path, settings: Settings, models: Models) -> System:
    if name == "tenure":
        return work / name / prepared.name, partial(loading.load, settings, models, prepared), asking.time_context
    python = peers.environment(work / "peers" / "venv")
    model = hub_files(settings.embedder, MODEL_FILES, settings.cache, log.info).resolve()
    peer = peers.Peer(name, python, prepared, model, models.embedder.fingerprint)
    return work / "peers" / name / prepared.name, peer.load, peer.time


def _run(arguments: argparse.Namespace, settings: Settings, work: Path) -> int:
    tasks = corpus.tasks(arguments.data, arguments.tasks, arguments.warm_up)
    with closing(load_models(settings)) as models:
        prepared = corpus.prepare(arguments.data, work, max(arguments.sizes), models)
        names = [name for name in SYSTEMS if name in (arguments.only or SYSTEMS)]
        systems = [_system(name, work, prepared, settings, models) for name in names]
        # All loading comes first, so that the times to be compared are taken close together.
        runs = [
            (size, stores.ensure(folder, size, settings.cache, load), time)
            for size in arguments.sizes
            for folder, load, time in systems
        ]
    results: dict[int, dict[str, Timing]] = {size: {} for size in arguments.sizes}
    for size, store, time in runs:
        with running(store, settings.cache) as endpoint:
            for system, timing in time(endpoint, tasks).items():
                log.info("%s, at %d: median %.1f ms, p95 %.1f ms", system, size, timing.median, timing.p95)
                results[size][system] = timing
    print(report.latencies(results), end="\n\n")
    if judged := targets.judge(results):
        print(report.verdicts(judged), end="\n\n")
    print(report.conditions(results, f"{settings.embedder} ({models.embedder.fingerprint})", len(tasks.warm_up)))
    return int(any(target.meets(target.must) is False for target in judged))


def main() -> int:
    arguments = _arguments()
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    log.setLevel(logging.INFO)
    # Neo4j is outside this process group, so it stops only if the stack unwinds.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        settings = Settings.read()
        work = (arguments.work or settings.cache / "speed").resolve()
        with FileLock(work / "lock", timeout=0):
            return _run(arguments, settings, work)
    except Timeout:
        log.error("Another run is using this work folder. Wait for it, or name another with --work.")
    except (TenureError, OSError) as error:
        log.error("%s", error)
    except KeyboardInterrupt:
        log.error("Interrupted. The stores that were fully loaded are kept.")
    return 2


if __name__ == "__main__":
    sys.exit(main())
