"""A private Neo4j, and a `tenure serve` process on it."""

import logging
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tenure.errors import SetupError
from tenure.home import Home
from tenure.runtime.neo4j_server import Endpoint, PrivateNeo4j

log = logging.getLogger(__name__)

HEAP, PAGE_CACHE = "2g", "2g"


@contextmanager
def running(store: Path, cache: Path) -> Iterator[Endpoint]:
    neo4j = PrivateNeo4j(store, cache, heap=HEAP, page_cache=PAGE_CACHE, report=log.debug)
    try:
        yield neo4j.start()
    finally:
        neo4j.stop()


@contextmanager
def serving(endpoint: Endpoint) -> Iterator[tuple[str, str]]:
    """The URL and the owner's token."""
    with tempfile.TemporaryDirectory(prefix="tenure-speed-") as folder:
        home = Home(folder)
        env = {name: value for name, value in os.environ.items() if name not in ("TENURE_HOST", "TENURE_PORT")} | {
            "TENURE_HOME": folder,
            "TENURE_NEO4J_URI": endpoint.uri,
            "TENURE_NEO4J_USER": endpoint.user,
            "TENURE_NEO4J_PASSWORD": endpoint.password,
            "TENURE_NEO4J_DATABASE": endpoint.database,
        }
        with home.log.open("ab") as output:
            server = subprocess.Popen([sys.executable, "-m", "tenure", "serve"], env=env, stdout=output, stderr=output)
        try:
            while not ((state := home.server()) and state.url):
                if server.poll() is not None:
                    raise SetupError("`tenure serve` ended before it was ready. Its log has the cause.")
                time.sleep(0.05)
            yield state.url, home.owner_token()
        except Exception:
            # The log goes with the folder.
            sys.stderr.write(home.log.read_text(encoding="utf-8", errors="replace"))
            raise
        finally:
            server.terminate()
            server.wait()
