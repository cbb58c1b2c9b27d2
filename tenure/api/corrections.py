"""The fields that put facts right, and that say what changed."""

import strawberry

from tenure.api.connections import PAGE, Connection, connect, slice_of
from tenure.api.lens import required
from tenure.api.nodes.changes import Change
from tenure.api.nodes.facts import Fact
from tenure.api.scalars import ID, JSON, AsOf, EntityRef, KnownAt, Spaces, Time
from tenure.api.session import Info, request_of
from tenure.memory import changes, corrections, histories
from tenure.memory.facts import Assertion
from tenure.ontology.times import now


@strawberry.type(description="Two facts that say different things about the same time.")
class FactConflict:
    first: Fact
    second: Fact = strawberry.field(description="The one that was recorded later.")


@strawberry.type
class CorrectionQueries:
    @strawberry.field(description="What began, ended or was put right from `since` up to `until` (default: now).")
    async def changes(
        self,
        info: Info,
        since: Time,
        until: Time | None = None,
        spaces: Spaces = None,
        known_at: KnownAt = None,
        first: int = PAGE,
        after: str | None = None,
    ) -> Connection[Change]:
        until = max(since, now()) if until is None else until
        lens = await info.context.lens(spaces, max(until, now()), known_at)
        page = await changes.in_period(lens.memory, lens.view, since, until, slice_of(first, after))
        return connect(page, lambda change: Change.of(lens, change))

    @strawberry.field(description="The changes to an entity's facts and decisions up to `asOf`, oldest first.")
    async def timeline(
        self,
        info: Info,
        entity: EntityRef,
        spaces: Spaces = None,
        as_of: AsOf = None,
        known_at: KnownAt = None,
        first: int = PAGE,
        after: str | None = None,
    ) -> Connection[Change]:
        lens = await info.context.lens(spaces, as_of, known_at)
        page = await changes.of_entity(lens.memory, lens.view, entity.parsed(), slice_of(first, after))
        return connect(page, lambda change: Change.of(lens, change))

    @strawberry.field(description="The conflicts that nobody has settled, whatever time they are about.")
    async def conflicts(
        self, info: Info, spaces: Spaces = None, known_at: KnownAt = None, first: int = PAGE, after: str | None = None
    ) -> Connection[FactConflict]:
        lens = await info.context.lens(spaces, None, known_at)
        page = await histories.conflicts(lens.memory, lens.view, slice_of(first, after))
        return connect(page, lambda pair: FactConflict(first=Fact.of(lens, pair[0]), second=Fact.of(lens, pair[1])))


@strawberry.type
class CorrectionMutations:
    @strawberry.field(description="The fact stopped being true at `at` (default: now).")
    async def end_fact(
        self, info: Info, id: ID, at: Time | None = None, reason: str | None = None, idempotency_key: str | None = None
    ) -> Fact:
        session, request = info.context, request_of(info, idempotency_key)
        return await _fact(info, await corrections.end(session.memory, session.agent, request, id, at, reason or ""))

    @strawberry.field(description="The fact was never true. `knownAt` still shows that it was believed.")
    async def retract_fact(
        self, info: Info, id: ID, reason: str | None = None, idempotency_key: str | None = None
    ) -> Fact:
        session, request = info.context, request_of(info, idempotency_key)
        return await _fact(info, await corrections.retract(session.memory, session.agent, request, id, reason or ""))

    @strawberry.field(description="Retract the fact, and state it again with the parts given. Returns the new fact.")
    async def correct_fact(
        self,
        info: Info,
        id: ID,
        object: EntityRef | None = None,
        value: JSON | None = None,
        valid_from: Time | None = None,
        valid_to: Time | None = None,
        evidence: list[ID] | None = None,
        reason: str | None = None,
        idempotency_key: str | None = None,
    ) -> Fact:
        session, request = info.context, request_of(info, idempotency_key)
        parts = Assertion("", "", object.parsed() if object else None, value, valid_from, valid_to, evidence or ())
        return await _fact(
            info, await corrections.correct(session.memory, session.agent, request, id, parts, reason or "")
        )

    @strawberry.field(
        description="This fact is right. Those in conflict with it end where it begins, or are retracted."
    )
    async def settle_conflict(
        self, info: Info, id: ID, reason: str | None = None, idempotency_key: str | None = None
    ) -> Fact:
        session, request = info.context, request_of(info, idempotency_key)
        return await _fact(info, await corrections.settle(session.memory, session.agent, request, id, reason or ""))


async def _fact(info: Info, id: str) -> Fact:
    lens = await info.context.lens(None, None, None)
    return Fact.of(lens, await required(lens.fact, id))
