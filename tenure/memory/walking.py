"""Walks from entity to entity, in either direction along the facts in force. Merged entities are one."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from tenure.errors import InvalidInput
from tenure.graph import decisions, walks
from tenure.graph.paging import START
from tenure.graph.view import View
from tenure.memory import Memory, entities, histories
from tenure.memory.clusters import clusters_of
from tenure.memory.decisions import standings
from tenure.memory.entities import Ref
from tenure.memory.standing import Standing
from tenure.memory.timeline import Period

MAX_DEPTH = 10
MAX_LIMIT = 1000
# The facts that one walk looks at, in force or not.
MAX_FACTS = 5000
_FACTS_PER_ENTITY = 20
_PATH_DECISIONS = 100


@dataclass(frozen=True, slots=True)
class Subgraph:
    entity_ids: list[str]
    facts: list[Period]
    decisions: list[Standing]
    truncated: bool


@dataclass(slots=True)
class _Walk:
    memory: Memory
    view: View
    budget: int
    truncated: bool = False

    async def start(self, ref: Ref) -> str:
        id = await entities.existing(self.memory, self.view, ref)
        return (await clusters_of(self.memory.store, self.view, [id])).root(id)

    async def step(self, frontier: list[str], seen: list[str]) -> list[tuple[str, str, Period]]:
        """Each fact in force that is not yet `seen`, after its end in the frontier and its other end."""
        store, view = self.memory.store, self.view
        found = await walks.links(store, view, await self._members(frontier), seen, self.budget + 1)
        self.truncated |= len(found) > self.budget
        found = found[: self.budget]
        self.budget -= len(found)
        seen += (fact.id for fact in found)
        periods = await histories.periods_of(self.memory, view, found)
        ends = {fact.id: (fact.subject_id, fact.object_id or "") for fact in found}
        clusters = await clusters_of(store, view, {id for pair in ends.values() for id in pair})
        near, steps = set(frontier), []
        for id, pair in ends.items():
            if (period := periods.get(id)) and period.holds(view.as_of):
                subject, object = map(clusters.root, pair)
                steps.append((subject, object, period) if subject in near else (object, subject, period))
        return steps

    async def result(self, ids: list[str], facts: list[Period], limit: int) -> Subgraph:
        """With up to `limit` of the decisions about these entities."""
        positions = await decisions.listed(self.memory.store, self.view, await self._members(ids), START, limit + 1)
        found = await standings(self.memory, self.view, wanted := [id for _, id in positions[:limit]])
        return Subgraph(
            ids, facts, [found[id] for id in wanted if id in found], self.truncated or len(positions) > limit
        )

    async def _members(self, ids: Iterable[str]) -> list[str]:
        return (await clusters_of(self.memory.store, self.view, ids)).members(*ids)


def _check(name: str, value: int, most: int) -> None:
    if not 1 <= value <= most:
        raise InvalidInput(f"`{name}` must be from 1 to {most}, not {value}.")


async def neighbourhood(memory: Memory, view: View, entity: Ref, depth: int, limit: int) -> Subgraph:
    """Up to `limit` entities, nearest first."""
    _check("depth", depth, MAX_DEPTH)
    _check("limit", limit, MAX_LIMIT)
    walk = _Walk(memory, view, min(MAX_FACTS, limit * _FACTS_PER_ENTITY))
    frontier = [await walk.start(entity)]
    reached = dict.fromkeys(frontier)
    facts: list[Period] = []
    seen: list[str] = []
    for _ in range(depth):
        steps, frontier = await walk.step(frontier, seen), []
        for _, far, period in steps:
            if far not in reached and len(reached) < limit:
                reached[far] = None
                frontier.append(far)
            if far in reached:
                facts.append(period)
            else:
                walk.truncated = True
        if walk.truncated or not frontier:
            break
    return await walk.result(list(reached), facts, limit)


@dataclass(slots=True)
class _Side:
    """One half of a search from both ends. `reached` has the step by which each entity was first found."""

    frontier: list[str]
    reached: dict[str, tuple[str, Period] | None]
    seen: list[str] = field(default_factory=list)

    def way_back(self, id: str) -> tuple[list[str], list[Period]]:
        ids, facts = [id], []
        while step := self.reached[ids[-1]]:
            ids.append(step[0])
            facts.append(step[1])
        return ids, facts


async def shortest_path(memory: Memory, view: View, start: Ref, end: Ref, max_depth: int) -> Subgraph:
    """`facts[i]` joins entities `i` and `i + 1`. Without a path all is empty, and `truncated` if one may exist."""
    _check("maxDepth", max_depth, MAX_DEPTH)
    walk = _Walk(memory, view, MAX_FACTS)
    ahead, behind = (_Side([id], {id: None}) for id in (await walk.start(start), await walk.start(end)))
    for length in range(max_depth + 1):
        # Each round adds one whole level, so the first meeting is on a shortest path.
        if meeting := next((id for id in ahead.reached if id in behind.reached), None):
            (ids, facts), (more_ids, more_facts) = ahead.way_back(meeting), behind.way_back(meeting)
            return await walk.result([*ids[::-1], *more_ids[1:]], [*facts[::-1], *more_facts], _PATH_DECISIONS)
        side = min(ahead, behind, key=lambda side: (len(side.frontier), len(side.reached)))
        if walk.truncated or not side.frontier or length == max_depth:
            break
        steps, side.frontier = await walk.step(side.frontier, side.seen), []
        for near, far, period in steps:
            if far not in side.reached:
                side.reached[far] = (near, period)
                side.frontier.append(far)
    return Subgraph([], [], [], walk.truncated or bool(ahead.frontier and behind.frontier))
