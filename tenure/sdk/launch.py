"""Finds the home's server, or starts one in the background and waits for it."""

import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from tenure.errors import SetupError, Unavailable
from tenure.home import Home, ServerState

POLL_SECONDS = 0.05
STOPPING_SECONDS = 90.0
MAX_LOG_BYTES = 10_000_000
# How the command line begins the line on which it says why it failed.
ERROR_PREFIX = "Error: "


class _LogTail:
    """Shows on stderr the lines that the log gains from now on."""

    def __init__(self, log: Path) -> None:
        self._log = log
        self._offset = log.stat().st_size if log.exists() else 0
        self._lines: list[str] = []

    def show(self) -> None:
        with suppress(OSError), self._log.open("rb") as stream:
            stream.seek(self._offset)
            whole, newline, _ = stream.read().rpartition(b"\n")
            self._offset += len(whole + newline)
            for line in filter(str.strip, whole.decode(errors="replace").splitlines()):
                self._lines.append(line)
                # The error becomes the exception's message, so it is not shown twice.
                if not line.startswith(ERROR_PREFIX):
                    print(line, file=sys.stderr, flush=True)

    def cause(self) -> str:
        self.show()
        stated = [line.removeprefix(ERROR_PREFIX) for line in self._lines if line.startswith(ERROR_PREFIX)]
        return (stated or self._lines or ["it gave no reason."])[-1]


def ensure_server(home: Home) -> tuple[str, ServerState]:
    """The URL and process of the home's server, once it takes connections.

    A start has no deadline, because a first one downloads for as long as the network needs.
    """
    tail = _LogTail(home.log)
    child: subprocess.Popen[bytes] | None = None
    last_starting = time.monotonic()
    while True:
        server = home.server()
        if server is None and child is None:
            # Held until the child has the home, so that clients who start together launch one server.
            with home.locked("launch"):
                if home.server() is None:
                    _rotate(home.log)
                    tail = _LogTail(home.log)
                    child = _spawn(home)
                    while child.poll() is None and home.server() is None:
                        time.sleep(POLL_SECONDS)
            continue
        if server is None and child is not None and child.poll() is not None:
            raise SetupError(
                f"Tenure's server did not start: {tail.cause()} (exit status {child.returncode}; its log is {home.log})"
            )
        if server is None or server.url is None:
            last_starting = time.monotonic()
        elif _listens(server.url):
            if child is not None:
                tail.show()
            return server.url, server
        elif time.monotonic() - last_starting > STOPPING_SECONDS:
            # A server that is stopping closes its port well before its Neo4j has ended.
            raise Unavailable(
                f"Tenure's server (process {server.pid}) takes no connections at {server.url}. "
                "Run `tenure stop`, then try again."
            )
        tail.show()
        time.sleep(POLL_SECONDS)


def _listens(url: str) -> bool:
    parts = urlsplit(url)
    with suppress(OSError), socket.create_connection((parts.hostname, parts.port or 80), timeout=2):
        return True
    return False


def _rotate(log: Path) -> None:
    with suppress(OSError):
        if log.stat().st_size > MAX_LOG_BYTES:
            log.replace(log.with_suffix(".old.log"))


def _spawn(home: Home) -> subprocess.Popen[bytes]:
    env = {name: value for name, value in os.environ.items() if name not in ("TENURE_URL", "TENURE_TOKEN")}
    env |= {"TENURE_HOME": str(home.path), "PYTHONUNBUFFERED": "1", "PYTHONIOENCODING": "utf-8"}
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    try:
        with home.log.open("ab") as log:
            # -P keeps the working folder off the import path. The folder itself is inherited, so that
            # relative paths in settings mean what the user meant.
            child = subprocess.Popen(
                [sys.executable, "-P", "-m", "tenure", "serve"],
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=sys.platform != "win32",
                creationflags=flags,
            )
    except OSError as error:
        raise SetupError(f"Cannot launch Tenure's server: {error}. Run `tenure serve` yourself.") from error
    # Reaps the server if it ends before this process does.
    threading.Thread(target=child.wait, name="tenure-server", daemon=True).start()
    return child
