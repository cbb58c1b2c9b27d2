"""Seed, expand and rank: the items that bear on a task, best first."""

import asyncio
import math
from collections import defaultdict
from collections.abc import Sequence

from tenure.context.items import Item, with_standings
from tenure.graph import search
from tenure.graph.search import Found
from tenure.graph.view import View
from tenure.memory import Memory, decisions, facts
from tenure.ontology.names import name_words
from tenure.ontology.records import DecisionVersion, Fact
from tenure.ontology.terms import query_terms
from tenure.ontology.vocabulary import ItemKind

_SEEDS = 40
_HOP_FROM = 4
_HUB = 30
_LONGEST_NAME = 6
_RELEVANT = 0.25


async def retrieve(memory: Memory, view: View, task: str, kinds: Sequence[ItemKind], limit: int) -> list[Item]:
    graph, seeds = memory.store, max(_SEEDS, limit)
    vector = await memory.models.embed_one(task)
    words = name_words(task)[:100]
    phrases = {" ".join(words[at : at + size]) for at in range(len(words)) for size in range(1, _LONGEST_NAME + 1)}
    near, lexical, named = await asyncio.gather(
        search.nearest(graph, view, vector, kinds, seeds),
        search.matching(graph, view, query_terms(task), kinds, seeds),
        search.mentioning(graph, view, list(phrases), _HUB),
    )
    reasons: dict[str, dict[str, float]] = defaultdict(dict)
    for id, score in lexical.items():
        reasons[id]["words"] = 0.5 * score / max(lexical.values())
    _lift(reasons, "named", named, 0.3)
    found = {one.record.id: one for one in await search.load(graph, view, vector, [*near, *reasons])}
    best = _ranked(found, reasons)[:_HOP_FROM]
    hops = await search.mentioning(graph, view, list({n for item in best for n in item.record.names} - phrases), _HUB)
    _lift(reasons, "hop", hops, 0.3)
    found |= {one.record.id: one for one in await search.load(graph, view, vector, list(set(reasons) - set(found)))}
    items = await _current(memory, view, _ranked(found, reasons))
    return [item for item in items if item.kind in kinds]


def _lift(reasons: dict[str, dict[str, float]], why: str, by_name: dict[str, list[str]], weight: float) -> None:
    for ids in by_name.values():
        for id in ids:
            reasons[id][why] = max(reasons[id].get(why, 0), weight / math.log2(1 + len(ids)))


def _ranked(found: dict[str, Found], reasons: dict[str, dict[str, float]]) -> list[Item]:
    items = [
        Item(one.record, one.similarity + sum(reasons[id].values()))
        for id, one in found.items()
        if reasons[id] or one.similarity >= _RELEVANT
    ]
    return sorted(items, key=lambda item: (-item.score, item.record.id))


async def _current(memory: Memory, view: View, items: list[Item]) -> list[Item]:
    """Drop facts that have ended, and lead with the decisions behind the best passages, or their successors."""
    periods = await facts.periods_of(memory, view, [item.record for item in items if isinstance(item.record, Fact)])
    ended = {id for id, period in periods.items() if not period.holds(view.as_of)}
    items = await with_standings(memory, view, [item for item in items if item.record.id not in ended])
    leading: dict[str, Item] = {}
    for item in items[:_HOP_FROM]:
        if standing := item.standing:
            ids = [version.decision_id for version in standing.superseded_by]
            for one in (*(await decisions.standings(memory, view, ids)).values(), standing):
                leading.setdefault(one.version.id, Item(one.version, items[0].score, one))
    rest = [item for item in items if not (isinstance(item.record, DecisionVersion) and item.record.id in leading)]
    return [*leading.values(), *rest]
