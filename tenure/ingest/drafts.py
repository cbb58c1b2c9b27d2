"""What clients hand in, checked and brought to one shape."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import PurePosixPath

from pydantic import JsonValue

from tenure.errors import InvalidInput
from tenure.graph.ids import Ids
from tenure.ingest.document import Document, Section, trim
from tenure.ingest.formats import SUFFIXES, read_file, read_text
from tenure.ontology.times import Instant
from tenure.ontology.vocabulary import SourceKind

MAX_BYTES = 20_000_000
MAX_KEY = 1000
MAX_METADATA = 64_000


@dataclass(frozen=True, slots=True)
class Draft:
    """A source that may be new. It is only `read` if its digest shows that it is."""

    kind: SourceKind
    key: str
    digest: str
    read: Callable[[], Document]
    at: Instant | None = None
    url: str | None = None
    speaker: str | None = None
    from_file: bool = False
    #: The file's first commit. It is no part of the digest, so committing a file does not change it.
    committed_at: Instant | None = None
    committed_by: str | None = None
    #: The missing key whose content this new key has, or which git names as its former path.
    renamed_from: str | None = None
    #: The collection's keys whose files the client knows to be gone, whether or not it prunes them.
    missing: frozenset[str] = frozenset()


def check_key(key: str, what: str = "A key") -> str:
    if not key.strip() or len(key) > MAX_KEY:
        raise InvalidInput(f"{what} must have 1 to {MAX_KEY} characters, and {key!r:.80} has {len(key.strip())}.")
    return key


def unsupported(key: str) -> str | None:
    """Why a file is skipped, if it is."""
    suffix = PurePosixPath(key).suffix.lower()
    return None if suffix in SUFFIXES else f"{suffix or 'A file without a suffix'} is not a supported kind of file."


def file_digest(ids: Ids, sha256: str) -> str:
    return ids.digest("file", sha256.lower())


def from_file(ids: Ids, key: str, content: bytes) -> Draft:
    def read() -> Document:
        _check_size(key, len(content))
        return read_file(key, content)

    digest = file_digest(ids, hashlib.sha256(content).hexdigest())
    return Draft(SourceKind.DOCUMENT, check_key(key), digest, read, from_file=True)


def from_text(
    ids: Ids,
    kind: SourceKind,
    key: str,
    text: str,
    *,
    title: str | None = None,
    at: Instant | None = None,
    url: str | None = None,
    speaker: str | None = None,
    metadata: JsonValue = None,
) -> Draft:
    check_key(key)
    if not isinstance(metadata, dict | None):
        raise InvalidInput(f"The metadata of {key!r} must be an object of names and values.")
    title, speaker = (" ".join((line or "").split()) or None for line in (title, speaker))
    for what, value in (("title", title), ("speaker", speaker)):
        if value:
            check_key(value, f"The {what} of {key!r}")
    digest = ids.digest(kind, text, title, at, url, speaker, metadata or {})
    read = partial(_read_given, kind, key, text, title, metadata or {})
    return Draft(kind, key, digest, read, at=at, url=url, speaker=speaker)


def _read_given(kind: SourceKind, key: str, text: str, title: str | None, metadata: dict[str, JsonValue]) -> Document:
    _check_size(key, len(text.encode()))
    if len(json.dumps(metadata)) > MAX_METADATA:
        raise InvalidInput(f"The metadata of {key!r} is over {MAX_METADATA} bytes. Put long content in the text.")
    if not text.strip():
        raise InvalidInput(f"The {kind} has no text.")
    if kind is not SourceKind.DOCUMENT:
        # A remark that begins with "#" or "Date:" is not a heading or a header.
        return Document(text, sections=(Section(*trim(text, 0, len(text)), ()),), metadata=metadata)
    document = read_text(text, title)
    return replace(document, metadata=document.metadata | metadata)


def _check_size(key: str, size: int) -> None:
    if size > MAX_BYTES:
        raise InvalidInput(f"{key} has {size:,} bytes, and the limit is {MAX_BYTES:,}. Split it.")
