"""What a change of the ontology does to the stored records: those that follow it, and those that it breaks."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product

from tenure.errors import OntologyViolation
from tenure.graph import ontologies
from tenure.graph.ontologies import TypedFact
from tenure.graph.store import Reader
from tenure.graph.view import View
from tenure.memory.clusters import Clusters, clusters_of
from tenure.memory.timeline import Period, periods
from tenure.ontology.names import normalise, normalise_organisation
from tenure.ontology.pack import ROOT
from tenure.ontology.records import Fact, Stated
from tenure.ontology.revision import Revised
from tenure.ontology.rules import Ontology
from tenure.ontology.times import LATEST, now

IDS_SHOWN = 5


@dataclass(frozen=True, slots=True)
class Breakage:
    """`ids` are the first few of the `count` records."""

    reason: str
    count: int
    ids: list[str]


@dataclass(frozen=True, slots=True)
class Consequences:
    """`reworded` are facts as they will be."""

    retyped: int
    reworded: list[Fact]
    breaks: list[Breakage]


async def consequences(graph: Reader, revised: Revised) -> Consequences:
    stranded = dict(_stranded_types(revised))
    types = [*stranded, *revised.types]
    in_use = await ontologies.entities_of(graph, types, IDS_SHOWN) if types else {}
    breaks = [Breakage(reason, *in_use[type]) for type, reason in stranded.items() if type in in_use]
    retyped = sum(in_use[type][0] for type in revised.types if type in in_use)

    predicates = _touched_predicates(revised)
    stored = {one.fact.id: one for one in await ontologies.facts_with(graph, predicates)} if predicates else {}
    after = [Stated(fact=_reworded(revised, one), amendments=one.amendments) for one in stored.values()]
    ids = {id for one in after for id in (one.fact.subject_id, one.fact.object_id) if id}
    clusters = await clusters_of(graph, View(None, now(), LATEST), ids)
    # A retracted fact claims nothing, so it need not fit.
    standing = [one for one in periods(revised.new, after, clusters) if not one.retraction]
    broken: dict[str, set[str]] = defaultdict(set)
    for reason, id in (
        *_misfits(revised, standing, stored),
        *_overlaps(revised, standing, stored, clusters),
        *_shared_keys(revised, standing, stored, clusters),
    ):
        broken[reason].add(id)
    breaks += [Breakage(reason, len(ids), sorted(ids)[:IDS_SHOWN]) for reason, ids in sorted(broken.items())]
    return Consequences(retyped, [one.fact for one in after if one.fact != stored[one.fact.id].fact], breaks)


def _stranded_types(revised: Revised) -> Iterator[tuple[str, str]]:
    old, new = revised.old, revised.new
    for was in old.concrete(ROOT):
        name = revised.type(was)
        if name not in new.types or new.types[name].abstract:
            yield was, f"{was} would be gone or abstract, but has entities. Keep it, or rename it with `was: {was}`."
        elif old.family(was) != new.family(name):
            fault = f"{was} would move from the family of {old.head(was)} to that of {new.head(name)}"
            yield was, f"{fault}, but its entities' ids depend on the family. Keep it there, and add a new type."


def _touched_predicates(revised: Revised) -> list[str]:
    """Those whose facts need a look. A change that only adds has none."""
    old, new = revised.old, revised.new
    touched = {*revised.relations.values(), *revised.attributes.values(), *(was for _, was in revised.attributes)}
    for name, before in old.relations.items():
        after = new.relations.get(name)
        if not after or (before.cardinality, before.phrase) != (after.cardinality, after.phrase):
            touched.add(name)
            continue
        for were, are in ((before.domain, after.domain), (before.range, after.range)):
            if not set(map(revised.type, old.concrete(*were))) <= set(new.concrete(*are)):
                touched.add(name)
    for was in old.concrete(ROOT):
        if (name := revised.type(was)) in new.types:
            touched |= {attribute for attribute, _ in old.attributes(was).items() - new.attributes(name).items()}
            touched |= set(new.keys(name)) - set(old.keys(was))
    return sorted(touched)


def _reworded(revised: Revised, stored: TypedFact) -> Fact:
    fact = stored.fact
    predicate = revised.predicate(fact.predicate, stored.subject_types)
    if fact.object_id and predicate not in revised.new.relations:
        return fact
    before, after = revised.old.sentence("", fact.predicate, ""), revised.new.sentence("", predicate, "")
    # The subject's name may hold the same words, so the right place is the one that leaves that name before it.
    starts = [found.start() for found in re.finditer(f"(?={re.escape(before)})", fact.text)]
    forms = {at: (normalise(fact.text[:at]), normalise_organisation(fact.text[:at])) for at in starts[:10]}
    at = min(forms, key=lambda at: not set(fact.names[:1]) & set(forms[at]), default=None)
    text = fact.text if at is None else fact.text[:at] + after + fact.text[at + len(before) :]
    return fact.model_copy(update={"predicate": predicate, "text": text})


def _fits(ontology: Ontology, fact: Fact, subject_types: Sequence[str], object_types: Sequence[str]) -> bool:
    for subject, object in product(subject_types, object_types or [ROOT]):
        with suppress(OntologyViolation):
            if fact.object_id:
                ontology.check_relation(subject, fact.predicate, object)
                return True
            value = json.loads(fact.value or "null")
            if ontology.check_value(subject, fact.predicate, value) == value:
                return True
    return False


def _misfits(revised: Revised, standing: Sequence[Period], stored: dict[str, TypedFact]) -> Iterator[tuple[str, str]]:
    new = revised.new
    for fact in (one.fact for one in standing):
        typed = stored[fact.id]
        subjects, objects = (
            [name for name in map(revised.type, types) if name in new.types]
            for types in (typed.subject_types, typed.object_types)
        )
        if _fits(new, fact, subjects, objects):
            continue
        name, fix = fact.predicate, "Correct or retract them first."
        datatypes = [new.attributes(type)[name] for type in subjects if name in new.attributes(type)]
        if fact.object_id and name in new.relations:
            yield f"Facts of {name} would be outside its domain or range. {fix}", fact.id
        elif datatypes and not fact.object_id:
            yield f"Values of {name} would not be of type {datatypes[0]}. {fix}", fact.id
        else:
            yield f"{name} would be gone, but has facts. Rename it with `was: {name}`, or retract them first.", fact.id


def _overlaps(
    revised: Revised, standing: Sequence[Period], stored: dict[str, TypedFact], clusters: Clusters
) -> Iterator[tuple[str, str]]:
    """A fact's end is worked out when it is read, so another cardinality would end it, or bring it back."""
    lines: dict[tuple[str, str], list[Period]] = defaultdict(list)
    for period in standing:
        lines[clusters.root(period.fact.subject_id), period.fact.predicate].append(period)
    for (_, name), line in lines.items():
        one, were = revised.new.holds_one(name), {stored[period.fact.id].fact.predicate for period in line}
        if all(revised.old.holds_one(was) == one for was in were) and not (one and len(were) > 1):
            continue
        if line[0].fact.object_id and name not in revised.new.relations:
            continue
        effect = "one object at a time, which would end" if one else "many objects, which would bring back"
        said = [clusters.root(period.fact.object_id or "") + (period.fact.value or "") for period in line]
        for index, period in enumerate(line):
            later = range(index + 1, len(line))
            if any(line[at].fact.valid_from < period.stated_end and said[at] != said[index] for at in later):
                yield f"{name} would hold {effect} facts. End them first, where the next begins.", period.fact.id


def _shared_keys(
    revised: Revised, standing: Sequence[Period], stored: dict[str, TypedFact], clusters: Clusters
) -> Iterator[tuple[str, str]]:
    old, new, at = revised.old, revised.new, now()
    holders: dict[tuple[str, str, str], set[str]] = defaultdict(set)
    for fact in (one.fact for one in standing if one.holds(at)):
        for was in stored[fact.id].subject_types:
            type, was_key = revised.type(was), stored[fact.id].fact.predicate in old.keys(was)
            if fact.value_key and not was_key and type in new.types and fact.predicate in new.keys(type):
                holders[new.head(type), fact.predicate, fact.value_key].add(clusters.root(fact.subject_id))
    for (_, name, _), ids in holders.items():
        if len(ids) > 1:
            reason = f"{name} would be a key, but entities share a value of it. Merge them, or correct it, first."
            yield from ((reason, id) for id in ids)
