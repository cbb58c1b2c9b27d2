"""Loaded stores, kept between runs."""

import logging
import shutil
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.servers import running
from tenure.runtime.neo4j_server import Endpoint, stop_stray

log = logging.getLogger(__name__)


# Adds the corpus's passages from a start to a stop.
Load = Callable[[Endpoint, int, int], None]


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
