"""Cuts an item down to its best sentences."""

import re
from collections.abc import Collection
from dataclasses import replace

from tenure.context.items import GAP, REJECTED, Item, Span
from tenure.context.prompt import line
from tenure.ingest.splitting import sentences
from tenure.models.tokens import count_tokens
from tenure.ontology.records import DecisionVersion, Outcome
from tenure.ontology.terms import terms

_MOST_SENTENCES = 40
_SHORTEST = 30
# Stemming is slow, and keeps the first two signs of such a word or number. It makes "die" of "dying".
_PLAIN = re.compile(r"(?:[A-Za-z][a-xz][a-z]*|[0-9]{2,})[.,;:!?)]*")


def excerpt(item: Item, number: int, room: int, task_terms: Collection[str]) -> tuple[Item, int] | None:
    """The sentences with most of the task's terms that fit in `room` tokens, and their cost."""
    text = item.whole
    spans, needed = sentences(text), 1
    if isinstance(item.record, DecisionVersion):
        # A decision is nothing without its title, and its summary begins with what matters most.
        title = (0, len(item.record.title))
        spans = [title, *((max(start, title[1] + 1), end) for start, end in spans if end > title[1] + 1)]
        if item.record.alternatives:
            # Without their label, rejected alternatives would read as what was decided.
            label = text.rindex(REJECTED, 0, len(text) - len("; ".join(item.record.alternatives)))
            spans = [*((start, min(end, label - 1)) for start, end in spans if start < label), (label, len(text))]
        best_first = spans[:2] + _by_overlap(text, spans[2:], task_terms)
    elif isinstance(item.record, Outcome) and (head := text.partition("\n")[0]).endswith(f" {item.record.status}"):
        # Without its status, a call that failed would read as one that worked.
        status, needed = (len(head) - len(item.record.status), len(head)), 2
        call = _shortened(item, number, room - count_tokens(GAP + item.record.status), (0, status[0] - 1))
        rest = _labelled(text, [(max(start, len(head) + 1), end) for start, end in spans if end > len(head) + 1])
        best_first = [call, status, *_by_overlap(text, rest, task_terms)]
    elif best_first := _by_overlap(text, spans, task_terms):
        best_first[0] = _shortened(item, number, room, best_first[0])
    kept = best_first[:needed]
    cost = count_tokens(line(replace(item, spans=_joined(text, kept)), number))
    for span in best_first[needed:_MOST_SENTENCES]:
        if cost > room:
            break
        if cost + (more := count_tokens(GAP + text[span[0] : span[1]])) <= room:
            kept.append(span)
            cost += more
    while len(kept) >= needed:
        cut = replace(item, spans=_joined(text, kept))
        if (cost := count_tokens(line(cut, number))) <= room:
            return cut, cost
        kept.pop()
    return None


def _shortened(item: Item, number: int, room: int, span: Span) -> Span:
    """A sentence that is too long by itself is cut, at a word if it has any."""
    start, end = span
    while end - start > 1 and (cost := count_tokens(line(replace(item, spans=((start, end),)), number))) > room:
        end = start + max(1, min(end - start - 1, (end - start) * room * 9 // (cost * 10)))
        end = blank if (blank := item.whole.rfind(" ", start, end)) > start else end
    return (start, end) if end - start >= _SHORTEST else span


def _labelled(text: str, spans: list[Span]) -> list[Span]:
    """A label, such as "Result:", stays with what follows it."""
    found: list[Span] = []
    for start, end in spans:
        found.append((found.pop()[0] if found and text[found[-1][1] - 1] == ":" else start, end))
    return found


def _by_overlap(text: str, spans: list[Span], task_terms: Collection[str]) -> list[Span]:
    heads = {term.removeprefix("_")[:2] for term in task_terms}

    def overlap(span: Span) -> int:
        words = text[span[0] : span[1]].split()
        likely = (word for word in words if word[:2].lower() in heads or not _PLAIN.fullmatch(word))
        return len(set(terms(" ".join(likely))).intersection(task_terms))

    return sorted(spans, key=overlap, reverse=True) if len(spans) > 1 else spans


def _joined(text: str, spans: list[Span]) -> tuple[Span, ...]:
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and not text[joined[-1][1] : start].strip():
            start = joined.pop()[0]
        joined.append((start, end))
    return tuple(joined)
