"""Child processes that write to a log and that only Tenure stops."""

import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from tenure.errors import SetupError
from tenure.runtime.progress import Progress

Command = Sequence[str | Path]


def spawn(command: Command, *, cwd: Path, env: Mapping[str, str], log: Path) -> subprocess.Popen[bytes]:
    """Start a child outside the terminal's process group, so that Ctrl-C reaches Tenure alone."""
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
    with log.open("wb") as output:
        try:
            return subprocess.Popen(
                command,
                cwd=cwd,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=sys.platform != "win32",
                creationflags=flags,
            )
        except OSError as error:
            raise SetupError(
                f"Could not run {command[0]}: {error}. Check that programs may be run from that folder."
            ) from error


def run(command: Command, *, cwd: Path, env: Mapping[str, str], log: Path, progress: Progress) -> bool:
    """Run a child to its end, and say whether it succeeded. An abort kills it."""
    child = spawn(command, cwd=cwd, env=env, log=log)
    try:
        while child.poll() is None:
            progress.pause()
    finally:
        if child.poll() is None:
            # On Windows a launcher script stays the parent of the program that it starts.
            with suppress(psutil.NoSuchProcess):
                for descendant in psutil.Process(child.pid).children(recursive=True):
                    descendant.kill()
            child.kill()
            child.wait()
    return child.returncode == 0


def answer(command: Command, env: Mapping[str, str]) -> str:
    """All that a quick command prints, or nothing if it cannot run or fails."""
    try:
        done = subprocess.run(command, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=60, check=True)
    except (OSError, subprocess.SubprocessError):
        return ""
    return (done.stdout + done.stderr).decode(errors="replace")


def log_lines(log: Path) -> list[str]:
    return [line for line in log.read_text(encoding="utf-8", errors="replace").splitlines() if line.strip()]
