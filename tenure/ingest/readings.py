"""What sources say, made ready to store before any lock is taken: checked, resolved and embedded."""

import json
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from tenure.errors import Conflict, InvalidInput, OntologyViolation
from tenure.graph import statements
from tenure.ingest.analysis import Analysed
from tenure.ingest.document import Named, Span, Statement
from tenure.ingest.prose import read_prose
from tenure.ingest.statement_names import Mention, Resolver, newcomers
from tenure.memory import Memory, facts
from tenure.memory.entities import check_name
from tenure.memory.matching import Newcomer
from tenure.memory.writing import Write
from tenure.models.embedder import Vectors
from tenure.ontology.names import normalise
from tenure.ontology.records import EntityName, Fact
from tenure.ontology.rules import Ontology
from tenure.ontology.times import BEGINNING, FOREVER, Instant, from_datetime
from tenure.ontology.vocabulary import Trust

_MOST_WARNINGS = 20


@dataclass(frozen=True, slots=True)
class Said:
    """A fact, or without a predicate a decision. `span` is in the source's text, and `value` is JSON."""

    span: Span
    text: str
    names: tuple[EntityName, ...]
    valid_from: Instant
    valid_to: Instant = FOREVER
    predicate: str | None = None
    value: str | None = None
    extracted: bool = True
    # Whether `valid_from` is its own, and not only that of the source.
    dated: bool = False


@dataclass(slots=True)
class Reading:
    """`vectors` are by text, and lack those of what is stored already. `asked` is as in `Prose`."""

    said: list[Said] = field(default_factory=list)
    names: dict[str, EntityName] = field(default_factory=dict)
    newcomers: list[Newcomer] = field(default_factory=list)
    vectors: dict[str, Vectors] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    asked: set[int] = field(default_factory=set)


async def prepare(memory: Memory, write: Write, sources: Sequence[tuple[str, Trust, Analysed]]) -> dict[str, Reading]:
    """By source id. The entities of a statement become mentions of its passage."""
    readings = {id: Reading() for id, _, _ in sources}
    for trust in Trust:
        if some := {id: one for id, its, one in sources if its is trust}:
            await _read(memory, replace(write, trust=trust), some, readings)
    if saying := {id: reading for id, reading in readings.items() if reading.said}:
        before = await statements.read_from(memory.store, list(saying), FOREVER)
        texts = {said.text for reading in saying.values() for said in reading.said}
        new = sorted(texts - {one.text for one in before if isinstance(one, Fact)}, key=len)
        vectors = dict(zip(new, await memory.models.embed(new), strict=True))
        for reading in saying.values():
            reading.vectors = vectors
    for reading in readings.values():
        reading.warnings = list(dict.fromkeys(reading.warnings))
        if (more := len(reading.warnings) - _MOST_WARNINGS) > 0:
            reading.warnings[_MOST_WARNINGS:] = [f"{more:,} more statements were left out."]
    return readings


async def _read(memory: Memory, write: Write, sources: dict[str, Analysed], readings: dict[str, Reading]) -> None:
    checked: dict[str, list[tuple[Statement, list[Mention]]]] = {}
    for (id, one), prose in zip(sources.items(), await read_prose(memory, list(sources.values())), strict=True):
        reading, fitting = readings[id], []
        reading.warnings, reading.asked = prose.warnings, prose.asked
        reading.said += (_decision(one, span) for span in prose.decisions)
        for statement in (*one.document.statements, *prose.statements):
            try:
                fitting.append(_checked(memory.ontology, statement))
            except (InvalidInput, OntologyViolation) as error:
                _warn(reading, one, statement, error)
        checked[id] = _with_mentions(memory.ontology, fitting)
    mentions = [mention for pairs in checked.values() for _, some in pairs for mention in some]
    if not mentions:
        return
    meant = await Resolver(memory, write, sources).resolve(mentions)
    for id, one in sources.items():
        for statement, some in checked[id]:
            try:
                _take(memory.ontology, readings[id], one, statement, [meant[mention] for mention in some])
            except (InvalidInput, Conflict) as error:
                _warn(readings[id], one, statement, error)
    new = await newcomers(memory, write, (name for id in sources for name in readings[id].names.values()))
    for id in sources:
        readings[id].newcomers = [new[name_id] for name_id in readings[id].names if name_id in new]


def _checked(ontology: Ontology, statement: Statement) -> Statement:
    def tidy(named: Named) -> Named:
        if named.type not in ontology.types or ontology.types[named.type].abstract:
            ontology.check_type(named.type)
        key = None if named.key is None else check_name(named.key, "An entity's key")
        return Named(named.type, check_name(named.name), key)

    subject, object, value = tidy(statement.subject), statement.object and tidy(statement.object), None
    if statement.predicate and object:
        ontology.check_relation(subject.type, statement.predicate, object.type)
    elif statement.predicate:
        value = ontology.check_value(subject.type, statement.predicate, statement.value)
    return replace(statement, subject=subject, object=object, value=value)


def _with_mentions(ontology: Ontology, fitting: Sequence[Statement]) -> list[tuple[Statement, list[Mention]]]:
    """A subject is identified by the attributes that the same span gives it."""
    values: dict[tuple[Named, int], dict[str, str]] = defaultdict(dict)
    for one in fitting:
        identifies = one.predicate in ontology.keys(one.subject.type) and not one.extracted
        if identifies and one.predicate and (key := facts.value_key(one.value)):
            values[one.subject, one.start][one.predicate] = key

    def mention(named: Named, one: Statement) -> Mention:
        return Mention(named, tuple(values.get((named, one.start), {}).items()), one.extracted)

    return [(one, [mention(named, one) for named in (one.subject, one.object) if named]) for one in fitting]


def _take(
    ontology: Ontology, reading: Reading, one: Analysed, statement: Statement, meant: list[EntityName | Conflict]
) -> None:
    names = []
    for name in meant:
        if isinstance(name, Conflict):
            raise name
        names.append(name)
    section, piece = one.passages[_passage_at(one, statement.start)]
    if statement.predicate:
        own = statement.valid_from or section.at
        start = from_datetime(own) if own else one.date_of(section)
        end = from_datetime(statement.valid_to) if statement.valid_to else FOREVER
        # A list that is drawn up today may tell of something that ended last year.
        start = start if statement.valid_from or start < end else BEGINNING
        facts.check_period(start, end)
        object = names[1] if statement.object else None
        text = facts.sentence(ontology, names[0], statement.predicate, object, statement.value)
        value = None if object else json.dumps(statement.value, ensure_ascii=False)
        span, predicate = (statement.start, statement.end), statement.predicate
        reading.said.append(
            Said(span, text, tuple(names), start, end, predicate, value, statement.extracted, bool(own))
        )
    for name in names:
        reading.names[name.id] = name
        if all(other.id != name.id for other in piece.names):
            piece.names = [*(other for other in piece.names if other.stated or other.norm != name.norm), name]


def _decision(one: Analysed, span: Span) -> Said:
    section, piece = one.passages[_passage_at(one, span[0])]
    text = " ".join(one.document.text[span[0] : span[1]].split())
    words = f" {normalise(text)} "
    about = [name for name in piece.names if isinstance(name, EntityName) and name.stated and f" {name.norm} " in words]
    return Said(span, text, tuple(about), one.date_of(section), dated=bool(section.at))


def _passage_at(one: Analysed, offset: int) -> int:
    return max(0, bisect_right(one.passages, offset, key=lambda passage: passage[0].start) - 1)


def _warn(reading: Reading, one: Analysed, statement: Statement, error: Exception) -> None:
    """A guess that does not fit is no fault of the document's."""
    if not statement.extracted:
        place = one.passages[_passage_at(one, statement.start)][0].place or f"character {statement.start}"
        reading.warnings.append(f"A statement at {place} was left out. {error}")
