"""Facts."""

from __future__ import annotations

import json

import strawberry

from tenure.api.connections import Connection, connect
from tenure.api.lens import Lens, required
from tenure.api.nodes import contexts, entities, sources
from tenure.api.nodes.lazy import LazyEntity, LazyReceipt
from tenure.api.nodes.node import Node, Written
from tenure.api.nodes.spans import Span
from tenure.api.scalars import JSON, Time
from tenure.graph.paging import Slice, page_of
from tenure.memory.timeline import Period
from tenure.ontology import records
from tenure.ontology.times import stated


@strawberry.type(description="A subject, a predicate, and either an object or a value.")
class Fact(Node, Written):
    stamp: strawberry.Private[records.Fact]
    predicate: str
    value: JSON | None
    text: str = strawberry.field(description="The fact as a sentence.")
    valid_from: Time | None = strawberry.field(description="Null if it holds from the beginning.")
    valid_to: Time | None = strawberry.field(description="Its stated end, or the start of the fact that followed it.")
    in_force: bool
    disputed: bool = strawberry.field(description="Whether another fact says otherwise about some of its time.")
    retracted_at: Time | None = strawberry.field(description="When it was retracted or corrected.")
    reason: str | None = strawberry.field(description="Why it was last ended, retracted or corrected.")
    extracted: bool = strawberry.field(description="Whether a pattern or a model found it in prose.")
    span: Span | None
    period: strawberry.Private[Period]

    @classmethod
    def of(cls, lens: Lens, period: Period) -> Fact:
        fact = period.fact
        return cls(
            id=fact.id,
            lens=lens,
            stamp=fact,
            predicate=fact.predicate,
            value=None if fact.value is None else json.loads(fact.value),
            text=fact.text,
            valid_from=stated(fact.valid_from),
            valid_to=stated(period.end),
            in_force=period.holds(lens.view.as_of),
            disputed=bool(period.rivals),
            retracted_at=period.retraction.known_from if period.retraction else None,
            reason=period.amendments[-1].reason or None if period.amendments else None,
            extracted=fact.extracted,
            span=Span.of(lens, fact),
            period=period,
        )

    @strawberry.field
    async def subject(self) -> LazyEntity:
        return entities.Entity.of(self.lens, await required(self.lens.entity, self.stamp.subject_id))

    @strawberry.field
    async def object(self) -> LazyEntity | None:
        id = self.stamp.object_id
        return entities.Entity.of(self.lens, await required(self.lens.entity, id)) if id else None

    @strawberry.field(description="The fact that corrected it.")
    async def replacement(self) -> Fact | None:
        id = self.period.retraction and self.period.retraction.replacement_id
        period = await self.lens.fact.load(id) if id else None
        return Fact.of(self.lens, period) if period else None

    @strawberry.field(description="The facts that say otherwise about some of its time.")
    def rivals(self) -> list[Fact]:
        return [Fact.of(self.lens, rival) for rival in self.period.rivals]

    @strawberry.field(description="The sources and passages that support it.")
    async def evidence(self) -> list[Node]:
        return await sources.evidence_for(self.lens, self.stamp.id)

    @strawberry.field(description="The context that its author cited.")
    async def receipt(self) -> LazyReceipt | None:
        return await contexts.cited(self.lens, self.stamp.receipt_id)


def paged(lens: Lens, periods: list[Period], predicate: str | None, history: bool, wanted: Slice) -> Connection[Fact]:
    if predicate is not None:
        lens.memory.ontology.check_known_predicate(predicate)
    entries = [
        ((period.fact.valid_from, period.fact.id), period)
        for period in periods
        if predicate in (None, period.fact.predicate)
        and (not period.retraction if history else period.holds(lens.view.as_of))
    ]
    return connect(page_of(entries, wanted), lambda period: Fact.of(lens, period))
