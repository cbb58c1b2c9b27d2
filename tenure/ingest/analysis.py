"""The slow part of ingest, done before any lock is taken: parsing, splitting, vectors and mentions."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from tenure.errors import InvalidInput
from tenure.graph.searchables import Indexed
from tenure.ingest.decision_records import Record, read_record
from tenure.ingest.document import Document, Section
from tenure.ingest.drafts import Draft
from tenure.ingest.extraction import Extractor
from tenure.ingest.formats.file import NotContent
from tenure.ingest.splitting import split
from tenure.memory import Memory
from tenure.memory.decisions import searchable_text
from tenure.memory.writing import Write
from tenure.models.embedder import Vectors
from tenure.ontology.echoes import is_echo
from tenure.ontology.labels import labels_of
from tenure.ontology.records import DecisionVersion, Fact, Name, Outcome, Passage, Searchable
from tenure.ontology.times import BEGINNING, Instant, from_datetime
from tenure.ontology.vocabulary import SourceKind, Trust

S = TypeVar("S", bound=Searchable)
log = logging.getLogger(__name__)

# In word pieces. The rest of what the embedder reads is for the title and the headings.
PASSAGE_SIZE = 200
_MAX_HEADER = 200
# This many passages count as mentions of their title. More would make every long document's title a hub.
_OPENING = 3
_MOST_WARNINGS = 100


@dataclass(slots=True)
class Piece:
    """A text to index. `findable` is the text behind its title, headings or speaker."""

    text: str
    findable: str
    labels: tuple[str, ...]
    echo: bool = False
    vector: Vectors | None = None
    names: list[Name] = field(default_factory=list)
    titles: list[Name] = field(default_factory=list)
    speakers: list[Name] = field(default_factory=list)

    def indexed(self, record: S) -> Indexed[S]:
        vector = None if self.vector is None else self.vector.tolist()
        mentions, titles, speakers = ([name.id for name in names] for names in (self.names, self.titles, self.speakers))
        return Indexed(record, self.findable, vector, mentions, titles, speakers, self.labels, self.echo)


@dataclass(frozen=True, slots=True)
class Analysed:
    """`write` has the trust that this source gets, which may be less than that of the request."""

    draft: Draft
    document: Document
    write: Write
    passages: list[tuple[Section, Piece]]
    decision: tuple[Record, Piece] | None

    @property
    def at(self) -> Instant:
        """A source holds from its earliest passage on."""
        return min((self.date_of(section) for section, _ in self.passages), default=self._date)

    def date_of(self, section: Section) -> Instant:
        return from_datetime(section.at) if section.at else self._date

    @property
    def _date(self) -> Instant:
        if self.draft.at is not None:
            return self.draft.at
        # A proposal was there to be read before it was resolved.
        moments = (self.document.at, self.decision[0].at if self.decision else None)
        return min((from_datetime(moment) for moment in moments if moment), default=BEGINNING)

    @property
    def warnings(self) -> list[str]:
        found = [*self.document.warnings, *(getattr(self.decision[0], "warnings", ()) if self.decision else ())]
        rest = len(found) - _MOST_WARNINGS
        return [*found[:_MOST_WARNINGS], f"There are {rest:,} more warnings."] if rest > 1 else found

    @property
    def pieces(self) -> list[Piece]:
        return [piece for _, piece in (*self.passages, *([self.decision] if self.decision else []))]


@dataclass(frozen=True, slots=True)
class Batch:
    """`failed` and `skipped` say, by key, why each of the other drafts is not to be stored."""

    analysed: list[Analysed] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)


async def analyse(memory: Memory, write: Write, drafts: Sequence[Draft]) -> Batch:
    batch = await asyncio.to_thread(_read_all, memory, write, drafts)
    # An echo repeats what is stored. It gets no vector and no names, so it can only be found by its words.
    originals = [one for one in batch.analysed if not any(piece.echo for piece in one.pieces)]
    for trust in Trust:
        if alike := [one for one in originals if one.write.trust is trust]:
            await _index(memory, alike[0].write, alike)
    return batch


async def _index(memory: Memory, write: Write, originals: Sequence[Analysed]) -> None:
    pieces = [piece for one in originals for piece in one.pieces]
    findable = [piece.findable for piece in pieces]
    extractor = Extractor(memory, write)
    vectors, mentions = await asyncio.gather(
        memory.models.embed(findable), extractor.mentions([piece.text for piece in pieces], findable)
    )
    for piece, vector, names in zip(pieces, vectors, mentions, strict=True):
        piece.vector, piece.names = vector, names
    for one in originals:
        titles = extractor.title(one.document.title)
        for index, (section, piece) in enumerate(one.passages):
            piece.speakers = extractor.speaker(section.speaker or one.draft.speaker)
            piece.titles = titles if index == 0 else []
            if index < _OPENING:
                mentioned = {name.norm for name in piece.names}
                piece.names += [title for title in titles if title.norm not in mentioned]


def _read_all(memory: Memory, write: Write, drafts: Sequence[Draft]) -> Batch:
    batch = Batch()
    for draft in drafts:
        try:
            batch.analysed.append(_read(memory, write, draft))
        except NotContent as error:
            batch.skipped[draft.key] = str(error)
        except InvalidInput as error:
            batch.failed[draft.key] = str(error)
        except Exception as error:
            # A reader's fault on one strange file must not cost the rest of the folder.
            log.exception("A reader failed on the source with the digest %s", draft.digest)
            batch.failed[draft.key] = f"It could not be read ({type(error).__name__}). The server's log has the cause."
    return batch


def _read(memory: Memory, write: Write, draft: Draft) -> Analysed:
    document = draft.read()
    write = write.for_source(inbound=document.inbound)
    labels, echo = labels_of(document.metadata), is_echo(document.text)
    passages = []
    for section in split(document, memory.models.embedder.size, PASSAGE_SIZE):
        text = document.text[section.start : section.end]
        findable = _behind_header(text, section.speaker or draft.speaker, document.title, section.headings)
        passages.append((section, Piece(text, findable, labels, echo)))
    may_decide = draft.kind is SourceKind.DOCUMENT and not echo and not document.inbound
    record = read_record(draft.key, document) if may_decide else None
    if record is None:
        return Analysed(draft, document, write, passages, None)
    text = searchable_text(record.title, record.summary, record.alternatives)
    return Analysed(draft, document, write, passages, (record, Piece(text, _behind_label(text, record.label), labels)))


def embedded_text(record: Searchable) -> str:
    """The text that a stored record's vector was made from when it was written."""
    match record:
        case Passage():
            return _behind_header(record.text, record.speaker, record.title, record.headings)
        case DecisionVersion():
            text = searchable_text(record.title, record.rationale, record.alternatives)
            return _behind_label(text, record.label) if record.source_id else text
        case Fact() | Outcome():
            return record.text
    raise TypeError(f"No text is known for a {type(record).__name__}")


def _behind_header(text: str, speaker: str | None, title: str | None, headings: Sequence[str]) -> str:
    path = " > ".join(filter(None, (title, *headings)))[:_MAX_HEADER]
    header = ", ".join(filter(None, (path, speaker)))
    return f"{header}: {text}" if header else text


def _behind_label(text: str, label: str | None) -> str:
    return f"{label or ''} {text}".strip()
