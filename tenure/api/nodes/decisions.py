"""Decisions."""

from __future__ import annotations

from collections.abc import Sequence

import strawberry

from tenure.api.lens import Lens, all_of
from tenure.api.nodes import contexts, entities, sources
from tenure.api.nodes.lazy import LazyEntity, LazyReceipt, LazySource
from tenure.api.nodes.node import Node, Written
from tenure.api.scalars import Time
from tenure.memory.standing import Standing
from tenure.ontology.records import DecisionVersion
from tenure.ontology.vocabulary import DecisionStatus


@strawberry.type(description="Something that was decided, proposed or turned down.")
class Decision(Node, Written):
    standing: strawberry.Private[Standing]
    key: str = strawberry.field(description="The key of its record, or else its id.")
    title: str
    rationale: str
    status: DecisionStatus
    status_text: str | None = strawberry.field(description="The status as it was written.")
    in_force: bool
    decided_at: Time | None
    ended_at: Time | None
    alternatives: list[str] = strawberry.field(description="Options that were considered and not chosen.")
    authors: list[str]
    deciders: list[str]

    @classmethod
    def of(cls, lens: Lens, standing: Standing) -> Decision:
        version = standing.version
        return cls(
            id=version.decision_id,
            lens=lens,
            stamp=version,
            standing=standing,
            key=version.key,
            title=version.title,
            rationale=version.rationale,
            status=standing.status,
            status_text=version.status_text,
            in_force=standing.in_force,
            decided_at=standing.decided_at,
            ended_at=standing.ended_at,
            alternatives=list(version.alternatives),
            authors=list(version.authors),
            deciders=list(version.deciders),
        )

    async def _linked(self, versions: Sequence[DecisionVersion]) -> list[Decision]:
        found = await all_of(self.lens.decision, [version.decision_id for version in versions])
        return [Decision.of(self.lens, standing) for standing in found]

    @strawberry.field
    async def about(self) -> list[LazyEntity]:
        found = await all_of(self.lens.entity, self.standing.version.about)
        return [entities.Entity.of(self.lens, entity) for entity in dict.fromkeys(found)]

    @strawberry.field(description="What it replaces, or would replace if it were adopted.")
    async def supersedes(self) -> list[Decision]:
        return await self._linked(self.standing.supersedes)

    @strawberry.field(description="Its successors. Empty while it is in force.")
    async def superseded_by(self) -> list[Decision]:
        return await self._linked(self.standing.superseded_by)

    @strawberry.field(description="What it amends, extends or replaces in part.")
    async def amends(self) -> list[Decision]:
        return await self._linked(self.standing.amends)

    @strawberry.field
    async def amended_by(self) -> list[Decision]:
        return await self._linked(self.standing.amended_by)

    @strawberry.field(description="The decision record that it was read from.")
    async def source(self) -> LazySource | None:
        id = self.standing.version.source_id
        revision = await self.lens.source.load(id) if id else None
        return sources.Source.of(self.lens, revision) if revision else None

    @strawberry.field(description="The sources and passages that support it.")
    async def evidence(self) -> list[Node]:
        return await sources.evidence_for(self.lens, self.standing.version.id)

    @strawberry.field(description="The context that its author cited.")
    async def receipt(self) -> LazyReceipt | None:
        return await contexts.cited(self.lens, self.standing.version.receipt_id)
