"""Runs `git log` so that no one's configuration changes what it prints, or makes it run another program."""

import os
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

from tenure.errors import InvalidInput
from tenure.sdk.json_values import as_text

_FIELDS = ("%H", "%P", "%D", "%aN", "%at", "%B")
_COMMAND = (
    *("git", "--no-pager", "--literal-pathspecs"),
    *("-c", "core.fsmonitor=", "-c", "log.follow=false", "-c", "log.showRoot=true", "-c", "diff.relative=false"),
    *("log", "--no-show-signature", "--no-ext-diff", "--no-textconv", "--no-color", "--no-notes", "-O/dev/null"),
    *("--encoding=UTF-8", "--decorate=full", "--ignore-submodules=none", "--reverse", "--date-order"),
    *("-z", "--name-status", f"--format=tformat:{'%x00'.join(_FIELDS)}"),
)
# A partial clone would otherwise fetch what it lacks, through whichever program its configuration names.
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none", "GIT_TERMINAL_PROMPT": "0"}
_SHORTEST_HASH = 40


class Change(NamedTuple):
    """`status` is git's letter. Paths start at the top of the repository, and only a rename has a `former`."""

    status: str
    path: str
    former: str = ""


@dataclass(frozen=True)
class Commit:
    hash: str
    author: str
    at: datetime | None
    message: str
    #: A shallow clone's history is cut off here, so this commit seems to add every file.
    is_boundary: bool
    changes: list[Change] = field(default_factory=list)


def log(top: Path, options: Sequence[str], paths: Sequence[str]) -> Iterator[Commit]:
    """The commits of HEAD that touch `paths`, or all if there is none, each after its parents."""
    # Inside a hook, GIT_DIR and its like name another repository. The configuration says whose checkouts are safe.
    env = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name.startswith(("GIT_CONFIG", "GIT_EXEC_PATH"))
    }
    command = [*_COMMAND, *options, "--ignore-missing", "HEAD", "--", *paths]
    with tempfile.TemporaryFile() as errors:
        try:
            git = subprocess.Popen(
                command, cwd=top, env=env | _OFFLINE, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=errors
            )
        except OSError as error:
            raise InvalidInput(f"Cannot run git: {error.strerror}. Install it to read a history.") from error
        with git:
            assert git.stdout
            last = None
            for commit in _commits(_tokens(git.stdout)):
                if last:
                    yield last
                last = commit
        if git.returncode:
            errors.seek(0)
            cause = " ".join(errors.read().decode(errors="replace").split())[-500:]
            raise InvalidInput(f"git cannot read the history of {as_text(top)}: {cause}")
        # Only now is it known that its list of changes was not cut short.
        if last:
            yield last


def _tokens(stream: IO[bytes]) -> Iterator[bytes]:
    rest = b""
    for chunk in iter(partial(stream.read, 1 << 16), b""):
        *whole, rest = (rest + chunk).split(b"\0")
        yield from whole


def _commits(tokens: Iterator[bytes]) -> Iterator[Commit]:
    """Each commit is yielded before its changes are filled in.

    A token's meaning follows from its position alone, so no message or file name can pass for a commit.
    """
    changes: list[Change] = []
    for token in tokens:
        word = token.strip().decode(errors="replace")
        if len(word) >= _SHORTEST_HASH:
            parents, refs, author, seconds, message = (next(tokens, b"").decode(errors="replace") for _ in _FIELDS[1:])
            is_boundary = not parents and "grafted" in refs.split(", ")
            changes = []
            yield Commit(word, author, _moment(seconds), message.strip(), is_boundary, changes)
        elif word:
            former = os.fsdecode(next(tokens, b"")) if word[0] in "RC" else ""
            changes.append(Change(word[0], os.fsdecode(next(tokens, b"")), former))


def _moment(seconds: str) -> datetime | None:
    try:
        return datetime.fromtimestamp(int(seconds), UTC) if int(seconds) > 0 else None
    except (ValueError, OverflowError, OSError):
        return None
