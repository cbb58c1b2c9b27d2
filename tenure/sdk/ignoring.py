"""Which files of a folder are left alone, by patterns that follow git's rules."""

import re
import reprlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pathspec import GitIgnoreSpec

from tenure.errors import InvalidInput
from tenure.sdk.collection import repository_top

DEFAULTS = """
.* node_modules/ bower_components/ __pycache__/ venv/ site-packages/ *.egg-info/ __MACOSX/ $RECYCLE.BIN/
*.lock package-lock.json npm-shrinkwrap.json packages.lock.json pnpm-lock.yaml ~$* *~ Thumbs.db desktop.ini
"""
_DEFAULTS = GitIgnoreSpec.from_lines(DEFAULTS.split())
BY_DEFAULT = "by default"


@dataclass(frozen=True)
class _Patterns:
    """They see a key without `below`, their own folder's key, or behind `above`, the way down from their folder."""

    spec: GitIgnoreSpec
    by: str
    below: str = ""
    above: str = ""

    def verdict(self, key: str) -> bool | None:
        return self.spec.check_file(self.above + key.removeprefix(self.below)).include


@dataclass(frozen=True)
class Rules:
    """The patterns in force in one folder. In each tuple, the first that has a verdict decides."""

    given: tuple[_Patterns, ...] = ()
    tenure: tuple[_Patterns, ...] = ()
    git: tuple[_Patterns, ...] = ()

    def within(self, folder: Path, prefix: str) -> "Rules":
        """These rules and the folder's own. `prefix` begins the key of everything in it."""
        return replace(
            self,
            tenure=(*_read(folder / ".tenureignore", below=prefix), *self.tenure),
            git=(*_read(folder / ".gitignore", below=prefix), *self.git),
        )

    def ignores(self, key: str) -> str | None:
        """By what a key is ignored, if it is. A folder's key ends in a slash."""
        if key.rstrip("/").rpartition("/")[2] == ".git":
            return BY_DEFAULT
        if own := _deciding((*self.given, *self.tenure), key):
            return own.by if own.verdict(key) else None
        # That git is told to keep a lock file does not make it worth remembering.
        if _DEFAULTS.match_file(key.rstrip("/").rpartition("/")[2] + "/" * key.endswith("/")):
            return BY_DEFAULT
        git = _deciding(self.git, key)
        return git.by if git and git.verdict(key) else None


def rules_above(folder: Path, patterns: Sequence[str]) -> Rules:
    """The caller's patterns, and those of the folders above `folder` in its repository."""
    for pattern in patterns:
        if not isinstance(pattern, str) or not _is_valid(pattern):
            raise InvalidInput(f"{reprlib.repr(pattern)} is not an ignore pattern. Write it as in a .gitignore.")
    top = repository_top(folder)
    parents = [parent for parent in folder.parents if top and parent.is_relative_to(top)]

    def inherited(name: str) -> tuple[_Patterns, ...]:
        found = (_read(parent / name, above=f"{folder.relative_to(parent).as_posix()}/") for parent in parents)
        # Whoever names an ignored folder wants what is in it.
        return tuple(one for read in found for one in read if not one.verdict("\0"))

    given = (_Patterns(GitIgnoreSpec.from_lines(patterns), "by the ignore option"),) if patterns else ()
    return Rules(given, inherited(".tenureignore"), inherited(".gitignore"))


def _deciding(layers: Iterable[_Patterns], key: str) -> _Patterns | None:
    return next((layer for layer in layers if layer.verdict(key) is not None), None)


def _read(file: Path, below: str = "", above: str = "") -> tuple[_Patterns, ...]:
    # Like git, this passes over a file that it cannot read and a line that is no pattern.
    with suppress(OSError):
        if file.is_file():
            data = file.read_bytes()
            encoding = "utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig"
            spec = GitIgnoreSpec.from_lines(filter(_is_valid, data.decode(encoding, "replace").splitlines()))
            return (_Patterns(spec, f"by {'../' * above.count('/')}{below}{file.name}", below, above),)
    return ()


def _is_valid(pattern: str) -> bool:
    try:
        GitIgnoreSpec.from_lines([pattern])
    except (ValueError, re.error):
        return False
    return True
