"""Ingests again whenever a folder has changed and come to rest.

It polls, because shared drives and container mounts, where such folders often live, send no change events.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from tenure.cli.output import note
from tenure.errors import Forbidden, InvalidInput, TenureError, Unauthenticated
from tenure.sdk import folder
from tenure.sdk.collection import commit_log

POLL_SECONDS = 1.0
# A folder that never comes to rest is ingested after this many looks.
PATIENCE = 15
MAX_RETRY_SECONDS = 30.0
# A large folder is looked at less often, so that watching takes at most a tenth of a core.
IDLE_RATIO = 10

State = dict[Path, tuple[int, ...]]


def state_of(path: str, suffixes: Sequence[str], ignore: Sequence[str]) -> State:
    """What changes with any file that an ingest would read, and with each commit."""
    state: State = {}
    with suppress(InvalidInput):
        listing, relevant = folder.walk(*folder.locate(path), ignore), (*suffixes, *folder.MAPPINGS)
        paths = [file.path for file in listing.files if file.key.lower().endswith(relevant)]
        for one in filter(None, (*paths, commit_log(listing.folder))):
            with suppress(OSError):
                status = one.stat()
                state[one] = (status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)
    return state


def watch(look: Callable[[], State], ingest: Callable[[], None], sleep: Callable[[float], None] = time.sleep) -> None:
    """Runs until it is interrupted or access is refused. Any error of the first run ends it too."""
    # The look comes first, so a file that changes while it is read differs afterwards and is read again.
    ingested = look()
    ingest()
    note("Watching for changes. Ctrl-C ends it.")
    while True:
        ingested = _next_rest(look, ingested, sleep)
        _persist(ingest, sleep)


def _next_rest(look: Callable[[], State], ingested: State, sleep: Callable[[float], None]) -> State:
    last, restless, pause = ingested, 0, POLL_SECONDS
    while True:
        sleep(pause)
        started = time.monotonic()
        state = look()
        pause = max(POLL_SECONDS, IDLE_RATIO * (time.monotonic() - started))
        restless = 0 if state == ingested else restless + 1
        if restless and (state == last or restless >= PATIENCE):
            return state
        last = state


def _persist(ingest: Callable[[], None], sleep: Callable[[float], None]) -> None:
    pause = POLL_SECONDS
    while True:
        try:
            return ingest()
        except (Unauthenticated, Forbidden):
            raise
        except InvalidInput as error:
            return note(f"{error} Waiting for the next change.")
        except TenureError as error:
            if pause == POLL_SECONDS:
                note(f"{error} Trying again until it works.")
        sleep(pause)
        pause = min(2 * pause, MAX_RETRY_SECONDS)
