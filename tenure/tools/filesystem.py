"""The filesystem driver: an MCP server over stdio that keeps each call inside its caller's workspace.

One process serves every agent, so the workspace comes in each request's `_meta`, which only Tenure writes.
The server exits when its stdin closes, and so does not outlive a parent that is killed.
"""

import errno
import os
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError

from tenure.tools.driver import WORKSPACE_KEY

# One cap for both directions, so that whatever was written can be read back.
MAX_FILE_BYTES = 1_000_000

_REASONS = {
    errno.ENOENT: "does not exist. List its folder to see what is there",
    errno.ENOTDIR: "treats a file as a folder. Check each part of the path",
    errno.ELOOP: "leads into a loop of symbolic links. Use another path",
}


def read(path: str, ctx: Context[Any, Any]) -> str:
    """Read a UTF-8 text file of at most 1,000,000 bytes. The path is relative to your workspace."""
    with _located(path, ctx) as (_, target):
        _require_file(path, target)
        with target.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise ToolError(f"{path!r} is too large to read: the cap is {MAX_FILE_BYTES:,} bytes.")
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        raise ToolError(f"{path!r} is not UTF-8 text (at byte {error.start}). Convert it first.") from None


def write(path: str, content: str, ctx: Context[Any, Any]) -> dict[str, Any]:
    """Create or replace a text file, and any folders above it. The path is relative to your workspace."""
    data = content.encode()
    with _located(path, ctx) as (relative, target):
        if len(data) > MAX_FILE_BYTES:
            raise ToolError(
                f"The content for {path!r} is too large: it has {len(data):,} bytes and the cap is "
                f"{MAX_FILE_BYTES:,}. Split it into several files."
            )
        if path.endswith(("/", os.sep)):
            raise ToolError(f"{path!r} names a folder. Add a file name.")
        try:
            mode = _require_file(path, target)
        except FileNotFoundError:
            mode = None
            target.parent.mkdir(parents=True, exist_ok=True)
        _replace(target, data, mode)
    return {"path": relative, "bytes": len(data)}


def list_folder(ctx: Context[Any, Any], path: str = ".") -> dict[str, Any]:
    """List a folder's entries by name, with their types and sizes. The path is relative to your workspace."""
    entries = []
    with _located(path, ctx) as (relative, target):
        for child in sorted(target.iterdir()):
            try:
                entries.append(_describe(child))
            except FileNotFoundError:
                continue  # The draft of a concurrent write was renamed meanwhile.
    return {"path": relative, "entries": entries}


@contextmanager
def _located(path: str, ctx: Context[Any, Any]) -> Iterator[tuple[str, Path]]:
    """Yield the tidied and the real path, and word the system's errors without the server's own paths."""
    try:
        root = _workspace(ctx)
        relative = _relative(path)
        target = Path(os.path.realpath(root / relative))
        # At a loop of links, realpath gives up and leaves later links unresolved: a second pass shows that.
        if not target.is_relative_to(root) or Path(os.path.realpath(target)) != target:
            raise ToolError(f"{path!r} is refused: a symbolic link leads outside the workspace.")
        yield relative.as_posix(), target
    except OSError as error:
        reason = _REASONS.get(error.errno or 0, f"cannot be used: {error.strerror}")
        raise ToolError(f"{path!r} {reason}.") from None


def _workspace(ctx: Context[Any, Any]) -> Path:
    folder = (ctx.request_context.meta or {}).get(WORKSPACE_KEY)
    if not isinstance(folder, str) or not Path(folder).is_absolute():
        raise ToolError(f"The request names no workspace. Send an absolute path in _meta[{WORKSPACE_KEY!r}].")
    if not Path(folder).is_dir():
        raise ToolError("The workspace folder does not exist. An operator has to create it.")
    return Path(os.path.realpath(folder))


def _relative(path: str) -> Path:
    if not path or "\0" in path:
        raise ToolError("The path is empty or holds a NUL character. Give one such as 'notes/plan.md'.")
    relative = Path(os.path.normpath(path))
    if relative.anchor:
        raise ToolError("An absolute path is refused. Give a path relative to the workspace.")
    if ".." in relative.parts:
        raise ToolError(f"{path!r} is refused: it leads outside the workspace.")
    return relative


def _require_file(path: str, target: Path) -> int:
    """Return a regular file's permissions. Anything else is refused: opening a pipe would block for good."""
    mode = target.stat().st_mode
    if stat.S_ISDIR(mode):
        raise ToolError(f"{path!r} is a folder. Name a file in it.")
    if not stat.S_ISREG(mode):
        raise ToolError(f"{path!r} is not a regular file.")
    return mode & 0o777


def _replace(target: Path, data: bytes, mode: int | None) -> None:
    draft = target.with_name(f".tenure-{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            if mode is not None:
                draft.chmod(mode)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _describe(child: Path) -> dict[str, Any]:
    # Links are not followed: even the size of what they point to may be another's business.
    status = child.lstat()
    kinds = {stat.S_IFREG: "file", stat.S_IFDIR: "folder", stat.S_IFLNK: "link"}
    kind = kinds.get(stat.S_IFMT(status.st_mode), "other")
    name = os.fsencode(child.name).decode(errors="backslashreplace")
    return {"name": name, "type": kind, "bytes": status.st_size if kind == "file" else None}


def main() -> None:
    server = MCPServer("tenure-filesystem", log_level="WARNING")
    server.add_tool(read, structured_output=False)
    server.add_tool(write)
    server.add_tool(list_folder, name="list")
    server.run("stdio")


if __name__ == "__main__":
    main()
