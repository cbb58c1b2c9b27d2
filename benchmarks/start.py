"""Times a warm `tenure serve` against Neo4j alone, on the same home, in turns. Exits with 1 over the target."""

import os
import subprocess
import sys
import tempfile
import time
from statistics import median

from tenure.errors import SetupError
from tenure.home import Home
from tenure.runtime.neo4j_server import PrivateNeo4j
from tenure.server.serve import NEO4J_FOLDER
from tenure.server.settings import Settings

ROUNDS, TARGET = 5, 1.5


def _serve(home: Home) -> float:
    started = time.perf_counter()
    with home.log.open("ab") as log:
        command, env = [sys.executable, "-m", "tenure", "serve"], os.environ | {"TENURE_HOME": str(home.path)}
        server = subprocess.Popen(command, env=env, stdout=log, stderr=log)
    try:
        while not ((state := home.server()) and state.url):
            if server.poll() is not None:
                raise SetupError(f"`tenure serve` ended before it was ready:\n{home.log.read_text(errors='replace')}")
            time.sleep(0.1)
        return time.perf_counter() - started
    finally:
        server.terminate()
        server.wait()


def _alone(home: Home) -> float:
    neo4j = PrivateNeo4j(home.path / NEO4J_FOLDER, Settings.read().cache, report=lambda _: None)
    started = time.perf_counter()
    try:
        neo4j.start()
        return time.perf_counter() - started
    finally:
        neo4j.stop()


def main() -> int:
    with tempfile.TemporaryDirectory(prefix="tenure-start-") as folder:
        home = Home(folder)
        home.create()
        print(f"A new home: {_serve(home):.1f} s", flush=True)
        rounds = [(_alone(home), _serve(home)) for _ in range(ROUNDS)]
    alone, served = (median(times) for times in zip(*rounds, strict=True))
    print(f"Neo4j alone: {alone:.1f} s. tenure serve: {served:.1f} s. Ratio: {served / alone:.2f} (target {TARGET}).")
    return int(served / alone > TARGET)


if __name__ == "__main__":
    sys.exit(main())
