"""What clients hand in, checked and brought to one shape."""

import hashlib
import json
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from pathlib import PurePosixPath

from pydantic import JsonValue

from tenure.errors import InvalidInput
from tenure.graph.ids import Ids
from tenure.ingest.credentials import redact, redact_text
from tenure.ingest.document import Document, Section, trim
from tenure.ingest.formats import SUFFIXES, read_file, read_text
from tenure.ingest.formats.limits import MAX_PROSE_BYTES
from tenure.ingest.formats.tables import is_mapping
from tenure.ontology.rules import Ontology
from tenure.ontology.times import Instant
from tenure.ontology.vocabulary import SourceKind

MAX_KEY = 1000
MAX_METADATA = 64_000
MAX_PLACE = 100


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

    def redacted(self) -> "Draft":
        """The digest stays that of what was sent, so that a client can still tell that it is unchanged."""
        url, speaker = (text and redact_text(text) for text in (self.url, self.speaker))
        return replace(self, read=lambda: redact(self.read()), url=url, speaker=speaker)


def check_key(key: str, what: str = "A key") -> str:
    if not key.strip() or len(key) > MAX_KEY:
        raise InvalidInput(f"{what} must have 1 to {MAX_KEY} characters, and {key!r:.80} has {len(key.strip())}.")
    return key


def unsupported(key: str) -> str | None:
    """Why a file is skipped, if it is."""
    if is_mapping(key):
        return "It is a mapping, and no table of its name lies beside it, or that table is ignored."
    suffix = PurePosixPath(key).suffix.lower()
    return None if suffix in SUFFIXES else f"{suffix or 'A file without a suffix'} is not a supported kind of file."


def file_digest(ids: Ids, sha256: str, companions: Iterable[str] = ()) -> str:
    """It covers the SHA-256 of each companion, so that editing a mapping changes its table."""
    return ids.digest("file", sha256.lower(), *sorted(other.lower() for other in companions))


def from_file(
    ids: Ids, key: str, content: bytes, companions: Mapping[str, bytes] | None = None, ontology: Ontology | None = None
) -> Draft:
    own, *others = (hashlib.sha256(data).hexdigest() for data in (content, *(companions or {}).values()))
    read = partial(read_file, key, content, companions, ontology)
    return Draft(SourceKind.DOCUMENT, check_key(key), file_digest(ids, own, others), read, from_file=True)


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
    places: Sequence[tuple[int, str]] = (),
) -> Draft:
    """`places` are the offsets at which pages or the like begin, each with its name."""
    check_key(key)
    if not isinstance(metadata, dict | None):
        raise InvalidInput(f"The metadata of {key!r} must be an object of names and values.")
    title, speaker = (" ".join((line or "").split()) or None for line in (title, speaker))
    for what, value in (("title", title), ("speaker", speaker)):
        if value:
            check_key(value, f"The {what} of {key!r}")
    digest = ids.digest(kind, text, title, at, url, speaker, metadata or {}, *places)
    read = partial(_read_given, kind, key, text, title, metadata or {})
    if places:
        read = partial(_placed, read, _checked_places(key, len(text), places))
    return Draft(kind, key, digest, read, at=at, url=url, speaker=speaker)


def _read_given(kind: SourceKind, key: str, text: str, title: str | None, metadata: dict[str, JsonValue]) -> Document:
    if (size := len(text.encode())) > MAX_PROSE_BYTES:
        raise InvalidInput(f"{key} has {size:,} bytes, and the limit is {MAX_PROSE_BYTES:,}. Split it.")
    if len(json.dumps(metadata)) > MAX_METADATA:
        raise InvalidInput(f"The metadata of {key!r} is over {MAX_METADATA} bytes. Put long content in the text.")
    if not text.strip():
        raise InvalidInput(f"The {kind} has no text.")
    if kind is not SourceKind.DOCUMENT:
        # A remark that begins with "#" or "Date:" is not a heading or a header.
        return Document(text, sections=(Section(*trim(text, 0, len(text)), ()),), metadata=metadata)
    document = read_text(text, title)
    return replace(document, metadata=document.metadata | metadata)


def _checked_places(key: str, length: int, places: Sequence[tuple[int, str]]) -> list[tuple[int, str]]:
    if any(one >= other for one, other in pairwise([-1, *(start for start, _ in places), length + 1])):
        raise InvalidInput(f"The places of {key!r} must start within its text, each after the one before.")
    return [(start, " ".join(name.split())[:MAX_PLACE]) for start, name in places]


def _placed(read: Callable[[], Document], places: Sequence[tuple[int, str]]) -> Document:
    document, starts = read(), [start for start, _ in places]

    def cut(section: Section) -> Iterator[Section]:
        within = starts[bisect_right(starts, section.start) : bisect_right(starts, section.end - 1)]
        for span in pairwise([section.start, *within, section.end]):
            start, end = trim(document.text, *span)
            begun = bisect_right(starts, start)
            if start < end:
                yield replace(section, start=start, end=end, place=(places[begun - 1][1] or None) if begun else None)

    return replace(document, sections=tuple(part for section in document.sections for part in cut(section)))
