"""Folders in the shared cache. Each is built aside, under a lock, and appears whole or not at all."""

import json
import os
import shutil
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from tenure.errors import SetupError
from tenure.runtime.progress import Progress

MANIFEST = ".manifest.json"


@dataclass(frozen=True)
class Download:
    """A folder in the cache, and its name for people."""

    name: str
    folder: Path

    @property
    def workspace(self) -> Path:
        """Holds what an interrupted attempt leaves for the next one. Removed once the folder is published."""
        return self.folder.with_name(f"{self.folder.name}.partial")

    def is_ready(self) -> bool:
        return self.folder.is_dir() and self.damage() is None

    def damage(self, *, read_contents: bool = False) -> str | None:
        """What is wrong with the published folder. Sizes are cheap enough to compare on every start."""
        try:
            manifest = json.loads((self.folder / MANIFEST).read_bytes())
        except (OSError, ValueError):
            return "its list of files is missing or unreadable"
        for name, (size, checksum) in manifest.items():
            path = self.folder / name
            try:
                if path.stat().st_size != size or (read_contents and _checksum(path) != checksum):
                    return f"{name} has changed"
            except OSError:
                return f"{name} is missing"
        return None

    def ensure(self, fetch: Callable[[Path], None], progress: Progress) -> Path:
        """Return the folder. If it is missing or damaged, `fetch` first fills an empty one to replace it."""
        if self.is_ready():
            return self.folder
        try:
            self.folder.parent.mkdir(parents=True, exist_ok=True)
            with self._locked(progress):
                if not self.is_ready():
                    self._publish(fetch, progress)
        except OSError as error:
            raise SetupError(
                f"Could not save {self.name} in {self.folder.parent}: {error}. "
                "Check that the folder is writable and that its disk has room, then try again."
            ) from error
        return self.folder

    @contextmanager
    def _locked(self, progress: Progress) -> Iterator[None]:
        lock = FileLock(self.folder.with_name(f"{self.folder.name}.lock"))
        try:
            lock.acquire(blocking=False)
        except Timeout:
            with (
                progress.step(f"Waiting for another process that is fetching {self.name}"),
                suppress(Timeout),
            ):
                lock.acquire(cancel_check=progress.aborted.is_set)
        try:
            progress.check()
            yield
        finally:
            lock.release()

    def _publish(self, fetch: Callable[[Path], None], progress: Progress) -> None:
        if self.folder.exists():
            progress.report(f"The cached copy of {self.name} is damaged: {self.damage()}")
        self.workspace.mkdir(exist_ok=True)
        for abandoned in self.workspace.glob("attempt-*"):
            shutil.rmtree(abandoned, ignore_errors=True)
        # A new name each time, because a child of a killed attempt may still be writing to the old one.
        attempt = Path(tempfile.mkdtemp(prefix="attempt-", dir=self.workspace))
        staged = attempt / "new"
        staged.mkdir()
        with progress.step(f"Fetching {self.name}", lambda: f", {_megabytes(self.workspace)} MB on disk"):
            fetch(staged)
            manifest = {
                path.relative_to(staged).as_posix(): (path.stat().st_size, _checksum(path)) for path in _files(staged)
            }
        (staged / MANIFEST).write_text(json.dumps(manifest), encoding="utf-8")
        if self.folder.exists():
            self.folder.rename(attempt / "damaged")
        staged.rename(self.folder)
        shutil.rmtree(self.workspace, ignore_errors=True)
        progress.report(f"Fetched {self.name}")


def _files(folder: Path) -> Iterator[Path]:
    for parent, _, names in os.walk(folder):
        yield from (path for name in names if not (path := Path(parent, name)).is_symlink())


def _megabytes(folder: Path) -> int:
    sizes = {}
    for path in _files(folder):
        with suppress(OSError):  # The download renames files while they are counted.
            status = path.stat()
            sizes[status.st_ino] = status.st_size
    return sum(sizes.values()) // 1_000_000


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum
