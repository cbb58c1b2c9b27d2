"""The fields that say which entities are one."""

import strawberry

from tenure.api.connections import PAGE, Connection, connect, slice_of
from tenure.api.lens import Lens, required
from tenure.api.nodes.entities import Entity
from tenure.api.nodes.node import Written
from tenure.api.scalars import ID, EntityRef, KnownAt, Spaces
from tenure.api.session import Info, request_of
from tenure.memory import merging
from tenure.ontology import records


@strawberry.type(description="A claim that one entity is another. Both are shown as they are apart.")
class Match(Written):
    stamp: strawberry.Private[records.Match]
    lens: strawberry.Private[Lens]
    id: ID
    merged: bool = strawberry.field(description="False while it waits for review.")
    reason: str

    @classmethod
    def of(cls, lens: Lens, match: records.Match) -> "Match":
        return cls(stamp=match, lens=lens, id=match.id, merged=match.merged, reason=match.reason)

    @strawberry.field
    async def entity(self) -> Entity:
        return Entity.of(self.lens, await required(self.lens.entity_apart, self.stamp.entity_id))

    @strawberry.field
    async def into(self) -> Entity:
        return Entity.of(self.lens, await required(self.lens.entity_apart, self.stamp.into_id))


@strawberry.type
class MergeQueries:
    @strawberry.field(description="Likely matches that wait for review, or with `merged` the merges. Oldest first.")
    async def matches(
        self,
        info: Info,
        merged: bool = False,
        spaces: Spaces = None,
        known_at: KnownAt = None,
        first: int = PAGE,
        after: str | None = None,
    ) -> Connection[Match]:
        lens = await info.context.lens(spaces, None, known_at)
        page = await merging.listed(lens.memory, lens.view, slice_of(first, after), merged=merged)
        return connect(page, lambda match: Match.of(lens, match))


@strawberry.type
class MergeMutations:
    @strawberry.field(
        description="Merge in `space`, or else in every writable space that names both. From an untrusted agent it "
        "only goes to the review list. Returns the entity that was joined."
    )
    async def merge(
        self,
        info: Info,
        entity: EntityRef,
        into: EntityRef,
        reason: str | None = None,
        space: str | None = None,
        idempotency_key: str | None = None,
    ) -> Entity:
        session, request = info.context, request_of(info, idempotency_key)
        id = await merging.merge(
            session.memory, session.agent, request, entity.parsed(), into.parsed(), space, reason or ""
        )
        return await _entity(info, id)

    @strawberry.field(description="Undo the merge of this entity, in `space` or else in every writable one.")
    async def unmerge(
        self, info: Info, entity: EntityRef, space: str | None = None, idempotency_key: str | None = None
    ) -> Entity:
        session, request = info.context, request_of(info, idempotency_key)
        return await _entity(
            info, await merging.unmerge(session.memory, session.agent, request, entity.parsed(), space)
        )

    @strawberry.field(description="Take a match off the review list: the two are not one.")
    async def dismiss_match(self, info: Info, id: ID, idempotency_key: str | None = None) -> Match:
        session = info.context
        match = await merging.dismiss(session.memory, session.agent, request_of(info, idempotency_key), id)
        return Match.of(await session.lens(None, None, None), match)


async def _entity(info: Info, id: str) -> Entity:
    lens = await info.context.lens(None, None, None)
    return Entity.of(lens, await required(lens.entity, id))
