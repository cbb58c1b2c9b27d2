"""The two ways to ask: a context, with its prompt and receipt, and a search."""

import asyncio
import time

from tenure import metrics
from tenure.context import receipts
from tenure.context.gathering import Gatherer
from tenure.context.inclusion import included
from tenure.context.items import Item, with_rivals
from tenure.context.packing import Packed, count_ahead, pack
from tenure.context.recollection import recollect, with_episodes
from tenure.context.scores import Scored
from tenure.context.selection import select
from tenure.context.tally import Tally
from tenure.context.task import Options, Task, read_task
from tenure.context.weights import Weights
from tenure.errors import InvalidInput, NotFound
from tenure.graph.view import View
from tenure.memory import Memory
from tenure.memory.restoring import recall
from tenure.ontology.grants import Agent
from tenure.ontology.records import Receipt

MAX_TASK = 200_000
MAX_BUDGET = 200_000
MAX_RESULTS = 500
WEIGHTS = Weights()

_TOKENS_AN_ITEM = 150
# Enough passages are loaded to fill the budget about one and a half times.
_CHARACTERS_A_TOKEN = 6
_LONG_TASK = 2000


async def _read(memory: Memory, view: View, text: str, amount_name: str, amount: int, most: int) -> Task:
    if not text.strip() or len(text) > MAX_TASK:
        raise InvalidInput(f"A task or query must have 1 to {MAX_TASK:,} characters, not {len(text.strip()):,}.")
    if not 1 <= amount <= most:
        raise InvalidInput(f"The {amount_name} must be from 1 to {most:,}, not {amount:,}.")
    if len(text) > _LONG_TASK:
        return await asyncio.to_thread(read_task, text, view.as_of, memory.models.embedder.size)
    return read_task(text, view.as_of, memory.models.embedder.size)


async def compose(
    memory: Memory, view: View, text: str, budget: int, options: Options, weights: Weights = WEIGHTS
) -> Packed:
    task = await _read(memory, view, text, "budget", budget, MAX_BUDGET)
    required = await included(memory, view, options.include) if options.include else []
    reach = min(budget // _TOKENS_AN_ITEM, MAX_RESULTS)
    gatherer = Gatherer(memory, view, task, options, weights, reach)
    count = Tally()

    async def meanwhile(seeds: list[Scored]) -> None:
        count_ahead((Item(one.candidate.record) for one in seeds if one.candidate.is_passage), budget, count)

    ranked = await gatherer.gather(meanwhile)
    characters = _CHARACTERS_A_TOKEN * budget + 1000
    most = max(20, budget // 15)
    items = await select(memory, view, ranked, options, weights, most=most, characters=characters)
    if episodes := recollect(task, gatherer.episodes, options, weights)[:most]:
        items = with_episodes(items, episodes, len(items) + len(episodes))
    return pack(with_rivals(items, gatherer.pool.periods, view.as_of), budget, frozenset(task.terms), required, count)


async def build(
    memory: Memory, agent: Agent, view: View, text: str, budget: int, options: Options
) -> tuple[Receipt, Packed]:
    began = time.perf_counter()
    try:
        packed = await compose(memory, view, text, budget, options)
    except NotFound:
        if not await recall(memory, agent, view, options.include):
            raise
        packed = await compose(memory, view, text, budget, options)
    receipt = await receipts.issue(memory, agent, view, text, packed, at_once=False)
    metrics.context(time.perf_counter() - began)
    return receipt, packed


async def search(memory: Memory, view: View, text: str, limit: int, options: Options) -> list[Item]:
    task = await _read(memory, view, text, "limit", limit, MAX_RESULTS)
    gatherer, characters = Gatherer(memory, view, task, options, WEIGHTS, limit), MAX_BUDGET * _CHARACTERS_A_TOKEN
    items = await select(memory, view, await gatherer.gather(), options, WEIGHTS, most=limit, characters=characters)
    return with_episodes(items, recollect(task, gatherer.episodes, options, WEIGHTS), limit)
