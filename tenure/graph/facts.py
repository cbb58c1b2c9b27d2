"""Facts, as they were stated."""

from collections.abc import Sequence

from tenure.graph import searchables
from tenure.graph.searchables import Indexed
from tenure.graph.store import Reader, Transaction
from tenure.graph.view import View
from tenure.ontology.records import Fact


async def create(tx: Transaction, fact: Indexed[Fact]) -> None:
    await searchables.create(tx, [fact])
    await tx.column(
        """
        MATCH (f:Searchable {id: $id})
        MATCH (subject:Entity {id: f.subject_id})
        CREATE (f)-[:SUBJECT]->(subject)
        WITH f
        MATCH (object:Entity {id: f.object_id})
        CREATE (f)-[:OBJECT]->(object)
        """,
        id=fact.record.id,
    )


async def by_subject(graph: Reader, view: View, pairs: Sequence[tuple[str, str]]) -> list[Fact]:
    """Every known fact with one of these subjects and predicates, whenever it was true."""
    [found] = await graph.column(
        """
        UNWIND $pairs AS pair
        MATCH (f:Fact {subject_id: pair[0], predicate: pair[1]}) WHERE KNOWN(f)
        RETURN collect(FIELDS(f))
        """,
        view,
        pairs=pairs,
    )
    return [Fact.model_validate(fields) for fields in found]


async def of_entities(graph: Reader, view: View, ids: Sequence[str], *, incoming: bool) -> list[Fact]:
    """Every known fact that has one of these entities as its subject, or as its object if `incoming`."""
    [found] = await graph.column(
        """
        MATCH (e:Entity)<-[role:SUBJECT|OBJECT]-(f:Fact)
        WHERE e.id IN $ids AND (type(role) = 'OBJECT') = $incoming AND KNOWN(f)
        RETURN collect(FIELDS(f))
        """,
        view,
        ids=ids,
        incoming=incoming,
    )
    return [Fact.model_validate(fields) for fields in found]
