"""Versions of the ontology, the gates that keep writers out while it changes, and the records that follow it.

A change concerns every space, so these statements take no view. Only an operator's request reaches the records.
"""

from collections.abc import Mapping, Sequence

from pydantic import Json

from tenure.graph.paging import Slice
from tenure.graph.store import Reader, Transaction
from tenure.ontology.differences import Difference
from tenure.ontology.pack import Pack
from tenure.ontology.records import Fact, Shape, Stated
from tenure.ontology.terms import index_terms
from tenure.ontology.times import Instant

# Cypher has no shared lock, so writers spread over these.
GATES = tuple(range(64))


class Version(Shape):
    id: str
    version: int
    author: str
    known_from: Instant
    reason: str
    differences: Json[list[Difference]]


class FullVersion(Version):
    """It holds every pack, the shipped ones too, so that no later release changes what it means."""

    packs: Json[list[Pack]]
    permanent: Json[dict[str, str]]


class TypedFact(Stated):
    """A fact, with every type that its subject and its object have been given."""

    subject_types: tuple[str, ...]
    object_types: tuple[str, ...]


async def make_gates(tx: Transaction) -> None:
    """The store must be locked."""
    await tx.column("UNWIND $gates AS gate MERGE (:Gate {number: gate})", gates=GATES)


async def hold(tx: Transaction, gates: Sequence[int]) -> int:
    """Lock the gates, before any other lock. Returns the version, which cannot change while one is held."""
    [version] = await tx.column(
        """
        MATCH (g:Gate) WHERE g.number IN $gates
        WITH g ORDER BY g.number
        SET g.number = g.number
        WITH count(g) AS held
        MATCH (s:Store {id: 'tenure'})
        RETURN coalesce(s.ontology_version, 0)
        """,
        gates=gates,
    )
    return int(version)


async def create(tx: Transaction, version: FullVersion) -> None:
    await tx.column(
        "MATCH (s:Store {id: 'tenure'}) CREATE (v:OntologyVersion) SET v = $new, s.ontology_version = $new.version",
        new=version.model_dump(round_trip=True),
    )


async def load(graph: Reader, version: int) -> FullVersion:
    [found] = await graph.column("MATCH (v:OntologyVersion {version: $version}) RETURN properties(v)", version=version)
    return FullVersion.model_validate(found)


async def listed(graph: Reader, wanted: Slice) -> list[Version]:
    found = await graph.column(
        """
        MATCH (v:OntologyVersion) WHERE v.version > $after
        RETURN v{.*, packs: null, permanent: null} ORDER BY v.version LIMIT $limit
        """,
        after=wanted.after[0],
        limit=wanted.first + 1,
    )
    return [Version.model_validate(fields) for fields in found]


async def entities_of(graph: Reader, types: Sequence[str], shown: int) -> dict[str, tuple[int, list[str]]]:
    """For each of these types that is in use: how many entities have it, and the first few."""
    found = await graph.column(
        """
        MATCH (n:Name) WHERE n.type IN $types
        WITH DISTINCT n.type AS type, n.entity_id AS id ORDER BY id
        WITH type, collect(id) AS ids
        RETURN [type, size(ids), ids[..$shown]]
        """,
        types=types,
        shown=shown,
    )
    return {type: (count, ids) for type, count, ids in found}


async def facts_with(graph: Reader, predicates: Sequence[str]) -> list[TypedFact]:
    found = await graph.column(
        """
        MATCH (f:Fact) WHERE f.predicate IN $predicates
        RETURN {
            fact: FIELDS(f),
            amendments: COLLECT { MATCH (f)<-[:AMENDS]-(a) RETURN properties(a) ORDER BY a.known_from },
            subject_types: COLLECT { MATCH (f)-[:SUBJECT]->()<-[:NAMES]-(n) RETURN DISTINCT n.type AS t ORDER BY t },
            object_types: COLLECT { MATCH (f)-[:OBJECT]->()<-[:NAMES]-(n) RETURN DISTINCT n.type AS t ORDER BY t }
        }
        """,
        predicates=predicates,
    )
    return [TypedFact.model_validate(fields) for fields in found]


async def rename_types(tx: Transaction, renames: Mapping[str, str]) -> None:
    await tx.column("MATCH (n:Name) WHERE n.type IN keys($renames) SET n.type = $renames[n.type]", renames=renames)


async def reword(tx: Transaction, facts: Sequence[tuple[Fact, list[float]]]) -> None:
    await tx.column(
        """
        UNWIND $rows AS row
        MATCH (f:Searchable {id: row.id})
        SET f.predicate = row.predicate, f.text = row.text, f.body = row.body
        WITH f, row
        CALL db.create.setNodeVectorProperty(f, 'vector', row.vector)
        """,
        rows=[
            fact.model_dump(include={"id", "predicate", "text"}) | {"body": f" {index_terms(fact.text)} ", "vector": to}
            for fact, to in facts
        ],
    )
