"""The peers' virtual environment, and the jobs that run in it."""

import json
import subprocess
from dataclasses import asdict, dataclass
from pathlib import Path

from benchmarks import environments
from benchmarks.speed.timing import Tasks, Timing
from tenure.errors import SetupError, TenureError
from tenure.runtime.neo4j_server import Endpoint

GRAPHITI, HYBRID = "Graphiti `search`", "neo4j-graphrag `HybridRetriever`"
LABELS = {"hybrid": HYBRID, "graphiti": GRAPHITI}

_PINS = Path(__file__).with_name("peers.txt")


@dataclass(frozen=True)
class Peer:
    """`model` is the folder of Tenure's embedder, and `fingerprint` what the peer must find there."""

    name: str
    python: Path
    corpus: Path
    model: Path
    fingerprint: str

    def load(self, endpoint: Endpoint, start: int, stop: int) -> None:
        self._run(endpoint, start=start, stop=stop)

    def time(self, endpoint: Endpoint, tasks: Tasks) -> dict[str, Timing]:
        answer = json.loads(self._run(endpoint, tasks=asdict(tasks)).splitlines()[-1])
        return {LABELS[self.name]: Timing(**answer)}

    def _run(self, endpoint: Endpoint, **job: object) -> bytes:
        job |= {"peer": self.name, "corpus": str(self.corpus), "model": str(self.model)}
        # On standard input, which keeps the password out of the process list.
        job |= {"fingerprint": self.fingerprint, "uri": endpoint.uri, "auth": (endpoint.user, endpoint.password)}
        command = [str(self.python), "-m", "benchmarks.speed.peer_process"]
        done = subprocess.run(command, cwd=environments.ROOT, input=json.dumps(job).encode(), stdout=subprocess.PIPE)
        if done.returncode:
            raise TenureError(f"{LABELS[self.name]} failed, as printed above. `--only tenure` runs without the peers.")
        return done.stdout


def environment(folder: Path) -> Path:
    """The Python of an environment that holds the pinned peers."""
    try:
        return environments.environment(folder, _PINS)
    except SetupError as error:
        raise SetupError(f"{error} `--only tenure` runs without the peers.") from None


def pinned(package: str) -> str:
    lines = _PINS.read_text(encoding="utf-8").splitlines()
    return next(line.split()[0].removeprefix(f"{package}==") for line in lines if line.startswith(f"{package}=="))
