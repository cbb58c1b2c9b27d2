"""Lists and reads the files below the path given to `ingest`."""

import hashlib
import os
import stat
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from tenure.errors import InvalidInput
from tenure.sdk.json_values import as_text
from tenure.sdk.results import Problem

if TYPE_CHECKING:
    from tenure.sdk.ignoring import Rules

MAX_FILE_BYTES = 100_000_000
MAX_KEY = 1000
# Such a file is no source, but says how to read a table, whose digest then covers it.
MAPPINGS = (".mapping.yaml", ".mapping.yml")
_SLACK_PEOPLE = ("users.json", "org_users.json")
_OTHER_ARCHIVE = "It is an archive, but not a Slack export. Unpack it to ingest its files."


@dataclass(frozen=True)
class File:
    """A regular file. One that the server has no use for is never opened, and has no digest."""

    key: str
    path: Path
    size: int = 0
    sha256: str = ""


@dataclass
class Listing:
    """What a walk found. `folder` is the one that keys are relative to. `ignored` holds files and whole folders."""

    folder: Path
    files: list[File] = field(default_factory=list)
    failed: list[Problem] = field(default_factory=list)
    skipped: list[Problem] = field(default_factory=list)
    ignored: dict[str, str] = field(default_factory=dict)

    def surely_gone(self, keys: Sequence[str]) -> list[str]:
        """Those of `keys` that are not at or below something which the walk could not, or did not, read."""
        unseen = {problem.key for problem in self.failed + self.skipped}
        ignored = set(self.still_ignored(keys))
        return [key for key in keys if key not in ignored and unseen.isdisjoint(_upwards(key))]

    def still_ignored(self, keys: Sequence[str]) -> list[str]:
        """Those of `keys` whose files are there, and ignored."""
        return [key for key in keys if not self.ignored.keys().isdisjoint(_upwards(key)) and self._may_hold(key)]

    def _may_hold(self, key: str) -> bool:
        try:
            (self.folder / key).lstat()
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return False
        except OSError:
            pass
        return True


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


def scan(path: Path, is_folder: bool, suffixes: Sequence[str], ignore: Sequence[str] = ()) -> Listing:
    """List what `locate` found, and hash the files with these suffixes."""
    listing = walk(path, is_folder, ignore)
    found, listing.files = listing.files, []
    supported = tuple(suffix.lower() for suffix in suffixes)
    for file in found:
        if _is_other_archive(file):
            listing.skipped.append(Problem(file.key, _OTHER_ARCHIVE))
        elif file.key.lower().endswith(supported):
            hashed = _hashed(listing, file)
            if isinstance(hashed, File):
                listing.files.append(hashed)
            else:
                listing.failed.append(hashed)
        elif file.key.lower().endswith(MAPPINGS) and isinstance(mapping := _hashed(listing, file), File):
            listing.files.append(mapping)
        else:
            listing.files.append(file)
    return listing


def walk(path: Path, is_folder: bool, ignore: Sequence[str] = ()) -> Listing:
    """List without opening. A single file is never ignored, and comes with the mappings beside it."""
    listing = Listing(path if is_folder else path.parent)
    if is_folder:
        from tenure.sdk.ignoring import rules_above

        pending = [(path, rules_above(path, ignore))]
        while pending:
            pending += _visit(listing, *pending.pop())
    else:
        listing.files += (File(_key(listing, one), one) for one in {path, *_mappings(listing)})
    listing.files.sort(key=lambda file: file.key)
    return listing


def read(file: File) -> bytes:
    """The bytes of a file, which may have changed since the walk."""
    try:
        if not stat.S_ISREG(file.path.stat().st_mode):
            raise InvalidInput("It is not a regular file.")
        with file.path.open("rb") as stream:
            data = stream.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InvalidInput(f"Cannot read it: {_cause(error)}") from error
    if len(data) > MAX_FILE_BYTES:
        raise InvalidInput(too_large())
    return data


def too_large() -> str:
    return f"It is over the limit of {MAX_FILE_BYTES // 1_000_000} MB. Split it."


def _cause(error: Exception) -> str:
    return f"{getattr(error, 'strerror', None) or error}."


def _visit(listing: Listing, folder: Path, rules: "Rules") -> Iterator[tuple[Path, "Rules"]]:
    """Lists one folder, and yields its subfolders."""
    try:
        with os.scandir(folder) as entries:
            found = sorted((one.name, one.is_dir(follow_symlinks=False), one.is_symlink()) for one in entries)
    except OSError as error:
        listing.failed.append(Problem(_key(listing, folder), f"Cannot list it: {_cause(error)}"))
        return
    prefix = "" if folder == listing.folder else f"{_key(listing, folder)}/"
    rules = rules.within(folder, prefix)
    for name, is_folder, is_link in found:
        child, key = folder / name, prefix + as_text(name)
        # Read without its mapping, a table would lose its facts, so patterns such as "*.yaml" do not reach one.
        is_mapping = not is_folder and name.lower().endswith(MAPPINGS) and not name.startswith(".")
        if not is_mapping and (by := rules.ignores(key + "/" * is_folder)):
            listing.ignored[key] = f"It is ignored {by}."
        # A Windows junction is no symlink to Python, but leads elsewhere just the same.
        elif (is_link or (is_folder and _real(child) != child)) and (reason := _why_not_followed(listing, child)):
            listing.skipped.append(Problem(key, reason))
        elif is_folder:
            yield child, rules
        else:
            listing.files.append(File(key, child))


def _mappings(listing: Listing) -> list[Path]:
    with suppress(OSError):
        named = (path for path in listing.folder.iterdir() if path.name.lower().endswith(MAPPINGS))
        return [path for path in named if not _why_not_followed(listing, path)]
    return []


def _is_other_archive(file: File) -> bool:
    """Told from its list of members, so that a backup is neither uploaded on every run nor refused for its size."""
    # The server judges one that is damaged.
    with suppress(OSError, ValueError, NotImplementedError, zipfile.BadZipFile):
        if file.key.lower().endswith(".zip") and file.path.is_file():
            with zipfile.ZipFile(file.path) as archive:
                return not any(name.rpartition("/")[2] in _SLACK_PEOPLE for name in archive.namelist())
    return False


def _hashed(listing: Listing, file: File) -> File | Problem:
    try:
        status = file.path.stat()
        if file.key != file.path.relative_to(listing.folder).as_posix():
            reason = "Its name is not valid UTF-8. Rename it."
        elif len(file.key) > MAX_KEY:
            reason = f"Its path is over {MAX_KEY} characters. Shorten it."
        elif not stat.S_ISREG(status.st_mode):
            reason = "It is not a regular file."
        elif status.st_size > MAX_FILE_BYTES:
            reason = too_large()
        else:
            with file.path.open("rb") as stream:
                return File(file.key, file.path, status.st_size, hashlib.file_digest(stream, "sha256").hexdigest())
    except OSError as error:
        reason = f"Cannot read it: {_cause(error)}"
    return Problem(file.key, reason)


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


def _upwards(key: str) -> Iterator[str]:
    """The key, then those of the folders that hold it."""
    yield from (key.rsplit("/", depth)[0] for depth in range(key.count("/") + 1))
    yield "."
