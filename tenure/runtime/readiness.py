"""Waits for a starting Neo4j, and says why if it does not come up."""

import re
import socket
import subprocess
import time
from urllib.parse import urlsplit

from tenure.errors import SetupError
from tenure.runtime.children import log_lines
from tenure.runtime.neo4j_home import Endpoint, Neo4jHome
from tenure.runtime.progress import Progress

# Generous, because recovery after a crash replays the transaction log.
_START_SECONDS = 900
# Bolt opens after the databases have started. One that is still unavailable after this has failed to.
_DATABASE_SECONDS = 30


def wait_until_ready(java: subprocess.Popen[bytes], home: Neo4jHome, endpoint: Endpoint, progress: Progress) -> None:
    def pause(deadline: float, problem: str) -> None:
        progress.pause()
        if java.poll() is not None:
            raise failure(f"Neo4j exited with status {java.returncode} while starting", home)
        if time.monotonic() > deadline:
            raise failure(problem, home)

    deadline = time.monotonic() + _START_SECONDS
    while not _is_listening(endpoint):
        pause(deadline, f"Neo4j did not start within {_START_SECONDS} s")

    # Not sooner: the server's main thread imports the driver as Java starts, and two imports at once can fail.
    from neo4j import GraphDatabase, exceptions

    deadline = time.monotonic() + _DATABASE_SECONDS
    auth = (endpoint.user, endpoint.password)
    with GraphDatabase.driver(endpoint.uri, auth=auth, telemetry_disabled=True) as driver:
        while True:
            try:
                with driver.session(database=endpoint.database) as session:
                    session.run("RETURN 1").consume()
                return
            except exceptions.AuthError as error:
                raise home.password_error("was refused") from error
            except (exceptions.Neo4jError, exceptions.DriverError) as error:
                pause(deadline, f"Neo4j started, but does not answer ({error})")


def failure(problem: str, home: Neo4jHome) -> SetupError:
    """An error that gives the cause as Java's log states it."""
    lines = [line for line in log_lines(home.log) if not re.match(r"\s+(at |\.\.\. )|WARNING: ", line)]
    # The last "Caused by" of a stack trace is the root cause.
    causes = [line for line in lines if line.startswith("Caused by: ")][-1:]
    errors = [line for line in lines if " ERROR " in line][:1]
    said = " ".join(causes or errors or lines[-3:]).removeprefix("Caused by: ")[:600]
    return SetupError(
        f"{problem}: {said or 'it printed nothing'}. The whole story is in {home.log} and "
        f"{home.folder / 'logs'}; `tenure doctor` checks Java, the downloads, disk and memory."
    )


def _is_listening(endpoint: Endpoint) -> bool:
    address = urlsplit(endpoint.uri)
    with socket.socket() as probe:
        probe.settimeout(1)
        return probe.connect_ex((address.hostname, address.port)) == 0
