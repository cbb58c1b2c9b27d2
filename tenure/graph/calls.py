"""Tool calls, their payloads and their outcomes. Each step of a call is one statement, and so one round trip."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tenure import logs, metrics
from tenure.graph.audiences import Audience
from tenure.graph.paging import Slice
from tenure.graph.store import Reader
from tenure.graph.view import View
from tenure.graph.workspaces import RECORD_ARTIFACTS, artifact_rows
from tenure.ontology.audit import Event, EventKind
from tenure.ontology.records import Call, Outcome, Payload, Proposal
from tenure.ontology.times import FOREVER, Instant, now
from tenure.ontology.vocabulary import CallStatus
from tenure.ontology.workspaces import Artifact


@dataclass(frozen=True, slots=True)
class Step:
    """A call's next state, and all that is committed with it: the receipt that it `cites`, and a new `audience`."""

    call: Call
    payloads: Sequence[Payload] = ()
    events: Sequence[Event] = ()
    artifacts: Sequence[Artifact] = ()
    proposal: Proposal | None = None
    audience: Audience | None = None
    cites: str | None = None


# What goes with a step of the call `c`. The receipt is linked as in `lineage.cite`.
_ATTACH = (
    RECORD_ARTIFACTS
    + """
    FOREACH (fields IN @new_audiences | MERGE (a:Audience {id: fields.id}) ON CREATE SET a = fields)
    FOREACH (fields IN @payloads | CREATE (c)-[:HAS]->(p:Payload) SET p = fields)
    FOREACH (fields IN @proposals | CREATE (c)<-[:HOLDS]-(p:Proposal) SET p = fields)
    FOREACH (fields IN @events | CREATE (e:AuditEvent) SET e = fields)
    CALL (c) {
        UNWIND @receipts AS id
        MATCH (r:Receipt {id: id}) SET r.id = r.id
        WITH r, NOT EXISTS { (r)<-[:CITES]-() } AS first
        MERGE (c)-[:CITES]->(r)
        WITH r, first WHERE first
        MATCH (shown:Searchable) WHERE shown.id IN r.shown
        WITH r, shown ORDER BY shown.id
        CREATE (r)-[:SHOWED]->(shown)
    }
"""
)


def _attached(step: Step) -> dict[str, object]:
    return {
        "new_audiences": [step.audience.model_dump()] if step.audience else [],
        "payloads": [payload.model_dump(exclude_none=True) for payload in step.payloads],
        "proposals": [step.proposal.model_dump(exclude_none=True)] if step.proposal else [],
        "events": [event.properties() for event in step.events],
        "artifacts": artifact_rows(step.artifacts),
        "receipts": [step.cites] if step.cites else [],
    }


def _count(step: Step) -> None:
    """Once the step has been taken. Every step of every call passes here."""
    call = step.call
    for event in step.events:
        if event.kind == EventKind.VERDICT:
            metrics.verdict(event.action)
        elif event.kind == EventKind.OUTCOME:
            metrics.call(event.action, call.verdict)
        with logs.about(run=call.run_id, call=call.id):
            logs.activity.info("%s %s", event.kind, event.action)


async def begin(graph: Reader, step: Step) -> Call:
    """Create the call, or else change nothing and return the one that already has its id."""
    fields = step.call.model_dump(exclude_none=True)
    [earlier] = await graph.column(
        "MERGE (c:ToolCall {id: $id}) ON CREATE SET c = @call CALL (c) { FILTER c.known_from = $at"
        + _ATTACH
        + "} RETURN CASE WHEN c.known_from <> $at THEN properties(c) END",
        None,
        id=step.call.id,
        at=step.call.known_from,
        call=fields,
        **_attached(step),
    )
    if earlier is None:
        _count(step)
    return Call.model_validate(earlier or fields)


async def advance(graph: Reader, before: Call, step: Step, *unchanged: str) -> Call | None:
    """Take the step if the call still has the status, and the `unchanged` fields, that it had `before`.

    Of several servers that try, one gets the call and the others None. A payload replaces the last of its role.
    A call that has been erased keeps no text of its later steps, since a result may repeat the arguments.
    """
    old = before.model_dump()
    found = await graph.column(
        """
        MATCH (c:ToolCall {id: $id}) SET c.id = c.id
        WITH c WHERE all(name IN keys(@expected) WHERE c[name] = @expected[name])
        SET c += @changes
        CALL (c) {
            UNWIND @payloads AS new
            MATCH (c)-[:HAS]->(old:Payload) WHERE old.role = new.role AND old.known_to = $forever
            SET old.known_to = new.known_from
        }
        """
        + _ATTACH
        + """
        CALL (c) {
            FILTER NOT EXISTS { (c)-[:HAS]->(:Payload {role: 'arguments'}) }
            MATCH (c)-[:HAS]->(late:Payload|Artifact) DETACH DELETE late
        }
        RETURN properties(c)
        """,
        None,
        id=before.id,
        expected={name: old[name] for name in ("status", *unchanged)},
        changes={name: value for name, value in step.call.model_dump().items() if value != old[name]},
        forever=FOREVER,
        **_attached(step),
    )
    if not found:
        return None
    _count(step)
    return Call.model_validate(found[0])


async def extend(graph: Reader, ids: Sequence[str], deadline: Instant) -> None:
    """Say that these calls still run. One that has been given up for lost stays so until its outcome arrives."""
    await graph.column(
        """
        MATCH (c:ToolCall) WHERE c.id IN @ids
        WITH c ORDER BY c.id SET c.id = c.id
        WITH c WHERE c.status = 'running' AND c.due IS NOT NULL
        SET c.deadline = $deadline, c.due = $deadline
        """,
        ids=ids,
        deadline=deadline,
    )


async def due(graph: Reader, limit: int) -> list[Call]:
    found = await graph.column(
        "MATCH (c:ToolCall) WHERE c.due < $now RETURN properties(c) ORDER BY c.due LIMIT $limit", now=now(), limit=limit
    )
    return [Call.model_validate(fields) for fields in found]


async def awaited(graph: Reader, call: Call) -> bool:
    """Whether it is the work of a step that has not ended, in a run that has not."""
    [found] = await graph.column(
        """
        RETURN EXISTS {
            MATCH (r:Run {id: $run}) WHERE NOT r.status IN ['succeeded', 'failed', 'cancelled']
            MATCH (s:RunStep {run_id: $run}) WHERE s.subject_id IN [$id, $route] AND s.ended_at IS NULL
        }
        """,
        run=call.run_id,
        id=call.id,
        route=call.route_id,
    )
    return bool(found)


async def overtaken(graph: Reader, call: Call) -> bool:
    """Whether its agent, in the same scope, has changed anything by a later call."""
    [found] = await graph.column(
        """
        RETURN EXISTS {
            MATCH (c:ToolCall) WHERE c.author = $author AND c.known_from > $made AND c.agent_id = @agent
              AND c.effect <> 'read' AND c.status = 'succeeded'
        }
        """,
        author=call.author,
        agent=call.agent_id,
        made=call.known_from,
    )
    return bool(found)


async def stored(graph: Reader, id: str) -> tuple[Call, Mapping[str, Payload]] | None:
    """The call as it is stored, whoever may read it, and its current payloads by role."""
    found = await graph.column(
        """
        MATCH (c:ToolCall {id: $id})
        RETURN [properties(c), [(c)-[:HAS]->(p:Payload) WHERE p.known_to = $forever | properties(p)]]
        """,
        id=id,
        forever=FOREVER,
    )
    if not found:
        return None
    return Call.model_validate(found[0][0]), {fields["role"]: Payload.model_validate(fields) for fields in found[0][1]}


async def by_id(graph: Reader, view: View, ids: Sequence[str]) -> dict[str, Call]:
    found = await graph.column(
        "MATCH (c:ToolCall) WHERE c.id IN $ids AND CURRENT(c) RETURN properties(c)", view, ids=ids
    )
    return {fields["id"]: as_known(Call.model_validate(fields), view) for fields in found}


_WANTED = """
    AND CURRENT(c) AND (@tool IS NULL OR c.tool = @tool)
    AND (@status IS NULL OR @status = CASE
        WHEN c.ended_at <= $known_at THEN c.status
        WHEN c.proposal_id IS NOT NULL AND c.started_at > $known_at THEN 'pending'
        WHEN c.deadline < $moment AND NOT (c.repeatable AND c.due IS NOT NULL) THEN 'uncertain'
        ELSE 'running' END)
"""
_OLDEST_FIRST = f"""
    MATCH (c:ToolCall) WHERE c.known_from >= $after[0] AND [c.known_from, c.id] > $after {_WANTED}
    RETURN properties(c) ORDER BY c.known_from, c.id LIMIT $limit
"""
_NEWEST_FIRST = f"""
    MATCH (c:ToolCall) WHERE c.known_from <= $before AND [-c.known_from, c.id] > $after {_WANTED}
    RETURN properties(c) ORDER BY c.known_from DESC, c.id LIMIT $limit
"""


async def listed(
    graph: Reader, view: View, tool: str | None, status: CallStatus | None, wanted: Slice, *, newest_first: bool = False
) -> list[Call]:
    found = await graph.column(
        _NEWEST_FIRST if newest_first else _OLDEST_FIRST,
        view,
        before=min(-wanted.after[0], FOREVER),
        tool=tool,
        status=status,
        moment=min(view.known_at, now()),
        after=wanted.after,
        limit=wanted.first + 1,
    )
    return [as_known(Call.model_validate(fields), view) for fields in found]


def as_known(call: Call, view: View) -> Call:
    if call.ended_at <= view.known_at:
        return call
    if call.proposal_id and call.started_at > view.known_at:
        status = CallStatus.PENDING
    elif call.deadline < min(view.known_at, now()) and not (call.repeatable and call.due is not None):
        status = CallStatus.UNCERTAIN
    else:
        status = CallStatus.RUNNING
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
