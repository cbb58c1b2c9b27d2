"""Finds out what a call did to a workspace's files, by looking at them before and after."""

import asyncio
import hashlib
import os
import stat
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from tenure.ontology.workspaces import FileChange
from tenure.tools.confinement import Refused, is_folder, is_link, located, printable

# For one call. Installing packages makes files by the ten thousand, and a sparse file can be of any size.
MAX_LISTED = 1_000
MAX_HASHED_BYTES = 1_000_000_000

# Up to here, files are hashed without a thread.
_FEW, _SMALL_BYTES = 4, 100_000
_FILELESS = ("audit", "browser", "http", "memory", "sql")


class State(NamedTuple):
    """No process can set `changed` back, so a file whose state is the same has not been written to."""

    size: int
    mode: int
    inode: int
    modified: int
    changed: int

    @classmethod
    def of(cls, status: os.stat_result) -> "State":
        return cls(status.st_size, status.st_mode, status.st_ino, status.st_mtime_ns, status.st_ctime_ns)


@dataclass(frozen=True, slots=True)
class Change:
    path: str
    change: FileChange
    size: int | None = None
    sha256: str | None = None


def paths_at_stake(tool: str, arguments: Mapping[str, object]) -> list[str] | None:
    """The filesystem driver changes only what it is told to. None stands for the whole workspace."""
    if (driver := tool.partition(".")[0]) != "fs":
        return [] if driver in _FILELESS else None
    return [path for name in ("path", "to") if isinstance(path := arguments.get(name), str)]


async def surveyed(root: Path, paths: Sequence[str] | None) -> dict[str, State]:
    """`survey`, for the event loop."""
    if paths is not None and (found := _single_files(root, paths)) is not None:
        return found
    return await asyncio.to_thread(survey, root, paths)


def _single_files(root: Path, paths: Sequence[str]) -> dict[str, State] | None:
    """Quicker than the hand-over to a thread. None if a path names a folder or a link."""
    found: dict[str, State] = {}
    for path in paths:
        with suppress(OSError, Refused), located(root, path, follow=False) as (folder, name):
            status = folder.status(name)
            if is_folder(status) or is_link(status):
                return None
            if not is_draft(name):
                found[folder.path_of(name)] = State.of(status)
    return found


def survey(root: Path, paths: Sequence[str] | None = None) -> dict[str, State]:
    """The files and links at or below `paths`, and wherever in the workspace those lead."""
    found: dict[str, State] = {}
    for path, follow in [(".", False)] if paths is None else [(one, flag) for one in paths for flag in (False, True)]:
        with suppress(OSError, Refused), located(root, path, follow=follow) as (start, first):
            for folder, name, status in start.walk(first):
                if not is_folder(status) and not is_draft(name):
                    found[folder.path_of(name)] = State.of(status)
    return found


def is_draft(name: str) -> bool:
    return name.startswith(".tenure-") and name.endswith(".tmp") and len(name) == 44


async def compared(root: Path, before: Mapping[str, State], after: Mapping[str, State]) -> list[Change]:
    """`differences`, for the event loop."""
    if len(before) + len(after) <= _FEW and sum(state.size for state in after.values()) <= _SMALL_BYTES:
        return differences(root, before, after)
    return await asyncio.to_thread(differences, root, before, after)


def differences(root: Path, before: Mapping[str, State], after: Mapping[str, State]) -> list[Change]:
    """Past `MAX_LISTED`, the deepest files are summed up by their top folder."""
    paths = [path for path in before.keys() | after.keys() if before.get(path) != after.get(path)]
    paths.sort(key=lambda path: (path.count("/"), path))
    changes, allowance = [], MAX_HASHED_BYTES
    for path in paths[:MAX_LISTED]:
        if (state := after.get(path)) is None:
            changes.append(Change(printable(path), FileChange.DELETED))
            continue
        digest = None
        if stat.S_ISREG(state.mode) and state.size <= allowance:
            digest, allowance = _sha256(root, path, state), allowance - state.size
        kind = FileChange.MODIFIED if path in before else FileChange.CREATED
        changes.append(Change(printable(path), kind, state.size, digest))
    rest: dict[str, int] = defaultdict(int)
    for path in paths[MAX_LISTED:]:
        top = path.partition("/")[0]
        rest[top if top != path and (top in rest or len(rest) < 100) else "."] += after[path][0] if path in after else 0
    left = {path.partition("/")[0] for path in after} | {"."}
    for top, size in rest.items():
        changes.append(Change(f"{printable(top)}/", FileChange.MODIFIED if top in left else FileChange.DELETED, size))
    return sorted(changes, key=lambda change: change.path)


def _sha256(root: Path, path: str, state: State) -> str | None:
    """None if the file cannot be read, or is no longer the one that was surveyed."""
    digest, left = hashlib.sha256(), state.size
    with suppress(OSError, Refused), located(root, path, follow=False) as (folder, name), folder.open(name) as file:
        while left and (block := file.read(min(left, 1 << 20))):
            digest.update(block)
            left -= len(block)
        if State.of(folder.status(name)) == state:
            return digest.hexdigest()
    return None
