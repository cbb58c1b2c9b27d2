"""Finds and ends a Java whose Tenure server was killed.

Each launch puts a random mark on Java's command line, and saves it before Java starts. Unlike a process id,
the mark is never reused, and there is no moment at which Java runs unrecorded.
"""

import secrets
import time
from contextlib import suppress
from pathlib import Path

import psutil
from filelock import Timeout

from tenure.errors import SetupError
from tenure.runtime.neo4j_home import Neo4jHome, write_private
from tenure.runtime.progress import POLL_SECONDS

STOP_SECONDS = 60.0


def mark_launch(home: Neo4jHome) -> list[str]:
    """The Java options by which this launch can be found again."""
    write_private(home.launch_file, secrets.token_hex(16))
    return _marks(home)


def find_stray(folder: Path) -> int | None:
    """The process id of a Java that runs in `folder` with no server supervising it."""
    home = Neo4jHome(folder.resolve())
    if marked := _marked(home):
        with suppress(Timeout), home.owner_lock().acquire(blocking=False):
            return marked[0].pid
    return None


def stop_stray(folder: Path) -> bool:
    """End a Java left in `folder`, and say whether there was one. A live server's Java is left alone."""
    home = Neo4jHome(folder.resolve())
    if _marked(home):
        # The wait covers a server that has been told to die and has not quite done so.
        with suppress(Timeout), home.owner_lock().acquire(timeout=1):
            return end_marked(home)
    return False


def end_marked(home: Neo4jHome) -> bool:
    """End what an earlier launch left running. The caller holds the owner's lock."""
    marked = _marked(home)
    for process in marked:
        with suppress(psutil.NoSuchProcess):
            process.terminate()
            if not _ends(process):
                process.kill()
                if not _ends(process):
                    raise SetupError(f"Neo4j (process {process.pid}) will not end. End it, then try again.")
    return bool(marked)


def _marks(home: Neo4jHome) -> list[str]:
    # The folder counts too, because a copy of a running home carries the same mark.
    mark = home.launch_file.read_text(encoding="utf-8", errors="replace")
    return [f"-Dtenure.launch={mark}", f"-Dtenure.folder={home.folder}"]


def _marked(home: Neo4jHome) -> list[psutil.Process]:
    if not home.launch_file.exists():
        return []
    marks = set(_marks(home))
    found = []
    for pid in psutil.pids():
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            if marks.issubset(process.cmdline()):
                found.append(process)
    return found


def _ends(process: psutil.Process) -> bool:
    # In a container with no init, an orphan stays a zombie for ever. It has let go of its files and ports
    # once its other threads are gone too.
    deadline = time.monotonic() + STOP_SECONDS
    while process.is_running() and (process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1):
        if time.monotonic() > deadline:
            return False
        time.sleep(POLL_SECONDS)
    return True
