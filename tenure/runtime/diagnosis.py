"""The checks of `tenure doctor` on what runs outside Python. They fetch nothing and start no server."""

import os
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

from tenure.errors import SetupError
from tenure.runtime import model_files
from tenure.runtime.downloads import Download
from tenure.runtime.java import installed_java, java_download
from tenure.runtime.neo4j_jars import jars_download
from tenure.runtime.strays import find_stray

_GB = 1_000_000_000
# A first start holds each download twice for a while. Afterwards only the store grows.
_DISK_TO_FETCH = 2 * _GB
_DISK_TO_RUN = _GB // 2
# Neo4j's default heap and page cache, beside the models.
_MEMORY_WITH_NEO4J = 3 * _GB
_MEMORY_WITHOUT = _GB


@dataclass(frozen=True)
class Finding:
    name: str
    ok: bool
    detail: str
    fix: str | None = None


def check_runtime(
    folder: Path, cache: Path, embedder: str | None, embedder_files: Sequence[str], *, private_neo4j: bool
) -> list[Finding]:
    """Check the cache and the machine, and with `private_neo4j` also Java and the Neo4j in `folder`."""
    findings = [] if embedder is None else [_embedder(embedder, embedder_files, cache)]
    findings += [_spacy(cache), _writable("Cache", cache)]
    disks = {cache: _DISK_TO_RUN}
    if private_neo4j:
        jars = jars_download(cache)
        findings = [_java(cache), _fetched("Neo4j jars", jars), *findings]
        findings += [_writable("Neo4j folder", folder), _stray(folder)]
        disks = {folder: _DISK_TO_RUN, cache: _DISK_TO_RUN if jars.is_ready() else _DISK_TO_FETCH}
    return [*findings, _disk(disks), _memory(_MEMORY_WITH_NEO4J if private_neo4j else _MEMORY_WITHOUT)]


def _java(cache: Path) -> Finding:
    if java := installed_java():
        return Finding("Java", True, f"Java {java.version} in {java.home}")
    return _fetched("Java", java_download(cache))


def _embedder(model: str, files: Sequence[str], cache: Path) -> Finding:
    try:
        folder = model_files.named_folder(model, files)
    except SetupError as error:
        detail, _, fix = str(error).rpartition(". ")
        return Finding("Embedder", False, detail, fix)
    if folder:
        return Finding("Embedder", True, f"the folder {folder}")
    return _fetched("Embedder", model_files.hub_download(model, files, cache))


def _spacy(cache: Path) -> Finding:
    if model_files.spacy_model_is_installed():
        return Finding("spaCy model", True, f"{model_files.SPACY_MODEL} is installed in this environment")
    return _fetched("spaCy model", model_files.spacy_download(cache))


def _fetched(name: str, download: Download) -> Finding:
    if not os.access(download.folder, os.F_OK):
        begun = os.access(download.workspace, os.F_OK)
        unfinished = " (a download is under way or was interrupted)" if begun else ""
        return Finding(name, True, f"{download.name} will be fetched on first use{unfinished}")
    if damage := download.damage(read_contents=True):
        fix = f"Run `tenure stop` and delete {download.folder}. The next start fetches it again."
        return Finding(name, False, f"{download.name} is damaged: {damage}", fix)
    return Finding(name, True, f"{download.name} in {download.folder}")


def _writable(name: str, folder: Path) -> Finding:
    existing = _nearest_existing(folder)
    try:
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        fix = f"Make {existing} a folder that you can write to, or choose another place."
        return Finding(name, False, f"{folder} cannot be written to: {error.strerror}", fix)
    return Finding(name, True, f"{folder} is writable")


def _stray(folder: Path) -> Finding:
    try:
        pid = find_stray(folder)
    except OSError as error:
        return Finding("Stray Java", False, f"could not look: {error}", f"Make {folder} readable to you.")
    if pid is None:
        return Finding("Stray Java", True, "none")
    return Finding("Stray Java", False, f"process {pid} has outlived its server", "Run `tenure stop`.")


def _disk(needs: dict[Path, int]) -> Finding:
    free = {folder: shutil.disk_usage(_nearest_existing(folder)).free for folder in needs}
    tightest = min(needs, key=lambda folder: free[folder] - needs[folder])
    detail = f"{free[tightest] / _GB:.1f} GB free for {tightest}"
    if free[tightest] < needs[tightest]:
        return Finding("Disk", False, detail, f"Make room until {needs[tightest] / _GB:.1f} GB is free there.")
    return Finding("Disk", True, detail)


def _memory(needed: int) -> Finding:
    memory = psutil.virtual_memory()
    detail = f"{memory.total / _GB:.1f} GB, of which {memory.available / _GB:.1f} GB is available"
    if memory.total < needed:
        fix = f"Give the machine {needed // _GB} GB, or set TENURE_NEO4J_URI to a Neo4j that runs elsewhere."
        return Finding("Memory", False, detail, fix)
    return Finding("Memory", True, detail)


def _nearest_existing(path: Path) -> Path:
    path = path.absolute()
    return next(place for place in (path, *path.parents) if os.access(place, os.F_OK))
