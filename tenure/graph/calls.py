"""Tool calls, their payloads and their outcomes."""

from collections.abc import Sequence

from tenure.graph import searchables
from tenure.graph.paging import Slice
from tenure.graph.searchables import Indexed
from tenure.graph.store import Reader, Transaction
from tenure.graph.view import View
from tenure.ontology.records import Call, Outcome, Payload
from tenure.ontology.times import now
from tenure.ontology.vocabulary import CallStatus


async def begin(tx: Transaction, call: Call) -> Call:
    """Create the call, or return the one that already has its id."""
    [found] = await tx.column(
        "MERGE (c:ToolCall {id: $new.id}) ON CREATE SET c = $new RETURN properties(c)", new=call.model_dump()
    )
    return Call.model_validate(found)


async def attach(tx: Transaction, payload: Payload) -> None:
    await tx.column(
        "MATCH (c:ToolCall {id: $new.call_id}) CREATE (c)-[:HAS]->(p:Payload) SET p = $new",
        new=payload.model_dump(),
    )


async def end(tx: Transaction, call: Call, payload: Payload, outcome: Indexed[Outcome]) -> None:
    """Record how a call ended, unless that is already recorded."""
    running = await tx.column(
        """
        MATCH (c:ToolCall {id: $call.id}) SET c.id = c.id
        WITH c WHERE c.status = 'running'
        SET c = $call
        RETURN c.id
        """,
        call=call.model_dump(),
    )
    if running:
        await attach(tx, payload)
        await searchables.create(tx, [outcome])
        await tx.column(
            """
            MATCH (c:ToolCall {id: $call}) MATCH (o:Searchable {id: $outcome})
            CREATE (c)-[:HAS]->(o)
            WITH o
            MATCH (o)-[:MENTIONS]->()-[:NAMES]->(e)
            WITH DISTINCT o, e
            CREATE (o)-[:INVOLVES]->(e)
            """,
            call=call.id,
            outcome=outcome.record.id,
        )


async def by_id(graph: Reader, view: View, ids: Sequence[str]) -> dict[str, Call]:
    found = await graph.column(
        "MATCH (c:ToolCall) WHERE c.id IN $ids AND CURRENT(c) RETURN properties(c)", view, ids=ids
    )
    return {fields["id"]: _as_known(Call.model_validate(fields), view) for fields in found}


async def listed(graph: Reader, view: View, tool: str | None, status: CallStatus | None, wanted: Slice) -> list[Call]:
    found = await graph.column(
        """
        MATCH (c:ToolCall)
        WHERE c.known_from >= $after[0] AND [c.known_from, c.id] > $after AND CURRENT(c)
          AND ($tool IS NULL OR c.tool = $tool)
          AND ($status IS NULL OR $status = CASE WHEN c.ended_at <= $known_at THEN c.status
                                                 WHEN c.deadline < $moment THEN 'uncertain' ELSE 'running' END)
        RETURN properties(c) ORDER BY c.known_from, c.id LIMIT $limit
        """,
        view,
        tool=tool,
        status=status,
        moment=min(view.known_at, now()),
        after=wanted.after,
        limit=wanted.first + 1,
    )
    return [_as_known(Call.model_validate(fields), view) for fields in found]


def _as_known(call: Call, view: View) -> Call:
    if call.ended_at <= view.known_at:
        return call
    status = CallStatus.UNCERTAIN if call.deadline < min(view.known_at, now()) else CallStatus.RUNNING
    return call.model_copy(update={"status": status, "duration_ms": None, "cost": None})


async def payloads(graph: Reader, view: View, call_ids: Sequence[str]) -> list[Payload]:
    found = await graph.column(
        "MATCH (c:ToolCall)-[:HAS]->(p:Payload) WHERE c.id IN $ids AND KNOWN(p) RETURN properties(p)",
        view,
        ids=call_ids,
    )
    return [Payload.model_validate(fields) for fields in found]


async def outcomes(graph: Reader, view: View, call_id: str) -> list[Outcome]:
    found = await graph.column(
        "MATCH (:ToolCall {id: $id})-[:HAS]->(o:Outcome) WHERE READABLE(o) RETURN FIELDS(o)", view, id=call_id
    )
    return [Outcome.model_validate(fields) for fields in found]
