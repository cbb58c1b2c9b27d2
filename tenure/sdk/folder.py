"""Lists and reads the files below the path given to `ingest`."""

import base64
import hashlib
import os
import stat
from dataclasses import dataclass, field
from pathlib import Path

from tenure.errors import InvalidInput
from tenure.sdk.json_values import as_text
from tenure.sdk.results import Problem

MAX_FILE_BYTES = 20_000_000


@dataclass(frozen=True)
class File:
    """A regular file. One of a type that the server cannot read is never opened, and has no digest."""

    key: str
    path: Path
    size: int = 0
    sha256: str = ""


@dataclass
class Listing:
    """What a walk found. `folder` is the one that keys are relative to."""

    folder: Path
    suffixes: tuple[str, ...]
    files: list[File] = field(default_factory=list)
    failed: list[Problem] = field(default_factory=list)
    skipped: list[Problem] = field(default_factory=list)

    def supports(self, name: str) -> bool:
        return name.lower().endswith(self.suffixes)

    def surely_gone(self, keys: list[str]) -> list[str]:
        """Those of `keys` that are not at or below something which the walk could not, or did not, read."""
        unseen = {problem.key for problem in self.failed + self.skipped}
        return [
            key for key in keys if unseen.isdisjoint(key.rsplit("/", depth)[0] for depth in range(key.count("/") + 1))
        ]


def locate(path: str | os.PathLike[str]) -> tuple[Path, bool]:
    """The absolute form of `path`, and whether it is a folder."""
    if not isinstance(path, str | os.PathLike) or not os.fspath(path):
        raise InvalidInput(f"path must name a folder or a file, not {path!r}.")
    try:
        given = Path(path).expanduser()
        if stat.S_ISDIR(given.stat().st_mode):
            os.scandir(given).close()
            return given.resolve(), True
        return given.parent.resolve() / given.name, False
    except (OSError, ValueError, RuntimeError) as error:
        raise InvalidInput(f"Cannot read {as_text(path)}: {_cause(error)} Check the path.") from error


def scan(path: Path, is_folder: bool, suffixes: list[str]) -> Listing:
    """List and hash what `locate` found."""
    listing = Listing(path if is_folder else path.parent, tuple(suffix.lower() for suffix in suffixes))
    if not is_folder:
        _add_file(listing, path)
        return listing
    pending = [path]
    while pending:
        folder = pending.pop()
        try:
            with os.scandir(folder) as entries:
                visible = [entry for entry in entries if not entry.name.startswith(".")]
            subfolders = {entry.name for entry in visible if entry.is_dir(follow_symlinks=False)}
            links = {entry.name for entry in visible if entry.is_symlink()}
        except OSError as error:
            listing.failed.append(Problem(_key(listing, folder), f"Cannot list it: {_cause(error)}"))
            continue
        for entry in visible:
            child = folder / entry.name
            # A Windows junction is no symlink to Python, but leads elsewhere just the same.
            linked = entry.name in links or (entry.name in subfolders and _real(child) != child)
            if linked and (reason := _why_not_followed(listing, child)):
                listing.skipped.append(Problem(_key(listing, child), reason))
            elif entry.name in subfolders:
                pending.append(child)
            else:
                _add_file(listing, child)
    listing.files.sort(key=lambda file: file.key)
    return listing


def read(files: list[File]) -> tuple[list[dict[str, str]], list[Problem]]:
    """The `FileInput` of each file, and a problem for each that has become unreadable since the walk."""
    inputs, failed = [], []
    for file in files:
        try:
            inputs.append({"key": file.key, "content": base64.b64encode(file.path.read_bytes()).decode()})
        except OSError as error:
            failed.append(Problem(file.key, f"Cannot read it: {_cause(error)}"))
    return inputs, failed


def _add_file(listing: Listing, path: Path) -> None:
    key = _key(listing, path)
    if not listing.supports(path.name):
        listing.files.append(File(key, path))
        return
    try:
        status = path.stat()
        if key != path.relative_to(listing.folder).as_posix():
            reason = "Its name is not valid UTF-8. Rename it."
        elif not stat.S_ISREG(status.st_mode):
            reason = "It is not a regular file."
        elif status.st_size > MAX_FILE_BYTES:
            reason = f"It is over the limit of {MAX_FILE_BYTES // 1_000_000} MB. Split it."
        else:
            with path.open("rb") as stream:
                digest = hashlib.file_digest(stream, "sha256").hexdigest()
            listing.files.append(File(key, path, status.st_size, digest))
            return
    except OSError as error:
        reason = f"Cannot read it: {_cause(error)}"
    listing.failed.append(Problem(key, reason))


def _why_not_followed(listing: Listing, link: Path) -> str | None:
    target = _real(link)
    if not target.is_relative_to(listing.folder):
        return "It is a link that leaves the folder."
    if any(part.startswith(".") for part in target.relative_to(listing.folder).parts):
        return "It is a link to something hidden."
    if os.path.isdir(target):  # noqa: PTH112 - Path.is_dir raises where permission is lacking
        return "It is a link to a folder, whose files are read at their own path."
    return None


def _real(path: Path) -> Path:
    # Path.resolve raises on a loop of links.
    return Path(os.path.realpath(path))


def _key(listing: Listing, path: Path) -> str:
    return as_text(path.relative_to(listing.folder).as_posix())


def _cause(error: Exception) -> str:
    return f"{getattr(error, 'strerror', None) or error}."
