"""Claims that two entities are one: merges, and suggestions that wait for review."""

from collections.abc import Sequence

from tenure.graph.paging import Slice
from tenure.graph.store import Reader, Transaction
from tenure.graph.view import View
from tenure.ontology.records import EntityName, Match
from tenure.ontology.times import FOREVER, Instant


async def create(tx: Transaction, matches: Sequence[Match]) -> None:
    """Both entities of each must be locked."""
    await tx.column(
        """
        UNWIND $rows AS row
        MATCH (entity:Entity {id: row.entity_id}) MATCH (into:Entity {id: row.into_id})
        CREATE (entity)<-[:MATCHES]-(m:Match)-[:MATCHES]->(into) SET m = row
        """,
        rows=[match.model_dump() for match in matches],
    )


async def close(tx: Transaction, ids: Sequence[str], at: Instant, by: str) -> None:
    await tx.column(
        """
        MATCH (m:Match) WHERE m.id IN $ids SET m.id = m.id
        WITH m WHERE m.known_to = $forever
        SET m.known_to = $at, m.closed_by = $by
        """,
        ids=ids,
        at=at,
        by=by,
        forever=FOREVER,
    )


async def touching(graph: Reader, view: View, entity_ids: Sequence[str], *, merged: bool) -> list[Match]:
    [found] = await graph.column(
        """
        MATCH (e:Entity)<-[:MATCHES]-(m) WHERE e.id IN $ids AND m.merged = $merged AND KNOWN(m)
        WITH DISTINCT m
        RETURN collect(properties(m))
        """,
        view,
        ids=entity_ids,
        merged=merged,
    )
    return [Match.model_validate(fields) for fields in found]


async def by_id(graph: Reader, view: View, id: str) -> Match | None:
    """Also one that has been closed."""
    found = await graph.column("MATCH (m:Match {id: $id}) WHERE READABLE(m) RETURN properties(m)", view, id=id)
    return Match.model_validate(found[0]) if found else None


async def listed(graph: Reader, view: View, wanted: Slice, *, merged: bool) -> list[Match]:
    found = await graph.column(
        """
        MATCH (m:Match) WHERE m.known_from >= $after[0] AND [m.known_from, m.id] > $after
          AND m.merged = $merged AND KNOWN(m)
        RETURN properties(m) ORDER BY m.known_from, m.id LIMIT $limit
        """,
        view,
        merged=merged,
        after=wanted.after,
        limit=wanted.first + 1,
    )
    return [Match.model_validate(fields) for fields in found]


async def alike(graph: Reader, audience: str, family: str, terms: Sequence[str], limit: int) -> list[EntityName]:
    """The stated names in one audience that share most of these terms, which are ours and not a user's."""
    found = await graph.column(
        "CALL db.index.fulltext.queryNodes('name_text', $text, {limit: $limit}) YIELD node RETURN properties(node)",
        text=f"+match_scope:{match_scope(audience, family)}^0 +match_terms:({' '.join(terms)})",
        limit=limit,
    )
    return [EntityName.model_validate(fields) for fields in found]


async def index(tx: Transaction, name: EntityName, family: str, terms: Sequence[str]) -> None:
    await tx.column(
        "MATCH (n:Name {id: $id}) SET n.match_scope = $scope, n.match_terms = $terms",
        id=name.id,
        scope=match_scope(name.audience, family),
        terms=" ".join(terms),
    )


def match_scope(audience: str, family: str) -> str:
    return f"{audience}_{family.lower()}"
