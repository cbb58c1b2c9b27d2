"""Loaded stores, kept between runs, and the one Neo4j that runs at a time."""

import logging
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tenure.runtime.neo4j_server import Endpoint, PrivateNeo4j, stop_stray

log = logging.getLogger(__name__)

HEAP, PAGE_CACHE = "2g", "2g"

# Adds the corpus's passages from a start to a stop.
Load = Callable[[Endpoint, int, int], None]


@contextmanager
def running(store: Path, cache: Path) -> Iterator[Endpoint]:
    neo4j = PrivateNeo4j(store, cache, heap=HEAP, page_cache=PAGE_CACHE, report=log.debug)
    try:
        yield neo4j.start()
    finally:
        neo4j.stop()


def ensure(folder: Path, size: int, cache: Path, load: Load) -> Path:
    """A missing store is grown from a copy of the next smaller one. It gets its name only when it is whole."""
    store, draft = folder / str(size), folder / "loading"
    if store.exists():
        return store
    if draft.exists():
        stop_stray(draft)
        shutil.rmtree(draft)
    start = max((kept for path in folder.glob("[0-9]*") if (kept := int(path.name)) < size), default=0)
    if start:
        shutil.copytree(folder / str(start), draft)
    log.info("Loading passages %d to %d into %s", start, size, store)
    with running(draft, cache) as endpoint:
        started = time.perf_counter()
        load(endpoint, start, size)
        log.info("Loaded %.0f passages a second", (size - start) / (time.perf_counter() - started))
    return draft.rename(store)
