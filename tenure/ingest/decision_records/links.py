"""How records name each other, and which record a name means."""

import posixpath
import zlib
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass

from pydantic import BaseModel, ConfigDict

from tenure.ingest.decision_records.identity import location_of, stem_of, without_number
from tenure.ingest.formats.markup import words
from tenure.ontology.vocabulary import Succession

# Where two records disagree, the reading that leaves the old one in force wins.
_PRECEDENCE = (Succession.PARTLY_SUPERSEDES, Succession.AMENDS, Succession.EXTENDS, Succession.SUPERSEDES)


class Reference(BaseModel):
    """One mention of another record, with each clue that it gives. They are tried in the order listed."""

    model_config = ConfigDict(frozen=True)

    relation: Succession
    #: True where the other record is the later one: "superseded by".
    incoming: bool = False
    #: From a sentence, which counts for less than the same record's fields and status.
    in_prose: bool = False
    path: str | None = None
    series: str | None = None
    number: int | None = None
    #: A title or a slug, as lower-case words.
    name: str | None = None


class Links(BaseModel):
    """What a record goes by, apart from its key, and the references that it makes. Stored as JSON."""

    model_config = ConfigDict(frozen=True)

    series: str | None = None
    number: int | None = None
    name: str | None = None
    references: tuple[Reference, ...] = ()
    #: The record calls itself partly superseded without saying by what, so no successor ends it.
    partly: bool = False
    #: Its status is "superseded", so its own word for the relation settles it.
    ended: bool = False


@dataclass(frozen=True)
class Link:
    new: str
    old: str
    relation: Succession


def resolve_links(records: Mapping[str, Links]) -> set[Link]:
    """The successions among one collection's records, by key. What could mean two records is dropped."""
    index = _Index(records)
    stated: defaultdict[tuple[str, str], defaultdict[str, list[Reference]]] = defaultdict(lambda: defaultdict(list))
    for key, links in records.items():
        for reference in links.references:
            other = index.find(key, reference)
            if other is not None and other != key:
                stated[(other, key) if reference.incoming else (key, other)][key].append(reference)
    return {
        Link(new, old, _relation(records[old], by_record[old], by_record[new]))
        for (new, old), by_record in stated.items()
        if (old, new) not in stated
    }


def _relation(old: Links, from_old: list[Reference], from_new: list[Reference]) -> Succession:
    def said(references: list[Reference]) -> set[Succession]:
        firm = {reference.relation for reference in references if not reference.in_prose}
        return firm or {reference.relation for reference in references}

    if old.ended and Succession.SUPERSEDES in said(from_old):
        return Succession.SUPERSEDES
    relation = min(said(from_old) | said(from_new), key=_PRECEDENCE.index)
    return Succession.PARTLY_SUPERSEDES if relation is Succession.SUPERSEDES and old.partly else relation


def handles(key: str, links: Links) -> tuple[int, ...]:
    """A reference can only mean this record if one of these is among those `sought` by its own record."""
    return _checksums(alias[-1] for alias in _aliases(key, links) if alias[0] != "location")


def sought(key: str, links: Links) -> tuple[int, ...]:
    clues = [clue[-1] for reference in links.references for clue in _clues(reference, links)]
    paths = [_target(key, reference.path) for reference in links.references if reference.path]
    return _checksums([*clues, *(words(stem_of(path)) for path in paths)])


def _checksums(names: Iterable[Hashable]) -> tuple[int, ...]:
    """Too short to tell of a name that was forgotten. Two that collide only cost a needless look."""
    return tuple(sorted({zlib.crc32(str(name).encode()) & 0xFFFFF for name in names}))


def _target(source: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(source), path))


class _Index:
    """Records by each thing that they can be called, within their folder and (under None) everywhere."""

    def __init__(self, records: Mapping[str, Links]) -> None:
        self._records = records
        self._keys: defaultdict[tuple[str | None, Hashable], set[str]] = defaultdict(set)
        for key, links in records.items():
            for alias in _aliases(key, links):
                self._keys[_folder(key), alias].add(key)
                self._keys[None, alias].add(key)

    def find(self, source: str, reference: Reference) -> str | None:
        if reference.path:
            target = _target(source, reference.path)
            if target in self._records:
                return target
            if len(keys := self._keys.get((None, ("location", location_of(target))), set())) == 1:
                return next(iter(keys))
        for alias in _clues(reference, self._records[source]):
            # A link that leads out of the folder does not favour the records in it.
            leaves = alias[0] == "stem" and "/" in (reference.path or "").removeprefix("./")
            for place in (None,) if leaves else (_folder(source), None):
                keys = self._keys.get((place, alias), set())
                if alias[0] in ("name", "named") and len(keys) <= 2:
                    # A successor often has the title of the record that it replaces.
                    keys = keys - {source}
                if leaves and len(keys) > 1:
                    keys = _ending_alike(keys, location_of(reference.path or ""))
                if keys:
                    return next(iter(keys)) if len(keys) == 1 else None
        return None


def _folder(key: str) -> str:
    return posixpath.dirname(location_of(key))


def _ending_alike(keys: set[str], path: str) -> set[str]:
    """A link by a web address, or from the repository's root, ends as its target's key does."""
    return {key for key in keys if f"/{path}".endswith(f"/{location_of(key)}") and "/" in location_of(key)} or keys


def _aliases(key: str, links: Links) -> Iterator[tuple[Hashable, ...]]:
    stem = stem_of(key)
    yield "location", location_of(key)
    yield "stem", words(stem)
    for name in {links.name, words(without_number(stem))} - {None, ""}:
        yield "name", name
        if links.number is not None:
            yield "named", links.number, name
    if links.number is not None:
        yield "number", links.series, links.number
        # ACME-ADR-7 is also cited as ADR 7, and so is a record that has only a number.
        for word in (links.series or "adr").split():
            yield "short", word, links.number


def _clues(reference: Reference, source: Links) -> Iterator[tuple[Hashable, ...]]:
    if reference.path:
        yield "stem", words(stem_of(reference.path))
    if reference.number is not None:
        if reference.name:
            yield "named", reference.number, reference.name
        if reference.series is None or reference.series in (source.series or "adr").split():
            yield "number", source.series, reference.number
        if reference.series or not source.series:
            yield "number", reference.series, reference.number
        if reference.series or not source.series or "adr" in source.series.split():
            yield "short", reference.series or "adr", reference.number
    elif reference.name:
        yield "stem", reference.name
        yield "name", reference.name
