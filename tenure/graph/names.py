"""Entities, and the claims that name them."""

from collections.abc import Iterable, Sequence

from tenure.graph.paging import Slice
from tenure.graph.store import Reader, Transaction
from tenure.graph.view import View
from tenure.ontology.records import EntityName, Name
from tenure.ontology.times import now

_CHUNK = 2000
# An extracted name lasts as long as a record that has it does.
_IN_USE = "(n.stated OR EXISTS { (n)<--(user) WHERE KNOWN(user) AND user.valid_to > $as_of })"


async def claim(tx: Transaction, names: Iterable[Name], also_lock: Iterable[str] = ()) -> set[str]:
    """Create the names and entities that are new, and lock them all: entities first, each in order of id.

    Returns the ids of the names that were new. `also_lock` are the ids of entities that exist.
    """
    by_id = {name.id: name for name in reversed(list(names))}
    entities = sorted({*also_lock, *(name.entity_id for name in by_id.values() if name.entity_id)})
    # Entities go with the first statement, so all of them are locked before any name is.
    ordered, created = [name for _, name in sorted(by_id.items())], set[str]()
    for start in range(0, max(len(ordered), bool(entities)), _CHUNK):
        for id, unlinked in await _claim(tx, [] if start else entities, ordered[start : start + _CHUNK]):
            created.add(id)
            if unlinked and isinstance(name := by_id[id], EntityName):
                tx.learned.append(name)
    return created


async def _claim(tx: Transaction, entities: Sequence[str], names: Sequence[Name]) -> list[tuple[str, bool | None]]:
    return await tx.column(
        """
        CALL () { UNWIND $entities AS id MERGE (e:Entity {id: id}) SET e.id = e.id }
        UNWIND $names AS new
        MERGE (n:Name {id: new.id}) ON CREATE SET n = new
        SET n.text = n.text
        WITH n, new WHERE n.known_from = new.known_from
        CALL (n) { MATCH (e:Entity {id: n.entity_id}) MERGE (n)-[:NAMES]->(e) }
        RETURN [n.id, n.unlinked]
        """,
        entities=entities,
        names=[name.model_dump() | (_indexed(name) if name.stated else {}) for name in names],
    )


def _indexed(name: Name) -> dict[str, object]:
    """What finds a stated name: from the words of a new text, and for `backlinks`."""
    return {"head": name.norm.split(" ")[0], "learned": now(), "unlinked": True}


async def of_entities(graph: Reader, view: View, entity_ids: Sequence[str]) -> list[EntityName]:
    found = await graph.column(
        "MATCH (e:Entity)<-[:NAMES]-(n:Name) WHERE e.id IN $ids AND KNOWN(n) RETURN properties(n)",
        view,
        ids=entity_ids,
    )
    return [EntityName.model_validate(name) for name in found]


async def spelled(graph: Reader, view: View, norms: Sequence[str]) -> list[EntityName]:
    """The names of entities that have one of these normalised forms."""
    found = await graph.column(
        """
        MATCH (n:Name) WHERE n.norm IN $norms AND n.entity_id IS NOT NULL AND KNOWN(n)
        RETURN properties(n)
        """,
        view,
        norms=norms,
    )
    return [EntityName.model_validate(name) for name in found]


async def in_use(graph: Reader, view: View, name_ids: Sequence[str]) -> set[str]:
    return set(await graph.column(f"MATCH (n:Name) WHERE n.id IN $ids AND {_IN_USE} RETURN n.id", view, ids=name_ids))


async def stated_starting_with(graph: Reader, audiences: Sequence[str], words: Sequence[str]) -> list[EntityName]:
    """The stated names in these audiences whose first word is among these."""
    found = await graph.column(
        "MATCH (n:Name) WHERE n.audience IN $audiences AND n.head IN $words RETURN properties(n)",
        audiences=audiences,
        words=words,
    )
    return [EntityName.model_validate(name) for name in found]


async def entity_ids(graph: Reader, view: View, types: Sequence[str], wanted: Slice) -> list[str]:
    return await graph.column(
        f"""
        MATCH (e:Entity)
        WHERE e.id > $after AND EXISTS {{ (e)<-[:NAMES]-(n) WHERE n.type IN $types AND KNOWN(n) AND {_IN_USE} }}
        RETURN e.id ORDER BY e.id LIMIT $limit
        """,
        view,
        types=types,
        after=wanted.after[1],
        limit=wanted.first + 1,
    )


async def mentioned_by(graph: Reader, view: View, ids: Sequence[str]) -> dict[str, list[str]]:
    """The ids of the entities that each record mentions."""
    found = await graph.column(
        """
        MATCH (s:Searchable)-[:MENTIONS|SAID_BY|WRITTEN_BY]->(n:Name)
        WHERE s.id IN $ids AND READABLE(s) AND n.entity_id IS NOT NULL
        WITH s, collect(DISTINCT n.entity_id) AS entities
        RETURN [s.id, entities]
        """,
        view,
        ids=ids,
    )
    return dict(found)
