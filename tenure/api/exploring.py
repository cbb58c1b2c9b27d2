"""The fields that walk from entity to entity."""

import strawberry

from tenure.api.lens import Lens, all_of
from tenure.api.nodes.decisions import Decision
from tenure.api.nodes.entities import Entity
from tenure.api.nodes.facts import Fact
from tenure.api.scalars import AsOf, EntityRef, KnownAt, Spaces
from tenure.api.session import Info
from tenure.memory import walking


@strawberry.type(description="Entities, the facts in force that join them, and the decisions about them.")
class Subgraph:
    entities: list[Entity]
    facts: list[Fact]
    decisions: list[Decision] = strawberry.field(description="Of every status, oldest first.")
    truncated: bool = strawberry.field(description="Whether a bound may have kept something out.")

    @classmethod
    async def of(cls, lens: Lens, found: walking.Subgraph) -> "Subgraph":
        return cls(
            entities=[Entity.of(lens, entity) for entity in await all_of(lens.entity, found.entity_ids)],
            facts=[Fact.of(lens, period) for period in found.facts],
            decisions=[Decision.of(lens, standing) for standing in found.decisions],
            truncated=found.truncated,
        )


@strawberry.type
class ExploringQueries:
    @strawberry.field(description="The entity and those within `depth` facts of it, nearest first: up to `limit`.")
    async def neighbourhood(
        self,
        info: Info,
        entity: EntityRef,
        depth: int = 1,
        limit: int = 100,
        spaces: Spaces = None,
        as_of: AsOf = None,
        known_at: KnownAt = None,
    ) -> Subgraph:
        lens = await info.context.lens(spaces, as_of, known_at)
        found = await walking.neighbourhood(lens.memory, lens.view, entity.parsed(), depth, limit)
        return await Subgraph.of(lens, found)

    @strawberry.field(description="A shortest chain of facts, in order from `start` to `end`. Empty if none is found.")
    async def shortest_path(
        self,
        info: Info,
        start: EntityRef,
        end: EntityRef,
        max_depth: int = 6,
        spaces: Spaces = None,
        as_of: AsOf = None,
        known_at: KnownAt = None,
    ) -> Subgraph:
        lens = await info.context.lens(spaces, as_of, known_at)
        found = await walking.shortest_path(lens.memory, lens.view, start.parsed(), end.parsed(), max_depth)
        return await Subgraph.of(lens, found)
