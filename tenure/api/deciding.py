"""The fields that say what became of a decision."""

from dataclasses import replace
from typing import Annotated

import strawberry

from tenure.api.lens import Lens, required
from tenure.api.nodes.decisions import Decision
from tenure.api.scalars import ID, AsOf, KnownAt, Spaces, Time
from tenure.api.session import Info, request_of
from tenure.context import builder
from tenure.context.task import Options
from tenure.memory import verdicts
from tenure.ontology.times import Instant
from tenure.ontology.vocabulary import DecisionStatus, ItemKind, Trust, Verdict

At = Annotated[Time | None, strawberry.argument(description="From when it holds. Default: now.")]


@strawberry.type
class DecidingQueries:
    @strawberry.field(description="Decisions of any status that are like the situation, best first.")
    async def precedents(
        self,
        info: Info,
        situation: str,
        limit: int = 5,
        spaces: Spaces = None,
        as_of: AsOf = None,
        known_at: KnownAt = None,
    ) -> list[Decision]:
        lens = await info.context.lens(spaces, as_of, known_at)
        found = await builder.search(lens.memory, lens.view, situation, limit, Options(kinds=(ItemKind.DECISION,)))
        return [Decision.of(lens, item.standing) for item in found if item.standing]


@strawberry.type
class DecidingMutations:
    @strawberry.field(description="Adopt a proposal. An untrusted one takes an operator, and becomes trusted.")
    async def accept_decision(
        self, info: Info, id: ID, reason: str | None = None, at: At = None, idempotency_key: str | None = None
    ) -> Decision:
        return await _change(info, id, DecisionStatus.ACCEPTED, reason, at, idempotency_key)

    @strawberry.field(description="Turn a proposal down. An untrusted one takes an operator.")
    async def reject_decision(
        self, info: Info, id: ID, reason: str | None = None, at: At = None, idempotency_key: str | None = None
    ) -> Decision:
        return await _change(info, id, DecisionStatus.REJECTED, reason, at, idempotency_key)

    @strawberry.field(description="Take a proposal back. An untrusted one takes its author or an operator.")
    async def withdraw_decision(
        self, info: Info, id: ID, reason: str | None = None, at: At = None, idempotency_key: str | None = None
    ) -> Decision:
        return await _change(info, id, DecisionStatus.WITHDRAWN, reason, at, idempotency_key)

    @strawberry.field(description="End an accepted decision that has no successor.")
    async def deprecate_decision(
        self, info: Info, id: ID, reason: str | None = None, at: At = None, idempotency_key: str | None = None
    ) -> Decision:
        return await _change(info, id, DecisionStatus.DEPRECATED, reason, at, idempotency_key)

    @strawberry.field(description="Say that the decision `by` replaces this one. Returns this one.")
    async def supersede_decision(self, info: Info, id: ID, by: ID, idempotency_key: str | None = None) -> Decision:
        session, request = info.context, request_of(info, idempotency_key)
        await verdicts.supersede(session.memory, session.agent, request, id, by)
        return await _decision(info, id)

    @strawberry.field(description="Say how a decision turned out. Returns the decision.")
    async def record_outcome(
        self,
        info: Info,
        id: ID,
        verdict: Verdict,
        reason: str | None = None,
        at: At = None,
        trust: Trust | None = None,
        idempotency_key: str | None = None,
    ) -> Decision:
        session, request = info.context, request_of(info, idempotency_key)
        await verdicts.record_outcome(session.memory, session.agent, request, id, verdict, reason or "", at, trust)
        return await _decision(info, id)


async def _change(
    info: Info, id: str, status: DecisionStatus, reason: str | None, at: Instant | None, key: str | None
) -> Decision:
    session = info.context
    await verdicts.change_status(session.memory, session.agent, request_of(info, key), id, status, at, reason or "")
    return await _decision(info, id)


async def _decision(info: Info, id: str) -> Decision:
    """As it stands once its last status has begun, so that the answer shows what was stored."""
    lens = await info.context.lens(None, None, None)
    standing = await required(lens.decision, id)
    if (begins := standing.version.status_times[-1]) > lens.view.as_of:
        lens = Lens(lens.memory, lens.agent, replace(lens.view, as_of=begins))
        standing = await required(lens.decision, id)
    return Decision.of(lens, standing)
