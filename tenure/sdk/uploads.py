"""Sends the files that a plan asks for, in batches."""

import base64
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from tenure.errors import InvalidInput, OntologyViolation, TenureError
from tenure.sdk import folder, queries
from tenure.sdk.batches import batches, timeout_for
from tenure.sdk.exchange import fetch_one
from tenure.sdk.operation import Steps, Together, work
from tenure.sdk.queries import Counts
from tenure.sdk.results import Problem

# While the server writes one batch, its models work on the next.
IN_FLIGHT = 2
# About how many bytes of prose cost as much as one byte of these: they are compressed, or each row is a passage.
_DENSITY = {".xlsx": 16, ".xlsm": 16, ".zip": 8, ".docx": 4, ".csv": 4, ".tsv": 4, ".jsonl": 2, ".json": 2}
_ABOUT_THE_FILES = (TenureError, InvalidInput, OntologyViolation)


@dataclass(frozen=True)
class Upload:
    """`history` holds the fields of a `FileInput` that say where the file came from."""

    file: folder.File
    companions: tuple[folder.File, ...] = ()
    history: dict[str, str] = field(default_factory=dict)

    @property
    def weight(self) -> int:
        return self.file.size * _DENSITY.get(self.file.path.suffix.lower(), 1)


def upload(uploads: Sequence[Upload], target: dict[str, Any], done: Callable[[Counts, int], None]) -> Steps[None]:
    """`done` is given the outcome of each batch, and the number of files in it."""
    waiting = batches(_sized(uploads))

    def lane() -> Steps[None]:
        for batch in waiting:
            yield from _send(batch, target, done)

    yield Together([lane() for _ in range(IN_FLIGHT)])


def _sized(uploads: Sequence[Upload]) -> Iterator[tuple[Upload, int]]:
    # A run of files that share their companions pays for them once.
    shared: tuple[folder.File, ...] = ()
    for one in uploads:
        yield one, one.weight + sum(other.size for other in one.companions if other not in shared)
        shared = one.companions


def _send(batch: list[Upload], target: dict[str, Any], done: Callable[[Counts, int], None]) -> Steps[None]:
    files, companions, unreadable = yield from work(partial(_read, batch))
    if unreadable:
        done(Counts(failed=unreadable), len(unreadable))
    if not files:
        return
    sent = {file["key"] for file in files}
    batch = [one for one in batch if one.file.key in sent]
    timeout = timeout_for(sum(one.weight for one in batch))
    try:
        counts = yield from fetch_one(queries.INGEST_FILES, timeout, files=files, companions=companions, **target)
    except TenureError as error:
        if type(error) not in _ABOUT_THE_FILES:
            raise
        if len(batch) > 1:
            # Otherwise one file that a proxy or the server cannot take would stop every run at the same place.
            yield from _send(batch[: len(batch) // 2], target, done)
            yield from _send(batch[len(batch) // 2 :], target, done)
            return
        counts = Counts(failed=[Problem(batch[0].file.key, str(error))])
    done(counts, len(batch))


def _read(batch: list[Upload]) -> tuple[list[dict[str, Any]], list[dict[str, str]], list[Problem]]:
    files, companions, failed = [], dict[str, str](), []
    for one in batch:
        try:
            if one.file.size + sum(other.size for other in one.companions) > folder.MAX_FILE_BYTES:
                raise InvalidInput(f"With {', '.join(other.key for other in one.companions)}: {folder.too_large()}")
            companions |= {other.key: _companion(other) for other in one.companions if other.key not in companions}
            needs = [other.key for other in one.companions]
            files.append({"key": one.file.key, "content": _content(one.file), "companions": needs, **one.history})
        except InvalidInput as error:
            failed.append(Problem(one.file.key, str(error)))
    return files, [{"key": key, "content": content} for key, content in companions.items()], failed


def _companion(file: folder.File) -> str:
    try:
        return _content(file)
    except InvalidInput as error:
        raise InvalidInput(f"It needs {file.key}. {error}") from error


def _content(file: folder.File) -> str:
    return base64.b64encode(folder.read(file)).decode()
