"""Seed and expand: fills a task's pool from the graph in a fixed number of round trips."""

import asyncio
import re
from collections.abc import Awaitable, Sequence
from dataclasses import replace

from tenure.context import phrases, recollection
from tenure.context.linking import tie_weights
from tenure.context.pool import Involvement, Pool
from tenure.context.ranking import Ranker
from tenure.context.scores import Scored
from tenure.context.task import Options, Task
from tenure.context.weights import Weights
from tenure.graph import hops, search
from tenure.graph.candidates import Candidate, Probe
from tenure.graph.hops import Lead
from tenure.graph.search import Matching, Near
from tenure.graph.searchables import ECHO
from tenure.graph.view import View
from tenure.memory import Memory, entities, histories
from tenure.memory.clusters import clusters_of
from tenure.ontology.names import name_words
from tenure.ontology.records import Fact
from tenure.ontology.terms import query_terms
from tenure.ontology.vocabulary import ItemKind

_FEWEST_SEEDS = 12
_RECORD_SEEDS = 12
# Some records are always the nearest. Below this cosine one is shown only if words, names or entities lead to it too.
_UNRELATED = 0.15
_HOP_SOURCES = 4
_ROUNDS = 2
_AROUND = 12
_MOST_ENTITIES = 12
_FARTHEST_ENTITY = 2
_TURNS = (1, 2, -1)
_PASSAGES, _EPISODES = (ItemKind.PASSAGE,), (ItemKind.EPISODE,)
_POOLED = [kind for kind in ItemKind if kind is not ItemKind.EPISODE]
# The vector of a task's topic, and the records that have its words.
_Read = tuple[list[float] | None, list[Candidate]]


class Gatherer:
    def __init__(self, memory: Memory, view: View, task: Task, options: Options, weights: Weights, reach: int) -> None:
        """`reach` is about how many items the caller has room for."""
        self._memory, self._view, self._options, self._weights = memory, view, options, weights
        self._reach = max(_FEWEST_SEEDS, reach)
        # Turns are short, so a budget holds many more of them.
        self._turns = 2 * self._reach + 8
        self._records = [kind for kind in options.kinds if kind not in (*_PASSAGES, *_EPISODES)]
        self._most_records = _RECORD_SEEDS if ItemKind.PASSAGE in options.kinds else self._reach
        self._most_episodes = self._reach if recollection.only_episodes(options) else recollection.SEEDS
        self.episodes: list[Candidate] = []
        self.pool = Pool(task)
        self._ranker = Ranker(self.pool, weights)

    async def gather(self) -> list[Scored]:
        await self._read_focus()
        probe = await self._seed()
        if recollection.only_episodes(self._options):
            return []
        for round in range(_ROUNDS):
            await self._drop_ended_facts()
            ranked = self._ranker.rank(hop=round > 0)
            probe = replace(probe, have=list(self.pool.candidates))
            steps = [self._around_entities(probe)]
            if round < self._weights.hops and (round == 0 or self._ranker.leaves_open(ranked)):
                steps.append(self._through_names(probe, ranked, self._reach // (1 + round)))
            if self._weights.second_previous:
                steps.append(self._neighbouring_turns(probe, ranked))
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

    async def _seed(self) -> Probe:
        """The passages nearest to the task wait only for its vector. The other searches take a lane of their own."""
        pool = self.pool
        # In this order, so that the event loop has nothing left to do when the embedder's thread wants to start.
        read = asyncio.create_task(self._read_task())
        vector = asyncio.create_task(self._memory.models.embed_query(pool.task.text))
        nearest = asyncio.create_task(self._nearest_passages(vector))
        passages, (probe, others, by_name) = await asyncio.gather(nearest, self._other_seeds(read, vector, nearest))
        self.episodes = [one for one in others if one.is_episode]
        pool.add(one for one in (*passages, *others) if not one.is_episode)
        pool.add(by_name, "name")
        pool.seeds = len(pool.candidates)
        await self._around_entities(probe)
        return probe

    async def _nearest_passages(self, vector: Awaitable[list[float]]) -> list[Candidate]:
        probe = Probe(await vector, None, self._options.labels)
        return await search.by_meaning(self._memory.store, self._view, probe, [Near("meaning", _PASSAGES, self._reach)])

    async def _other_seeds(
        self, read: Awaitable[_Read], vector: Awaitable[list[float]], nearest: Awaitable[list[Candidate]]
    ) -> tuple[Probe, list[Candidate], list[Candidate]]:
        topic, held = await read
        probe = Probe(await vector, topic, self._options.labels)
        if topic:
            # They have yet to be measured against it.
            held = [*held, *await nearest]
        others, by_name = await search.by_meaning_and_names(
            self._memory.store, self._view, probe, self._searches(probe), held, self._lead_from_task()
        )
        return probe, others, by_name

    async def _read_task(self) -> _Read:
        """Finds its names and its words, and the vector of its topic if it names speakers."""
        pool, task = self.pool, self.pool.task
        worded, pool.usage = await self._by_words(task.terms, self._reach, list({span[2] for span in task.phrases}))
        titles = {norm for norm, used in pool.usage.items() if used.titled or used.entities}
        pool.named = phrases.longest_among([span for span in task.phrases if span[2] in pool.usage], titles)
        for norm in sorted(pool.named):
            for id in pool.usage[norm].entities:
                pool.involve(id, Involvement(0, (norm,)))
        if self._weights.speaker:
            pool.speakers = {norm for norm, used in pool.usage.items() if used.speaks}
        if not pool.speakers:
            return None, worded
        # Everything that Ana said is near "What did Ana decide?". Her name is matched apart.
        names = {word for speaker in pool.speakers for word in speaker.split(" ")}
        kept = re.sub(r"[\w'’]+", lambda word: "" if set(name_words(word[0])) <= names else word[0], task.text)
        (worded, _), topic = await asyncio.gather(
            self._by_words(self._ranker.topic_terms, self._turns), self._memory.models.embed_query(kept)
        )
        return topic, worded

    async def _by_words(
        self, passage_terms: list[str], most_passages: int, names: Sequence[str] = ()
    ) -> tuple[list[Candidate], dict[str, hops.Usage]]:
        task = self.pool.task
        matching = [Matching(_PASSAGES, most_passages, passage_terms), Matching([ECHO], 2, task.terms)]
        matching += [Matching(_POOLED, 4, [term]) for term in task.unusual]
        if self._records:
            matching.append(Matching(self._records, self._most_records, task.terms))
        if ItemKind.EPISODE in self._options.kinds:
            matching.append(Matching(_EPISODES, self._most_episodes, task.terms))
            if task.unusual:
                matching.append(Matching(_EPISODES, self._most_episodes, task.unusual))
        return await search.by_words(self._memory.store, self._view, self._options.labels, matching, names)

    def _searches(self, probe: Probe) -> list[Near]:
        task, near = self.pool.task, []
        if self._records:
            near.append(Near("meaning", self._records, self._most_records, floor=_UNRELATED))
        if probe.topic:
            near.append(Near("meaning", _PASSAGES, self._turns, by_topic=True))
        if task.period and self._weights.date:
            near.append(Near("date", _POOLED, self._reach, bool(probe.topic), *task.period.widened))
        if ItemKind.EPISODE in self._options.kinds:
            near.append(Near("meaning", _EPISODES, self._most_episodes))
            if task.period:
                near.append(Near("date", _EPISODES, self._most_episodes, False, *task.period.widened))
        return near

    def _lead_from_task(self) -> Lead:
        pool = self.pool
        leading = (norm for norm in pool.named if self._weights.title and _leads_somewhere(pool.usage[norm]))
        weights = {norm: (1.0, 0.5 * (norm not in pool.speakers)) for norm in leading}
        return Lead(weights, pool.task.terms[:50], self._reach // 2)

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
        turns = [one.candidate for one in ranked[: self._turns * 3 // 4] if one.candidate.is_message]
        held = {(one.thread, one.position) for one in self.pool.candidates.values()}
        places = {(turn.thread, turn.position + step) for turn in turns for step in _TURNS} - held
        if places:
            self.pool.add(await hops.at_places(self._memory.store, self._view, probe, list(places)), "neighbour")


def _leads_somewhere(used: hops.Usage) -> bool:
    return used.titled > 0 or 0 < used.mentions <= hops.HUB
