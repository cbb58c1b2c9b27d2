"""The repository that a folder is in, and the default name of its collection."""

import configparser
import hashlib
import os
import re
import socket
from contextlib import suppress
from pathlib import Path

from tenure.sdk.json_values import as_text


def default_names(folder: Path) -> tuple[list[str], str | None]:
    """The names to offer, preferred first, and the origin that tells this folder from its namesakes.

    In git the name is the same on every checkout, so there is no origin. Git's files are read directly: the
    name must not change where git is not installed, or distrusts the checkout's owner.
    """
    if (top := repository_top(folder)) and (git := _common_folder(top)):
        repository = _remote_name(git) or top.name or "root"
        return [as_text("/".join((repository, *folder.relative_to(top).parts)))], None
    origin = hashlib.sha256(os.fsencode(f"{socket.gethostname()}\0{folder}")).hexdigest()
    parts = folder.parts[1:] or ("root",)
    names = ["/".join(parts[-length:]) for length in range(1, len(parts) + 1)]
    # Another machine may have taken even the whole path.
    return [as_text(name) for name in (*names, f"{parts[-1]}-{origin[:8]}")], origin


def repository_top(folder: Path) -> Path | None:
    """The top of the checkout that holds `folder`."""
    return next((top for top in (folder, *folder.parents) if _common_folder(top)), None)


def commit_log(folder: Path) -> Path | None:
    """The file that git appends to whenever the checkout moves to another commit."""
    top = repository_top(folder)
    return _own_folder(top) / "logs" / "HEAD" if top else None


def _own_folder(top: Path) -> Path:
    git = top / ".git"
    with suppress(OSError):
        if git.is_file():  # a worktree or a submodule
            return top / _text(git).removeprefix("gitdir:").strip()
    return git


def _common_folder(top: Path) -> Path | None:
    git = _own_folder(top)
    with suppress(OSError):
        if (git / "commondir").is_file():
            git /= _text(git / "commondir").strip()
        if (git / "HEAD").is_file():
            return git
    return None


def _remote_name(git: Path) -> str:
    config = configparser.ConfigParser(
        strict=False, allow_no_value=True, interpolation=None, inline_comment_prefixes=("#", ";")
    )
    with suppress(OSError, configparser.Error):
        # To configparser, git's indentation could mean a continued value.
        config.read_file(line.strip() for line in _text(git / "config").splitlines())
    url = config.get('remote "origin"', "url", fallback=None) or ""
    path = url.strip('"').rstrip("/\\").removesuffix(".git").rstrip("/\\")
    return re.split(r"[/\\:]", path)[-1].strip(".")


def _text(file: Path) -> str:
    return file.read_text(encoding="utf-8", errors="surrogateescape")
