"""The facts and decisions that are read from sources, and the names in them, many at a time."""

from collections.abc import Sequence

from tenure.graph import searchables
from tenure.graph.matches import match_scope
from tenure.graph.store import Reader, Transaction
from tenure.ontology.records import EntityName, Searchable
from tenure.ontology.times import FOREVER, Instant


async def read_from(graph: Reader, source_ids: Sequence[str], since: Instant) -> list[Searchable]:
    """What was read from the revisions that were known until `since` or later. Also facts that users retracted."""
    found = await graph.column(
        """
        MATCH (s:Source)<-[:OF]-(r:Revision) WHERE s.id IN $ids AND r.known_to >= $since
        MATCH (r)<-[:IN]-(:Passage)<-[:EVIDENCE]-(n) WHERE n.source_id = s.id AND (n:Fact OR n.known_to = $forever)
        WITH DISTINCT n
        RETURN FIELDS(n)
        """,
        ids=source_ids,
        since=since,
        forever=FOREVER,
    )
    return [searchables.parse(fields) for fields in found]


async def ground(tx: Transaction, pairs: Sequence[tuple[str, str]], at: Instant) -> None:
    """Link each record to a passage that says it."""
    await tx.column(
        """
        UNWIND $pairs AS pair
        MATCH (n:Searchable {id: pair[0]}) MATCH (p:Searchable {id: pair[1]})
        CREATE (n)-[:EVIDENCE {known_from: $at}]->(p)
        """,
        pairs=pairs,
        at=at,
    )


async def enrol(tx: Transaction, names: Sequence[tuple[EntityName, str, Sequence[str]]]) -> None:
    """Index new names, each with its family and terms, for matching. They last only while a record uses them."""
    await tx.column(
        """
        UNWIND $rows AS row
        MATCH (n:Name {id: row[0]})
        SET n.released = true, n.match_scope = row[1], n.match_terms = row[2]
        """,
        rows=[(name.id, match_scope(name.audience, family), " ".join(terms)) for name, family, terms in names],
    )


async def has_names(graph: Reader, audience: str, family: str) -> bool:
    """Whether there is anything to compare a new name with."""
    found = await graph.column(
        "CALL db.index.fulltext.queryNodes('name_text', $text, {limit: 1}) YIELD node RETURN node.id",
        text=f"match_scope:{match_scope(audience, family)}",
    )
    return bool(found)


async def alike(
    graph: Reader, audience: str, family: str, terms: Sequence[Sequence[str]], limit: int
) -> list[list[str]]:
    """For each list of terms, which are ours and not a user's, the spellings of the names that share most of them."""
    scope = match_scope(audience, family)
    return await graph.column(
        """
        UNWIND $texts AS text
        RETURN COLLECT {
            CALL db.index.fulltext.queryNodes('name_text', text, {limit: $limit}) YIELD node RETURN node.text
        }
        """,
        texts=[f"+match_scope:{scope}^0 +match_terms:({' '.join(some)})" for some in terms],
        limit=limit,
    )
