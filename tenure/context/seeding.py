"""Seed: the first candidates for a task, by its meaning, its words and its names."""

import asyncio
import re
from collections.abc import Awaitable, Sequence

from tenure.context import phrases, recollection
from tenure.context.pool import Involvement, Pool
from tenure.context.ranking import Ranker
from tenure.context.task import Options
from tenure.context.weights import Weights
from tenure.graph import hops, search
from tenure.graph.candidates import Candidate, Probe
from tenure.graph.hops import Lead
from tenure.graph.search import Matching, Near
from tenure.graph.searchables import ECHO
from tenure.graph.view import View
from tenure.memory import Memory
from tenure.ontology.names import name_words
from tenure.ontology.vocabulary import ItemKind

_RECORD_SEEDS = 12
# Some records are always the nearest. Below this cosine one is a seed only if something else leads to it.
_UNRELATED = 0.15
_PASSAGES, _EPISODES = (ItemKind.PASSAGE,), (ItemKind.EPISODE,)
_POOLED = [kind for kind in ItemKind if kind is not ItemKind.EPISODE]
# The vector of a task's topic, and the records that have its words.
_Read = tuple[list[float] | None, list[Candidate]]


def turns_within(reach: int) -> int:
    """Turns are short, so a budget holds many more of them."""
    return 2 * reach + 8


class Seeder:
    def __init__(
        self, memory: Memory, view: View, pool: Pool, ranker: Ranker, options: Options, weights: Weights, reach: int
    ) -> None:
        self._memory, self._view, self._pool, self._ranker = memory, view, pool, ranker
        self._options, self._weights, self._reach, self._turns = options, weights, reach, turns_within(reach)
        self._records = [kind for kind in options.kinds if kind not in (*_PASSAGES, *_EPISODES)]
        self._most_records = _RECORD_SEEDS if ItemKind.PASSAGE in options.kinds else self._reach
        self._most_episodes = self._reach if recollection.only_episodes(options) else recollection.SEEDS

    async def seed(self) -> tuple[Probe, list[Candidate]]:
        """Fills the pool, and returns the episodes, which stay out of it.

        The passages nearest to the task wait only for its vector. The other searches take a lane of their own.
        """
        pool = self._pool
        # In this order, so that Neo4j searches by words while the task is embedded.
        read = asyncio.create_task(self._read_task())
        vector = asyncio.create_task(self._memory.models.embed_query(pool.task.text))
        nearest = asyncio.create_task(self._nearest_passages(vector))
        rest = self._other_seeds(read, vector, nearest)
        _, _, passages, (probe, others, by_name) = await asyncio.gather(read, vector, nearest, rest)
        pool.add(one for one in (*passages, *others) if not one.is_episode)
        pool.add(by_name, "name")
        pool.seeds = len(pool.candidates)
        return probe, [one for one in others if one.is_episode]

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
        pool, task = self._pool, self._pool.task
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
        task = self._pool.task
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
        task, near = self._pool.task, []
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
        pool = self._pool
        leading = (norm for norm in pool.named if self._weights.title and _leads_somewhere(pool.usage[norm]))
        weights = {norm: (1.0, 0.5 * (norm not in pool.speakers)) for norm in leading}
        return Lead(weights, pool.task.terms[:50], self._reach // 2)


def _leads_somewhere(used: hops.Usage) -> bool:
    return used.titled > 0 or 0 < used.mentions <= hops.HUB
