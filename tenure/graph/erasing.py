"""The only statements that destroy records."""

from collections.abc import Mapping, Sequence

from tenure.graph.store import Transaction
from tenure.graph.traces import TRACE, Trace
from tenure.ontology.times import FOREVER


async def delete(tx: Transaction, traces: Sequence[Trace]) -> None:
    """Also deletes each source, decision and entity that is left with no revision, version or name."""
    # Neo4j gives a deleted node's element id to a new one, so a trace from an earlier transaction is checked.
    owners = await tx.column(
        """
        UNWIND $nodes AS node
        MATCH (n) WHERE elementId(n) = node[0] AND n.id = node[1]
        CALL (n) {
            FILTER n.known_to <> $forever
            MATCH (n)-[link:MENTIONS|TITLED]->(name)
            SET name.retired = name.retired - CASE WHEN link:MENTIONS THEN 1 ELSE 0 END,
                name.retired_titles = name.retired_titles - CASE WHEN link:TITLED THEN 1 ELSE 0 END
        }
        LET owners = COLLECT { MATCH (n)-[:OF|NAMES|CITES]->(owner) RETURN elementId(owner) }
        DETACH DELETE n
        WITH owners
        UNWIND owners AS owner
        RETURN DISTINCT owner
        """,
        nodes=[(trace.element, trace.id) for trace in traces],
        forever=FOREVER,
    )
    await tx.column(
        """
        UNWIND $owners AS element
        MATCH (n) WHERE elementId(n) = element
        SET n.id = n.id
        WITH n WHERE NOT EXISTS { (n)<-[:OF|NAMES|CITES]-() }
        CALL (n) { MATCH (n)-[showed:SHOWED]->() DELETE showed }
        FILTER NOT n:Receipt
        DETACH DELETE n
        """,
        owners=owners,
    )


async def declare(tx: Transaction, name_ids: Sequence[str]) -> None:
    """Mark names that were added for their own sake, so that they outlive the records that use them."""
    await tx.column("MATCH (n:Name) WHERE n.id IN $ids SET n.declared = true", ids=name_ids)


async def release_names(tx: Transaction, record_ids: Sequence[str]) -> list[str]:
    """The ids of the names that these records hold up.

    A stated name that one of them claimed becomes `released`: from now on it lasts only while a record uses it.
    """
    return await tx.column(
        """
        MATCH (record:Searchable) WHERE record.id IN $ids
        CALL (record) {
            MATCH (record)-[:MENTIONS|TITLED|SAID_BY|WRITTEN_BY]->(name:Name) RETURN name
          UNION
            MATCH (record)-[:SUBJECT|OBJECT|ABOUT|DECIDED_BY]->(:Entity)<-[:NAMES]-(name {audience: record.audience})
            WHERE record.source_id IS NULL AND name.stated AND name.key IS NULL
            SET name.released = true
            RETURN name
        }
        RETURN DISTINCT name.id
        """,
        ids=record_ids,
    )


async def unused_names(tx: Transaction, name_ids: Sequence[str]) -> list[Trace]:
    """Locks the names first, so that no writer starts to use one that is then deleted."""
    found = await tx.column(
        """
        MATCH (n:Name) WHERE n.id IN $ids
        WITH n ORDER BY n.id
        SET n.text = n.text
        WITH n WHERE NOT EXISTS { (n)<--() } AND (NOT n.stated OR (
            n.released AND n.declared IS NULL
            AND NOT EXISTS { (n)-[:NAMES]->()<-[:SUBJECT|OBJECT|ABOUT|DECIDED_BY]-({audience: n.audience}) }
            AND NOT EXISTS {
                (n)-[:NAMES]->()<-[:MATCHES]-(m {audience: n.audience, into_id: n.entity_id, known_to: $forever})
                WHERE m.merged
            }
        ))
        RETURN """
        + TRACE,
        ids=name_ids,
        forever=FOREVER,
    )
    return [Trace.model_validate(fields) for fields in found]


async def matches_without(tx: Transaction, name_ids: Sequence[str]) -> list[Trace]:
    """The matches whose readers could no longer name one of the two entities once these names are gone."""
    found = await tx.column(
        """
        MATCH (name:Name)-[:NAMES]->(e)<-[:MATCHES]-(n {audience: name.audience}) WHERE name.id IN $ids
          AND NOT EXISTS { (e)<-[:NAMES]-(other {audience: name.audience}) WHERE NOT other.id IN $ids }
        WITH DISTINCT n
        RETURN """
        + TRACE,
        ids=name_ids,
    )
    return [Trace.model_validate(fields) for fields in found]


async def clear_tasks(tx: Transaction, receipt_ids: Sequence[str]) -> None:
    await tx.column("MATCH (r:Receipt) WHERE r.id IN $ids REMOVE r.task", ids=receipt_ids)


async def clear_corrections(tx: Transaction, fact_ids: Sequence[str]) -> None:
    """A fact that one of these corrected stays retracted, but the reason spoke of its replacement."""
    await tx.column(
        "MATCH (a:Amendment) WHERE a.replacement_id IN $ids SET a.reason = '' REMOVE a.replacement_id", ids=fact_ids
    )


async def answers_with_failures(tx: Transaction) -> dict[str, str]:
    """By request id. A bulk write's problems are the only stored answers that hold more than ids and counts."""
    found = await tx.column(
        "MATCH (r:Request) WHERE any(mark IN $marks WHERE r.answer CONTAINS mark) RETURN [r.id, r.answer]",
        marks=['"failed": {"', '"skipped": {"', '"warnings": {"'],
    )
    return dict(found)


async def replace_answers(tx: Transaction, answers: Mapping[str, str]) -> None:
    await tx.column(
        "UNWIND $rows AS row MATCH (r:Request {id: row[0]}) SET r.answer = row[1]", rows=list(answers.items())
    )
