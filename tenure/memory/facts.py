"""Stating facts and attributes, and reading what held when."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pydantic import JsonValue

from tenure.errors import InvalidInput
from tenure.graph import facts, names
from tenure.graph.ids import random_id
from tenure.graph.searchables import Indexed
from tenure.graph.store import Transaction
from tenure.graph.view import View
from tenure.memory import Memory, entities
from tenure.memory.entities import Named, Ref
from tenure.memory.evidence import record_grounds, resolve_evidence
from tenure.memory.timeline import Period, periods
from tenure.memory.writing import Write, commit
from tenure.ontology.records import EntityName, Fact
from tenure.ontology.times import FOREVER, Instant, day

MAX_VALUE = 10_000


@dataclass(frozen=True, slots=True)
class Assertion:
    subject: Ref
    predicate: str
    object: Ref | None = None
    value: JsonValue = None
    valid_from: Instant | None = None
    valid_to: Instant | None = None
    evidence: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class _Statement:
    """An assertion that fits the ontology, ready to store."""

    names: list[EntityName]
    predicate: str
    value: str | None
    text: str
    vector: list[float]


async def assert_fact(memory: Memory, write: Write, assertion: Assertion) -> str:
    if (assertion.object is None) == (assertion.value is None):
        raise InvalidInput("A fact takes either an object or a value, and not both.")
    subject = await entities.resolve(memory, write, assertion.subject)
    object = None if assertion.object is None else await entities.resolve(memory, write, assertion.object)
    statement = await _check(memory, subject, assertion.predicate, object, assertion.value)
    evidence = await resolve_evidence(memory, write, assertion.evidence)

    async def work(tx: Transaction) -> str:
        await names.claim(tx, statement.names)
        grounded = bool(evidence or write.receipt)
        id = await _store(memory, tx, write, statement, assertion.valid_from, assertion.valid_to, grounded=grounded)
        await record_grounds(tx, write, id, evidence)
        return id

    return await commit(memory, write, work)


async def add_entity(
    memory: Memory, write: Write, named: Named, key: str | None, attributes: Mapping[str, JsonValue]
) -> str:
    """Attributes are facts that start now. One that is None is left as it is."""
    subject = await entities.identify(memory, write, named, key)
    statements = [
        await _check(memory, subject, name, None, value) for name, value in attributes.items() if value is not None
    ]

    async def work(tx: Transaction) -> str:
        await names.claim(tx, [subject])
        for statement in statements:
            await _store(memory, tx, write, statement, None, None)
        return subject.entity_id

    return await commit(memory, write, work)


async def _check(
    memory: Memory, subject: EntityName, predicate: str, object: EntityName | None, value: JsonValue
) -> _Statement:
    ontology = memory.ontology
    if object:
        ontology.check_relation(subject.type, predicate, object.type)
        said, stored = object.text, None
    else:
        value = ontology.check_value(subject.type, predicate, value)
        stored = json.dumps(value, ensure_ascii=False)
        said = value if isinstance(value, str) else stored
        if len(said) > MAX_VALUE:
            raise InvalidInput(f"The value of {predicate} is over {MAX_VALUE} characters. Store it as a document.")
    text = ontology.sentence(subject.text, predicate, said)
    involved = [subject, object] if object else [subject]
    return _Statement(involved, predicate, stored, text, await memory.models.embed_one(text))


async def _store(
    memory: Memory,
    tx: Transaction,
    write: Write,
    statement: _Statement,
    valid_from: Instant | None,
    valid_to: Instant | None,
    *,
    grounded: bool = False,
) -> str:
    """The subject must be locked. `grounded` says that evidence or a receipt will be linked to the fact."""
    stamp = write.stamp()
    subject, *object = statement.names
    fact = Fact(
        id=random_id("fct"),
        subject_id=subject.entity_id,
        predicate=statement.predicate,
        object_id=object[0].entity_id if object else None,
        value=statement.value,
        text=statement.text,
        names=tuple(name.norm for name in statement.names),
        valid_from=stamp["known_from"] if valid_from is None else valid_from,
        valid_to=FOREVER if valid_to is None else valid_to,
        receipt_id=write.receipt_id,
        **stamp,
    )
    if fact.valid_to <= fact.valid_from:
        raise InvalidInput(
            f"The fact would end ({day(fact.valid_to)}) before it began ({day(fact.valid_from)}). "
            "Give a valid_from before its valid_to."
        )
    known = await facts.by_subject(tx, write.view, [(fact.subject_id, fact.predicate)])
    for period in periods(memory.ontology, known):
        if _repeats(fact, period, dated=valid_from is not None, grounded=grounded):
            return period.fact.id
    await facts.create(tx, Indexed(fact, fact.text, statement.vector, [name.id for name in statement.names]))
    return fact.id


def _repeats(new: Fact, period: Period, *, dated: bool, grounded: bool) -> bool:
    old = period.fact
    same = (old.audience, old.object_id, old.value, old.valid_to) == (
        new.audience,
        new.object_id,
        new.value,
        new.valid_to,
    )
    in_step = period.holds(new.valid_from) and (not dated or old.valid_from == new.valid_from)
    # An untrusted writer's grounds go on a fact of its own, or a trusted fact would seem to rest on them.
    fits = old.trust is new.trust or (old.trust.may_displace(new.trust) and not grounded)
    return same and in_step and fits


async def periods_of(memory: Memory, view: View, stated: Sequence[Fact]) -> dict[str, Period]:
    """The period of each of these facts that the view knows."""
    if not stated:
        return {}
    pairs = list({(fact.subject_id, fact.predicate) for fact in stated})
    wanted = {fact.id for fact in stated}
    found = periods(memory.ontology, await facts.by_subject(memory.store, view, pairs))
    return {period.fact.id: period for period in found if period.fact.id in wanted}


async def of_entities(memory: Memory, view: View, ids: Sequence[str], *, incoming: bool = False) -> list[Period]:
    stated = await facts.of_entities(memory.store, view, ids, incoming=incoming)
    if incoming:
        return list((await periods_of(memory, view, stated)).values())
    return periods(memory.ontology, stated)
