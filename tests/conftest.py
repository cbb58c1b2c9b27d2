"""One real Neo4j and one real server for the whole run. Tests keep apart by using spaces of their own."""

import os
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from tenure import Client
from tenure.home import Home
from tenure.runtime.neo4j_server import PrivateNeo4j
from tenure.server.settings import Settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# A developer's own settings must not point the tests at a store that matters.
for _name in [name for name in os.environ if name.startswith("TENURE_") and name != "TENURE_CACHE"]:
    del os.environ[_name]


@dataclass(frozen=True)
class Server:
    home: Path
    url: str
    token: str
    env: dict
    process: subprocess.Popen


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)
    return result


@contextmanager
def serving(folder, endpoint, **variables):
    """Run `tenure serve` in a home of its own, on the Neo4j at `endpoint`."""
    home = Home(folder)
    home.create()
    env = {
        **os.environ,
        "TENURE_HOME": str(folder),
        "TENURE_NEO4J_URI": endpoint.uri,
        "TENURE_NEO4J_USER": endpoint.user,
        "TENURE_NEO4J_PASSWORD": endpoint.password,
        **variables,
    }
    with home.log.open("ab") as log:
        process = subprocess.Popen([sys.executable, "-m", "tenure", "serve"], env=env, stdout=log, stderr=log)

    def ready():
        assert process.poll() is None, home.log.read_text()
        return (state := home.server()) and state.url

    try:
        yield Server(folder, wait_for(ready, 600), home.owner_token(), env, process)
    finally:
        process.terminate()
        process.wait(60)


@pytest.fixture(scope="session")
def neo4j(tmp_path_factory):
    private = PrivateNeo4j(tmp_path_factory.mktemp("neo4j"), Settings().cache, report=print)
    try:
        yield private.start()
    finally:
        private.stop()


@pytest.fixture(scope="session")
def server(neo4j, tmp_path_factory):
    with serving(tmp_path_factory.mktemp("home"), neo4j) as running:
        yield running


@pytest.fixture(scope="session")
def mem(server):
    with Client(server.url, token=server.token) as client:
        yield client


@pytest.fixture
def space():
    return f"test-{uuid.uuid4().hex[:12]}"


@pytest.fixture
def agent(mem):
    """Adds an agent with the given grants and returns its client."""
    clients = []

    def add(**grants):
        token = mem.add_agent(f"agent-{uuid.uuid4().hex[:8]}", **grants).token
        clients.append(Client(mem.url, token=token))
        return clients[-1]

    yield add
    for client in clients:
        client.close()
