"""Java's archive of loaded classes, which shortens every start after the first clean stop.

Java's own `AutoCreateSharedArchive` rewrites the shared file in place. Here each Java writes a draft of its
own as it exits, and only a finished draft is renamed into place, so other homes and kills do no harm.
"""

import hashlib
import os
import secrets
import time
from contextlib import suppress
from pathlib import Path

from tenure.runtime.downloads import MANIFEST
from tenure.runtime.java import Java

_ABANDONED_SECONDS = 600


class ClassArchive:
    """The archive for one launch. It is only a speed-up, so no failure here stops anything."""

    def __init__(self, archive: Path) -> None:
        self._archive = archive
        self._draft = archive.with_name(f"{secrets.token_hex(8)}.draft")
        self.is_recording = False

    @classmethod
    def of(cls, java: Java, jars: Path) -> "ClassArchive":
        # Java ignores an archive made by another build, or from jars with other paths or dates.
        identity = (java, jars, (jars / MANIFEST).stat().st_mtime_ns)
        key = hashlib.sha256(ascii(identity).encode()).hexdigest()[:16]
        return cls(jars.parent / "classes" / f"{key}.jsa")

    def prepare(self) -> list[str]:
        """The Java options that use the archive, or that record it if there is none."""
        folder = self._archive.parent
        with suppress(OSError):
            folder.mkdir(exist_ok=True)
            # A draft exists only for the seconds in which Java exits: an old one has lost its supervisor.
            for draft in folder.glob("*.draft"):
                if time.time() - draft.stat().st_mtime > _ABANDONED_SECONDS:
                    draft.unlink()
        quiet = "-Xlog:cds*=off"
        if self._archive.exists():
            return [f"-XX:SharedArchiveFile={self._archive}", "-XX:+VerifySharedSpaces", quiet]
        self.is_recording = os.access(folder, os.W_OK)
        return [f"-XX:ArchiveClassesAtExit={self._draft}", quiet] if self.is_recording else []

    def finish(self, *, exited_cleanly: bool) -> None:
        with suppress(OSError):
            if exited_cleanly:
                self._draft.replace(self._archive)
        with suppress(OSError):
            self._draft.unlink()
