"""Identities and the hashes of their tokens."""

from dataclasses import dataclass
from typing import Any

from tenure.graph.audiences import Audience
from tenure.graph.ids import random_id
from tenure.graph.paging import Slice
from tenure.graph.store import Reader, Transaction
from tenure.ontology.grants import Agent, AgentChange, AgentChangeKind
from tenure.ontology.records import Receipt, Shape
from tenure.ontology.times import FOREVER, Instant, now

# No hash begins so, which keeps `by_token` from ever finding a token that has been rotated.
_ROTATED = "rotated_"
_UNHELD = "unheld_"
_GRANTS = {"read", "write", "tools", "trusted"}


@dataclass(frozen=True, slots=True)
class Registered:
    """An agent is revoked while it has no token."""

    agent: Agent
    added_at: Instant
    revoked: bool


class Admission(Shape):
    """An agent, with what most of its requests need next and would otherwise pay a round trip for.

    `audiences` are those of the spaces that it is granted, unless a grant has a wildcard. `outcomes_due` says
    whether any call has ended and is not yet findable. `latest` is the last context of an agent that has tools, which
    its calls are likely to cite.
    """

    agent: Agent
    ontology_version: int
    audiences: tuple[Audience, ...] | None
    outcomes_due: bool
    latest: Receipt | None


async def by_token(graph: Reader, token_hash: str) -> Admission | None:
    found = await graph.column(
        """REPEATABLE
        MATCH (:Token {id: $hash})-[:FOR]->(a:Agent) MATCH (s:Store {id: 'tenure'})
        LET spaces = a.read + a.write + ['calls/' + a.name], name = a.name
        OPTIONAL CALL (a, name) {
            FILTER a.tools <> []
            // Only in this form does the index give the order.
            CALL (name) {
                MATCH (r:Receipt) USING INDEX r:Receipt(author, known_from) WHERE r.author = name AND r.known_from > 0
                RETURN r ORDER BY r.author DESC, r.known_from DESC LIMIT 1
            }
            FILTER coalesce(size(r.task), 0) <= 2000
            RETURN properties(r) AS latest
        }
        RETURN {
            agent: a{.*, controls: {policy_id: s.policy_id, fleet_stop: s.stop, stop: a.stop,
                                    calls_per_minute: a.calls_per_minute, spend_per_day: a.spend_per_day}},
            ontology_version: coalesce(s.ontology_version, 0),
            audiences: CASE WHEN none(space IN spaces WHERE space ENDS WITH '*')
                THEN COLLECT { MATCH (n:Audience) WHERE n.space IN spaces RETURN properties(n) } END,
            outcomes_due: EXISTS { MATCH (c:ToolCall) WHERE c.due >= 0 AND c.ended_at < $forever },
            latest: latest
        }
        """,
        hash=token_hash,
        forever=FOREVER,
    )
    return Admission.model_validate(found[0]) if found else None


async def create(tx: Transaction, agent: Agent, author: str) -> bool:
    """False if the name is taken."""
    at = now()
    [created] = await tx.column(
        """
        MERGE (a:Agent {id: $new.id}) ON CREATE SET a = $new, a.author = $author, a.known_from = $at
        SET a.id = a.id
        RETURN a.known_from = $at
        """,
        new=agent.model_dump(),
        author=author,
        at=at,
    )
    return bool(created)


async def set_token(tx: Transaction, agent_id: str, token_hash: str, holder: str) -> None:
    """An agent has one token for each holder, so a new one ends the holder's last."""
    await tx.column(
        """
        MATCH (a:Agent {id: $agent})
        CALL (a) { MATCH (old:Token {holder: $holder})-[:FOR]->(a) WHERE old.id <> $hash DETACH DELETE old }
        MERGE (t:Token {id: $hash}) SET t.holder = $holder
        MERGE (t)-[:FOR]->(a)
        """,
        agent=agent_id,
        hash=token_hash,
        holder=holder,
    )


async def admit_without_token(tx: Transaction, agent_id: str) -> None:
    """An agent that only the kernel runs is not revoked, although nobody can sign in as it."""
    await set_token(tx, agent_id, _UNHELD + agent_id, holder=agent_id)


async def is_without_token(graph: Reader, agent_id: str) -> bool:
    return await holder_of(graph, _UNHELD + agent_id) is not None


async def holder_of(graph: Reader, token_hash: str) -> str | None:
    found = await graph.column("MATCH (t:Token {id: $hash}) RETURN t.holder", hash=token_hash)
    return found[0] if found else None


async def drop_tokens(tx: Transaction, agent_id: str) -> None:
    await tx.column("MATCH (t:Token)-[:FOR]->(:Agent {id: $agent}) DETACH DELETE t", agent=agent_id)


async def keep_for_retry(tx: Transaction, agent_id: str, token_hash: str, request_id: str, until: Instant) -> None:
    """Note which request rotated this token. The agent's next token, or its revocation, ends the note."""
    await tx.column(
        """
        MATCH (a:Agent {id: $agent})
        CREATE (:Token {id: $id, holder: $agent, request: $request, until: $until})-[:FOR]->(a)
        """,
        agent=agent_id,
        id=_ROTATED + token_hash,
        request=request_id,
        until=until,
    )


async def by_rotated_token(graph: Reader, token_hash: str) -> tuple[Agent, str, int] | None:
    """Whose token it was, the request that rotated it and the ontology's version, while that may be retried."""
    found = await graph.column(
        """
        MATCH (t:Token {id: $id})-[:FOR]->(a:Agent) WHERE t.until > $now MATCH (s:Store {id: 'tenure'})
        RETURN [properties(a), t.request, coalesce(s.ontology_version, 0)]
        """,
        id=_ROTATED + token_hash,
        now=now(),
    )
    return (Agent.model_validate(found[0][0]), found[0][1], found[0][2]) if found else None


async def lock(tx: Transaction, agent_id: str) -> None:
    await tx.column("MATCH (a:Agent {id: $id}) SET a.id = a.id", id=agent_id)


async def by_id(graph: Reader, id: str) -> Registered | None:
    found = await graph.column(
        "MATCH (a:Agent {id: $id}) RETURN [properties(a), NOT EXISTS { (:Token)-[:FOR]->(a) }]", id=id
    )
    return _registered(*found[0]) if found else None


async def with_definitions(graph: Reader) -> dict[str, Agent]:
    found = await graph.column("MATCH (a:Agent) WHERE a.definition_id IS NOT NULL RETURN properties(a)")
    return {fields["id"]: Agent.model_validate(fields) for fields in found}


async def listed(graph: Reader, wanted: Slice) -> list[Registered]:
    found = await graph.column(
        """
        MATCH (a:Agent) WHERE [a.known_from, a.id] > $after
        WITH a ORDER BY a.known_from, a.id LIMIT $limit
        RETURN [properties(a), NOT EXISTS { (:Token)-[:FOR]->(a) }]
        """,
        after=wanted.after,
        limit=wanted.first + 1,
    )
    return [_registered(*row) for row in found]


def _registered(fields: dict[str, Any], revoked: bool) -> Registered:
    return Registered(Agent.model_validate(fields), fields["known_from"], revoked)


async def record(tx: Transaction, agent: Agent, kind: AgentChangeKind, author: str) -> None:
    """Store the agent's grants, and add the change to its history. The agent must be locked."""
    grants = agent.model_dump(include=_GRANTS)
    change = AgentChange(id=random_id("chg"), kind=kind, author=author, known_from=now(), **grants)
    await tx.column(
        "MATCH (a:Agent {id: $agent}) SET a += $grants CREATE (c:AgentChange)-[:OF]->(a) SET c = $change",
        agent=agent.id,
        grants=grants,
        change=change.model_dump(),
    )


async def history(graph: Reader, agent_id: str, wanted: Slice) -> list[AgentChange]:
    found = await graph.column(
        """
        MATCH (c:AgentChange)-[:OF]->(:Agent {id: $agent}) WHERE [c.known_from, c.id] > $after
        RETURN properties(c) ORDER BY c.known_from, c.id LIMIT $limit
        """,
        agent=agent_id,
        after=wanted.after,
        limit=wanted.first + 1,
    )
    return [AgentChange.model_validate(fields) for fields in found]
