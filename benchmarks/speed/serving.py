"""Times `context` as a user meets it: through the SDK, against a `tenure serve` process."""

import os
import secrets
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager

from benchmarks.speed.loading import SPACE
from benchmarks.speed.timing import Ask, Tasks, Timing, measure
from tenure import Client
from tenure.errors import SetupError
from tenure.home import Home
from tenure.runtime.neo4j_server import Endpoint

OWNER, AGENT = "Tenure `context`, owner", "Tenure `context`, agent"


def time_context(endpoint: Endpoint, tasks: Tasks) -> dict[str, Timing]:
    with _server(endpoint) as (url, token), Client(url, token=token) as owner:
        granted = owner.add_agent(f"reader-{secrets.token_hex(4)}", read=[SPACE])
        with Client(url, token=granted.token) as agent:
            return measure({OWNER: _asking(owner), AGENT: _asking(agent)}, tasks)


def _asking(client: Client) -> Ask:
    return lambda task: client.context(task).items


@contextmanager
def _server(endpoint: Endpoint) -> Iterator[tuple[str, str]]:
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
        with home.log.open("ab") as log:
            server = subprocess.Popen([sys.executable, "-m", "tenure", "serve"], env=env, stdout=log, stderr=log)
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
