"""The two ways to ask: a context, with its prompt and receipt, and a search."""

import asyncio
from collections.abc import Sequence

from tenure.context import receipts
from tenure.context.items import Item
from tenure.context.packing import Packed, pack
from tenure.context.retrieval import retrieve
from tenure.errors import InvalidInput
from tenure.graph.view import View
from tenure.memory import Memory
from tenure.ontology.grants import Agent
from tenure.ontology.records import Receipt
from tenure.ontology.terms import query_terms
from tenure.ontology.times import LATEST, now
from tenure.ontology.vocabulary import ItemKind

MAX_TASK = 200_000
MAX_BUDGET = 200_000
MAX_RESULTS = 500


def _check(text: str, amount_name: str, amount: int, most: int) -> None:
    if not text.strip() or len(text) > MAX_TASK:
        raise InvalidInput(f"A task or query must have 1 to {MAX_TASK:,} characters, not {len(text.strip()):,}.")
    if not 1 <= amount <= most:
        raise InvalidInput(f"The {amount_name} must be from 1 to {most:,}, not {amount:,}.")


async def build(
    memory: Memory, agent: Agent, view: View, task: str, budget: int, kinds: Sequence[ItemKind] | None = None
) -> tuple[Receipt, Packed]:
    _check(task, "budget", budget, MAX_BUDGET)
    ranked = await retrieve(memory, view, task, kinds or list(ItemKind), min(budget // 100, MAX_RESULTS))
    packed = pack(ranked, budget, set(query_terms(task)))
    return await receipts.issue(memory, agent, view, task, packed.items), packed


async def search(
    memory: Memory, view: View, query: str, limit: int, kinds: Sequence[ItemKind] | None = None
) -> list[Item]:
    _check(query, "limit", limit, MAX_RESULTS)
    return (await retrieve(memory, view, query, kinds or list(ItemKind), limit))[:limit]


async def warm_up(memory: Memory) -> None:
    """Neo4j takes up to a second over each statement that is new to it. Spare the first caller that."""
    for audiences in (None, ("none",)):
        ranked = await retrieve(memory, View(audiences, now(), LATEST), "What was decided?", list(ItemKind), 10)
    await asyncio.to_thread(pack, ranked, 100, ())
