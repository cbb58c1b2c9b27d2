"""A Java that Neo4j supports: the machine's own, or else one from conda-forge."""

import os
import re
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from tenure.errors import SetupError
from tenure.runtime import children, conda_forge
from tenure.runtime.downloads import Download
from tenure.runtime.progress import Progress

SUPPORTED_RELEASES = ("21", "25")
FETCHED_RELEASE = "25"
VECTOR_MODULE = "--add-modules=jdk.incubator.vector"
#: For a Java that lives for minutes, in which the optimising compiler would take a core and never pay it back.
SHORT_LIVED = "-XX:TieredStopAtLevel=1 -XX:CompileThresholdScaling=1 -XX:ReservedCodeCacheSize=128m"

_EXECUTABLE = "java.exe" if sys.platform == "win32" else "java"
_INSTALL_IT = f"install Java {' or '.join(SUPPORTED_RELEASES)} and set JAVA_HOME"


@dataclass(frozen=True)
class Java:
    home: Path
    version: str

    @property
    def executable(self) -> Path:
        return self.home / "bin" / _EXECUTABLE

    def environment(self) -> dict[str, str]:
        return _environment() | {"JAVA_HOME": str(self.home)}


def java_download(cache: Path) -> Download:
    return Download(f"Java {FETCHED_RELEASE}", cache / f"java-{FETCHED_RELEASE}")


def installed_java() -> Java | None:
    """The Java of JAVA_HOME, or else of PATH, if Neo4j supports it."""
    home = os.environ.get("JAVA_HOME")
    if home and (java := _ask(Path(home, "bin", _EXECUTABLE))):
        return java
    on_path = shutil.which("java")
    return _ask(Path(on_path)) if on_path else None


def ensure_java(cache: Path, progress: Progress) -> Java:
    if java := installed_java():
        return java
    spec = f"openjdk {FETCHED_RELEASE}.*"
    prefix = conda_forge.ensure_environment(java_download(cache), spec, progress, otherwise=_INSTALL_IT)
    home = prefix / ("Library/lib/jvm" if sys.platform == "win32" else "lib/jvm")
    if java := _ask(home / "bin" / _EXECUTABLE):
        return java
    raise SetupError(f"The Java in {prefix} does not run here. Delete it to fetch it again, or {_INSTALL_IT}.")


def _ask(executable: Path) -> Java | None:
    # Naming the module rules out a trimmed runtime that lacks it.
    said = children.answer([executable, VECTOR_MODULE, "-XshowSettings:properties", "-version"], _environment())
    settings = dict(re.findall(r"^ +(java\.[\w.]+) = (.*?)\r?$", said, re.MULTILINE))
    if settings.get("java.specification.version") not in SUPPORTED_RELEASES:
        return None
    return Java(Path(settings["java.home"]), settings["java.runtime.version"])


def _environment() -> dict[str, str]:
    # Options meant for other programs could attach an agent, open a port or redirect Neo4j's configuration.
    foreign = ("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS", "CLASSPATH", "NEO4J_")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(foreign)}
    if sys.platform == "linux" and sys.getfilesystemencoding() == "utf-8":
        # Java takes the encoding of file names from the locale, and in the C locale opens only ASCII paths.
        environment["LC_ALL"] = "C.UTF-8"
    return environment
