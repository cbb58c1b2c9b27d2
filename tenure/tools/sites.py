"""Where a workspace lies on disk: its folder, and beside it, out of any agent's reach, what Tenure notes about it."""

import asyncio
import os
import shutil
import stat
import sys
import uuid
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tenure.ontology.workspaces import Workspace

if sys.platform != "win32":
    import fcntl

# Windows has no shared file locks, so there only this process is held back. A count of -1 is an exclusive hold.
_holds: Counter[Path] = Counter()


@dataclass(frozen=True)
class Site:
    folder: Path

    @cached_property
    def notes(self) -> Path:
        return self.folder.parent / ".notes" / self.folder.name

    @cached_property
    def marker(self) -> Path:
        """Holds the workspace's id once the folder is ready. Its time of change is that of the last use."""
        return self.notes / "id"

    def workspace_id(self) -> str | None:
        try:
            return (self.marker.read_text(encoding="ascii") or None) if self.folder.is_dir() else None
        except FileNotFoundError:
            return None

    def last_used(self) -> float | None:
        try:
            return self.marker.stat().st_mtime
        except FileNotFoundError:
            return None

    def mark(self, workspace: Workspace) -> None:
        self.notes.mkdir(parents=True, exist_ok=True)
        # Only the graph has the clean-up rule: a copy that is out of date could discard someone's files.
        noted = workspace.model_dump_json(exclude={"idle_days", "unsaved", "status"})
        (self.notes / "workspace.json").write_text(noted, encoding="utf-8")
        self.marker.write_text(workspace.id, encoding="ascii")

    def noted(self) -> Workspace | None:
        """The workspace that the folder was made for."""
        try:
            return Workspace.model_validate_json((self.notes / "workspace.json").read_bytes())
        except (FileNotFoundError, ValueError):
            return None

    @cached_property
    def _lock(self) -> Path:
        return self.notes.with_name(f"{self.notes.name}.lock")

    def drop_lock(self) -> None:
        """Only for a site that nothing will come to again, or each run would leave a file behind for good."""
        with suppress(OSError):
            self._lock.unlink()

    @contextmanager
    def held(self, *, alone: bool) -> Iterator[bool]:
        """Whether it could be had at once. Calls share a site; making and removing it need it alone."""
        if _holds[self.folder] < 0 or (alone and _holds[self.folder]):
            yield False
            return
        lock = self._lock
        if not lock.parent.is_dir():
            lock.parent.mkdir(parents=True, exist_ok=True)
        with lock.open("ab") as file:
            if not _locked(file.fileno(), alone):
                yield False
                return
            step = -1 if alone else 1
            _holds[self.folder] += step
            try:
                yield True
            finally:
                _holds[self.folder] -= step
                if not _holds[self.folder]:
                    del _holds[self.folder]

    async def clear(self) -> None:
        await asyncio.to_thread(self._clear)

    def _clear(self) -> None:
        # The rename frees the place at once, even if something in the folder resists.
        doomed = self.folder.with_name(f".removed-{uuid.uuid4().hex}")
        if self.folder.exists():
            self.folder.rename(doomed)
        shutil.rmtree(self.notes, ignore_errors=True)
        if doomed.exists():
            _delete(doomed)


def _locked(descriptor: int, alone: bool) -> bool:
    if sys.platform != "win32":
        try:
            fcntl.flock(descriptor, (fcntl.LOCK_EX if alone else fcntl.LOCK_SH) | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


def _delete(root: Path) -> None:
    """Tools leave read-only folders, and trees of any depth. Each folder is moved to the top before it is emptied."""
    root.chmod(stat.S_IRWXU)
    folders = [root]
    while folders:
        folder = folders.pop()
        for child in list(folder.iterdir()):
            status = child.lstat()
            if stat.S_ISDIR(status.st_mode) and not getattr(status, "st_reparse_tag", 0):
                child.chmod(stat.S_IRWXU)
                folders.append(child.rename(root / uuid.uuid4().hex))
            else:
                if os.name == "nt" and stat.S_ISREG(status.st_mode):
                    child.chmod(stat.S_IWRITE)
                child.unlink()
        if folder != root:
            folder.rmdir()
    root.rmdir()
