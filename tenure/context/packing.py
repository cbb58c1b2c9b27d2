"""Fits the best items into an exact budget of tokens."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from tenure.context import prompt
from tenure.context.items import Item, Span
from tenure.ingest.splitting import sentences
from tenure.models.tokens import count_tokens
from tenure.ontology.records import DecisionVersion, Passage
from tenure.ontology.terms import terms

# With less room than this, an excerpt says too little to be worth its citation.
_SMALLEST_EXCERPT = 24
_SMALLEST_ITEM = 10
_MOST_MISSES = 12


@dataclass(frozen=True, slots=True)
class Packed:
    items: list[Item]
    prompt: str
    tokens: int


def lay_out(items: list[Item]) -> Packed:
    text = prompt.render(items) or prompt.NOTHING
    return Packed(items, text, count_tokens(text))


def pack(ranked: Iterable[Item], budget: int, task_terms: Collection[str]) -> Packed:
    chosen: list[Item] = []
    paid: set[object] = set()
    left, misses = budget, 0
    for item in ranked:
        if left < _SMALLEST_ITEM or misses > _MOST_MISSES:
            break
        overheads = {part: text for part, text in _overheads(item).items() if part not in paid}
        room = left - sum(map(count_tokens, overheads.values()))
        fitted = _fit(item, len(chosen) + 1, room, task_terms)
        if fitted is None:
            misses += 1
            continue
        chosen.append(fitted[0])
        paid.update(overheads)
        left = room - fitted[1]
    # Tokens can merge or split where parts meet, so only a count of the whole is proof.
    while (packed := lay_out(chosen)).tokens > budget:
        if not chosen:
            return Packed([], "", 0)
        chosen = chosen[:-1]
    # "Nothing bears on this" would be false where something does, and only did not fit.
    return Packed([], "", 0) if misses and not chosen else packed


def _overheads(item: Item) -> dict[object, str]:
    group = prompt.group_of(item)
    overheads: dict[object, str] = {group.section: group.section, group: group.frame}
    return overheads | {prompt.WARNING: prompt.WARNING} if group.fenced else overheads


def _fit(item: Item, number: int, room: int, task_terms: Collection[str]) -> tuple[Item, int] | None:
    """The item or its best sentences, with the cost."""
    cost = count_tokens(prompt.line(item, number))
    if cost <= room:
        return item, cost
    if room < _SMALLEST_EXCERPT or not isinstance(item.record, Passage | DecisionVersion):
        return None
    text = item.whole
    spans = sentences(text)
    overlap = {span: len(set(terms(text[span[0] : span[1]])).intersection(task_terms)) for span in spans}
    best_first = sorted(spans, key=lambda span: -overlap[span])
    if isinstance(item.record, DecisionVersion):
        # A decision is nothing without its title, which comes first.
        best_first = [spans[0], *(span for span in best_first if span != spans[0])]
    kept: list[Span] = []
    fitted = None
    for span in best_first[:_MOST_MISSES]:
        excerpt = replace(item, spans=_joined(text, [*kept, span]))
        if (cost := count_tokens(prompt.line(excerpt, number))) <= room:
            kept.append(span)
            fitted = excerpt, cost
        elif not kept:
            break
    return fitted


def _joined(text: str, spans: list[Span]) -> tuple[Span, ...]:
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and not text[joined[-1][1] : start].strip():
            start = joined.pop()[0]
        joined.append((start, end))
    return tuple(joined)
