"""Expand: fills a task's pool from its seeds, in a fixed number of round trips."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace

from tenure.context import phrases, recollection
from tenure.context.linking import tie_weights
from tenure.context.pool import Involvement, Pool
from tenure.context.ranking import Ranker
from tenure.context.scores import Scored
from tenure.context.seeding import Seeder, turns_within
from tenure.context.task import Options, Task
from tenure.context.weights import Weights
from tenure.graph import hops
from tenure.graph.candidates import Candidate, Probe
from tenure.graph.hops import Lead
from tenure.graph.view import View
from tenure.memory import Memory, entities, histories
from tenure.memory.clusters import clusters_of
from tenure.ontology.records import Fact
from tenure.ontology.terms import query_terms

_FEWEST_SEEDS = 12
_HOP_SOURCES = 4
_ROUNDS = 2
_AROUND = 12
_MOST_ENTITIES = 12
_FARTHEST_ENTITY = 2
_TURNS = (1, 2, -1)


class Gatherer:
    def __init__(self, memory: Memory, view: View, task: Task, options: Options, weights: Weights, reach: int) -> None:
        """`reach` is about how many items the caller has room for."""
        self._memory, self._view, self._options, self._weights = memory, view, options, weights
        self._reach = max(_FEWEST_SEEDS, reach)
        self.episodes: list[Candidate] = []
        self.pool = Pool(task)
        self._ranker = Ranker(self.pool, weights)

    async def gather(self, meanwhile: Callable[[list[Scored]], Awaitable[None]] | None = None) -> list[Scored]:
        """`meanwhile` gets the seeds, best first, while Neo4j works on the first round."""
        await self._read_focus()
        seeder = Seeder(self._memory, self._view, self.pool, self._ranker, self._options, self._weights, self._reach)
        probe, self.episodes = await seeder.seed()
        await self._around_entities(probe)
        if recollection.only_episodes(self._options):
            return []
        for round in range(_ROUNDS):
            await self._drop_ended_facts()
            ranked = self._ranker.rank(hop=round > 0)
            probe = replace(probe, have=list(self.pool.candidates))
            steps: list[Awaitable[None]] = [self._around_entities(probe)]
            if round < self._weights.hops and (round == 0 or self._ranker.leaves_open(ranked)):
                steps.append(self._through_names(probe, ranked, self._reach // (1 + round)))
            if self._weights.second_previous:
                steps.append(self._neighbouring_turns(probe, ranked))
            if meanwhile and round == 0:
                steps.append(meanwhile(ranked))
            size = len(self.pool.candidates), len(self.pool.usage), len(self.pool.around)
            await asyncio.gather(*steps)
            if round and size == (len(self.pool.candidates), len(self.pool.usage), len(self.pool.around)):
                return ranked
        await self._drop_ended_facts()
        return self._ranker.rank(hop=True)

    async def _read_focus(self) -> None:
        pool, task, memory = self.pool, self.pool.task, self._memory
        for ref in self._options.focus:
            if id := await entities.find(memory, self._view, ref):
                [entity] = (await entities.describe(memory, self._view, [id])).values()
                pool.involve(id, Involvement(0, (entity.name,)))
                task.terms.extend(term for term in query_terms(entity.name) if term not in task.terms)

    async def _through_names(self, probe: Probe, ranked: list[Scored], limit: int) -> None:
        pool = self.pool
        sources = [one for one in ranked[:_HOP_SOURCES] if one.candidate.id not in pool.references]
        weights: dict[str, tuple[float, float]] = {}
        for rank, source in reversed(list(enumerate(sources))):
            candidate, strength = source.candidate, 0.8**rank
            pool.references[candidate.id] = phrases.references(candidate.text)
            weights |= {norm: (strength, 0.0) for norm in pool.references[candidate.id] if norm not in weights}
            weights |= {norm: (strength, strength * (0.2 if norm in pool.named else 1)) for norm in candidate.names}
            weights |= tie_weights(candidate, strength)
        if not weights:
            return
        lead = Lead(weights, self._ranker.not_covered_by(ranked[0].candidate)[:50], limit)
        used, found = await hops.through_names(self._memory.store, self._view, probe, lead)
        pool.usage |= used
        pool.add(found, "hop")
        for source in sources[:2]:
            for norm in source.candidate.names:
                for id in used[norm].entities if norm in used and source.relevant else ():
                    pool.involve(id, Involvement(_FARTHEST_ENTITY, (norm,)))

    async def _around_entities(self, probe: Probe) -> None:
        pool = self.pool
        closest = sorted(set(pool.entities) - pool.explored, key=lambda id: (pool.entities[id].hops, id))
        if not (ids := closest[:_MOST_ENTITIES]) or not self._weights.entity:
            return
        clusters = await clusters_of(self._memory.store, self._view, ids)
        for id in ids:
            for member in clusters.members(id):
                pool.involve(member, pool.entities[id])
        ids = clusters.members(*ids)
        pool.explored.update(ids)
        limit = max(_AROUND, self._reach // 2)
        found = await hops.around_entities(self._memory.store, self._view, probe, ids, limit)
        for entity_id, candidate in sorted(found, key=lambda pair: pool.entities[pair[0]].hops):
            pool.add([candidate], "entity")
            pool.around.setdefault(candidate.id, pool.entities[entity_id])

    async def _drop_ended_facts(self) -> None:
        """A fact's end follows from its successors. Those that hold lead on to the entities at their other end."""
        pool = self.pool
        stated = [one.stated for one in pool.candidates.values() if isinstance(one.stated, Fact)]
        unchecked = [fact for fact in stated if fact.id not in pool.periods and fact.id not in pool.ended]
        pool.periods |= await histories.periods_of(self._memory, self._view, unchecked, ended=False)
        for fact in stated:
            if not (fact.id in pool.periods and pool.periods[fact.id].covers(self._view.as_of)):
                pool.ended.add(fact.id)
            reached = pool.around.get(fact.id)
            if reached and reached.hops == 0 and fact.id not in pool.ended and fact.object_id:
                for id, name in zip((fact.subject_id, fact.object_id), fact.names, strict=True):
                    pool.involve(id, Involvement(1, (*reached.path, name)))

    async def _neighbouring_turns(self, probe: Probe, ranked: list[Scored]) -> None:
        turns = [one.candidate for one in ranked[: turns_within(self._reach) * 3 // 4] if one.candidate.is_message]
        held = {(one.thread, one.position) for one in self.pool.candidates.values()}
        places = {(turn.thread, turn.position + step) for turn in turns for step in _TURNS} - held
        if places:
            self.pool.add(await hops.at_places(self._memory.store, self._view, probe, list(places)), "neighbour")
