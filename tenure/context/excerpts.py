"""Cuts an item down to its best sentences."""

from collections.abc import Collection
from dataclasses import replace

from tenure.context.items import GAP, Item, Span
from tenure.context.prompt import line
from tenure.ingest.splitting import sentences
from tenure.models.tokens import count_tokens
from tenure.ontology.records import DecisionVersion
from tenure.ontology.terms import terms

_MOST_SENTENCES = 40


def excerpt(item: Item, number: int, room: int, task_terms: Collection[str]) -> tuple[Item, int] | None:
    """The sentences with most of the task's terms that fit in `room` tokens, and their cost."""
    text = item.whole
    spans = sentences(text)
    if isinstance(item.record, DecisionVersion):
        # A decision is nothing without its title, and its summary begins with what matters most.
        title = (0, len(item.record.title))
        spans = [title, *((max(start, title[1] + 1), end) for start, end in spans if end > title[1] + 1)]
        best_first = spans[:2] + _by_overlap(text, spans[2:], task_terms)
    else:
        best_first = _by_overlap(text, spans, task_terms)
    kept = best_first[:1]
    cost = count_tokens(line(replace(item, spans=tuple(kept)), number))
    for span in best_first[1:_MOST_SENTENCES]:
        if cost > room:
            break
        if cost + (more := count_tokens(GAP + text[span[0] : span[1]])) <= room:
            kept.append(span)
            cost += more
    while kept:
        cut = replace(item, spans=_joined(text, kept))
        if (cost := count_tokens(line(cut, number))) <= room:
            return cut, cost
        kept.pop()
    return None


def _by_overlap(text: str, spans: list[Span], task_terms: Collection[str]) -> list[Span]:
    return sorted(spans, key=lambda span: -len(set(terms(text[span[0] : span[1]])).intersection(task_terms)))


def _joined(text: str, spans: list[Span]) -> tuple[Span, ...]:
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and not text[joined[-1][1] : start].strip():
            start = joined.pop()[0]
        joined.append((start, end))
    return tuple(joined)
