"""The baselines, and the builder with one stage switched off. They run in this process, on the server's store."""

from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial

from tenure.context.builder import WEIGHTS, compose
from tenure.context.items import Item, with_standings
from tenure.context.packing import Packed, pack
from tenure.context.task import Options
from tenure.graph import search, searchables
from tenure.graph.candidates import Probe
from tenure.graph.view import View
from tenure.memory import Memory
from tenure.ontology.terms import query_terms
from tenure.ontology.vocabulary import ItemKind

Variant = Callable[[Memory, View, str, int], Awaitable[Packed]]

_DEPTH = 50
_FUSION = 60


async def _plain(memory: Memory, view: View, task: str, budget: int, *, words: bool, meaning: bool) -> Packed:
    """Passages in the order of the indexes, fused by reciprocal rank, in the same layout and budget."""
    probe, kinds = Probe(await memory.models.embed_query(task)), [ItemKind.PASSAGE]
    searches = [await search.by_meaning(memory.store, view, probe, [search.Near("", kinds, _DEPTH)])] if meaning else []
    if words:
        worded, _ = await search.by_words(memory.store, view, (), [search.Matching(kinds, _DEPTH, query_terms(task))])
        searches.append(worded)
    scores: Counter[str] = Counter()
    for found in searches:
        scores.update({one.id: 1 / (_FUSION + rank) for rank, one in enumerate(found)})
    records = await searchables.load(memory.store, view, list(scores))
    items = [Item(records[id], score) for id, score in scores.most_common()]
    return pack(await with_standings(memory, view, items), budget, query_terms(task))


def _without(*weights: str, kinds: tuple[ItemKind, ...] = tuple(ItemKind)) -> Variant:
    ablated = replace(WEIGHTS, **dict.fromkeys(weights, 0))
    return lambda memory, view, task, budget: compose(memory, view, task, budget, Options(kinds=kinds), ablated)


BASELINES: dict[str, Variant] = {
    "BM25": partial(_plain, words=True, meaning=False),
    "Dense": partial(_plain, words=False, meaning=True),
    "BM25 + dense": partial(_plain, words=True, meaning=True),
}
ABLATIONS: dict[str, Variant] = {
    "without names in the task": _without("title", "lower_case_title", "mention", "speaker"),
    "without dates": _without("date", "says_when"),
    "without hops": _without("hops"),
    "without neighbouring turns": _without(
        "previous", "question", "second_previous", "following", "thread", "thread_words"
    ),
    "without decisions as items": _without(kinds=(ItemKind.PASSAGE,)),
}
