"""Everything that the graph has yielded for one task. Ranking is a pure function of it."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from tenure.context.task import Task
from tenure.graph.candidates import Candidate
from tenure.graph.hops import Usage
from tenure.memory.timeline import Period


@dataclass(frozen=True, slots=True)
class Involvement:
    """How an entity comes into the task: `hops` steps from it, by way of the names in `path`."""

    hops: int
    path: tuple[str, ...]


@dataclass(slots=True)
class Pool:
    task: Task
    candidates: dict[str, Candidate] = field(default_factory=dict)
    # How many of the candidates came straight from the indexes. They are the first ones.
    seeds: int = 0
    usage: dict[str, Usage] = field(default_factory=dict)
    # The known names in the task, and those among them who speak in conversations.
    named: set[str] = field(default_factory=set)
    speakers: set[str] = field(default_factory=set)
    # For each candidate that a hop has started from, the titles that its text may refer to.
    references: dict[str, set[str]] = field(default_factory=dict)
    entities: dict[str, Involvement] = field(default_factory=dict)
    explored: set[str] = field(default_factory=set)
    # For each fact, decision and call that was reached from an entity, the closest such entity.
    around: dict[str, Involvement] = field(default_factory=dict)
    periods: dict[str, Period] = field(default_factory=dict)
    ended: set[str] = field(default_factory=set)

    def add(self, found: Iterable[Candidate], by: str | None = None) -> None:
        for candidate in found:
            kept = self.candidates.setdefault(candidate.id, candidate)
            kept.found_by = list(dict.fromkeys([*kept.found_by, *candidate.found_by, *([by] if by else [])]))

    def involve(self, entity_id: str, involvement: Involvement) -> None:
        known = self.entities.get(entity_id)
        if known is None or involvement.hops < known.hops:
            self.entities[entity_id] = involvement
