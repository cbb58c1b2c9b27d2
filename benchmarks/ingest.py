"""Ingests the PEPs into a fresh store, and compares the rate with that of the embedder and spaCy alone."""

import argparse
import asyncio
import random
import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks.servers import running, serving
from tenure import Client
from tenure.graph import sources
from tenure.graph.paging import Slice
from tenure.graph.store import Store
from tenure.graph.view import View
from tenure.ingest.analysis import embedded_text
from tenure.models.recogniser import Recogniser
from tenure.ontology.records import Passage
from tenure.ontology.times import LATEST
from tenure.runtime.model_files import spacy_model
from tenure.runtime.neo4j_server import Endpoint
from tenure.server.embedders import load_embedder
from tenure.server.settings import Settings

# As in the quality benchmark, which can then reuse the store.
SPACE, COLLECTION = "decisions/peps", "peps"
SAMPLE = 1000
LEAST_RATIO, MOST_MEGABYTES, MOST_SECONDS_AGAIN = 0.75, 1500, 5.0
# Flat: the peak of the last quarter of the run is no more than this above the peak of the second.
MOST_GROWTH = 0.1


@dataclass(frozen=True)
class Run:
    files: int
    seconds: float
    seconds_again: float
    server_cpu: float
    megabytes: list[float]


@contextmanager
def _watching(server: psutil.Process) -> Iterator[list[float]]:
    """The resident memory of the server and its workers, four times a second."""
    samples, done = list[float](), threading.Event()

    def watch() -> None:
        while not samples or not done.wait(0.25):
            try:
                samples.append(sum(one.memory_info().rss for one in (server, *server.children(recursive=True))) / 1e6)
            except psutil.NoSuchProcess:
                if not server.is_running():
                    return

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield samples
    finally:
        done.set()
        thread.join()


def _timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def _ingest(endpoint: Endpoint, folder: Path) -> Run:
    files = sum(1 for _ in folder.iterdir())
    with serving(endpoint) as (url, token), Client(url, token=token) as client:
        [server] = [one for one in psutil.Process().children() if one.cmdline()[-2:] == ["tenure", "serve"]]
        # Loading a model is left out on both sides.
        client.remember("Ana decided that the server loads its models first.", space="warm-up")

        def ingest(expected: str) -> None:
            report = client.ingest(folder, space=SPACE, collection=COLLECTION)
            if getattr(report, expected) != files:
                raise SystemExit(f"Not all {files} files were {expected}: {report}")

        cpu = sum(server.cpu_times()[:2])
        with _watching(server) as megabytes:
            seconds = _timed(lambda: ingest("added"))
        cpu = sum(server.cpu_times()[:2]) - cpu
        return Run(files, seconds, _timed(lambda: ingest("unchanged")), cpu, megabytes)


async def _stored(endpoint: Endpoint, files: int) -> list[Passage]:
    store, view = Store(endpoint), View(None, LATEST, LATEST)
    try:
        revisions = await sources.listed(store, view, COLLECTION, None, Slice(files))
        passages = await sources.passages(store, view, [revision.id for revision in revisions])
        return sorted(passages, key=lambda passage: (passage.key, passage.start))
    finally:
        await store.close()


def _models_alone(settings: Settings, sample: Sequence[Passage]) -> tuple[float, float]:
    """Seconds a passage, for the embedder and then for spaCy's name recognition."""
    embedder, recogniser = load_embedder(settings), Recogniser(spacy_model(settings.cache, print))
    findable, texts = [embedded_text(passage) for passage in sample], [passage.text for passage in sample]
    embedder.embed(findable[:4])
    recogniser.recognise(texts[:4])
    embedding, recognising = _timed(lambda: embedder.embed(findable)), _timed(lambda: recogniser.recognise(texts))
    return embedding / len(sample), recognising / len(sample)


def _report(run: Run, passages: int, sampled: int, embedding: float, recognising: float) -> None:
    def row(what: str, measured: str, target: str = "", met: bool = True) -> None:
        print(f"| {what} | {measured} | {target and f'{target}: '}{target and ('met' if met else 'MISSED')} |")

    rate, alone = passages / run.seconds, 1 / (embedding + recognising)
    count = len(run.megabytes)
    peaks = [max(run.megabytes[count * part // 8 : count * (part + 1) // 8 + 1]) for part in range(8)]
    growth = max(peaks[6:]) / max(peaks[2:4]) - 1
    print(f"{run.files:,} files, {passages:,} passages, {psutil.cpu_count()} cores\n")
    print("| | Measured | Target |\n|---|---|---|")
    row("Ingest", f"{run.seconds:.1f} s, {rate:.1f} passages a second")
    row("The server's CPU time", f"{1000 * run.server_cpu / passages:.1f} ms a passage")
    row(f"The embedder alone, on {sampled:,} of them", f"{1000 * embedding:.1f} ms a passage")
    row("spaCy alone, on the same", f"{1000 * recognising:.1f} ms a passage")
    row("One after the other", f"{alone:.1f} passages a second")
    row("Ratio", f"{rate / alone:.0%}", f"{LEAST_RATIO:.0%}", rate / alone >= LEAST_RATIO)
    shown = ", ".join(f"{peak:,.0f}" for peak in peaks)
    row("The server's peak in each eighth", f"{shown} MB", f"under {MOST_MEGABYTES:,} MB", max(peaks) < MOST_MEGABYTES)
    row("From the second quarter to the last", f"{growth:+.1%}", f"under {MOST_GROWTH:.0%}", growth < MOST_GROWTH)
    again = run.seconds_again
    row("A second run", f"{again:.2f} s", f"under {MOST_SECONDS_AGAIN:.0f} s", again < MOST_SECONDS_AGAIN)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds decisions/")
    parser.add_argument("--limit", type=int, metavar="N", help="ingest a seeded sample of N files")
    parser.add_argument("--store", type=Path, help="keep the new store in this folder")
    arguments, settings = parser.parse_args(), Settings.read()
    files = sorted((arguments.data / "decisions/peps/records").glob("*.rst"))
    if not files or (arguments.limit is not None and arguments.limit < 1):
        parser.error(f"there are no files to ingest from {arguments.data / 'decisions/peps/records'}")
    with tempfile.TemporaryDirectory(prefix="tenure-ingest-") as scratch:
        (folder := Path(scratch, "records")).mkdir()
        for file in random.Random(0).sample(files, min(arguments.limit or len(files), len(files))):
            shutil.copyfile(file, folder / file.name)
        with running(arguments.store or Path(scratch, "store"), settings.cache) as endpoint:
            run = _ingest(endpoint, folder)
            passages = asyncio.run(_stored(endpoint, run.files))
    sample = random.Random(0).sample(passages, min(SAMPLE, len(passages)))
    _report(run, len(passages), len(sample), *_models_alone(settings, sample))


if __name__ == "__main__":
    main()
