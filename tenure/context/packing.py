"""Pack: fits the best items into an exact budget of tokens."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from tenure.context import prompt
from tenure.context.excerpts import excerpt
from tenure.context.items import Item
from tenure.context.tally import Tally
from tenure.errors import InvalidInput
from tenure.ontology.records import DecisionVersion, Outcome, Passage
from tenure.ontology.vocabulary import ItemKind

# Decisions, facts and calls have first claim on this much of the budget. Evidence has first claim on the rest.
_RESERVED = 0.65
# Episodes come after those, and have first claim on this much of what is then left.
_FOR_EPISODES = 0.25
_STATED = (ItemKind.DECISION, ItemKind.FACT, ItemKind.CALL)
# With less room than this, an excerpt says too little to be worth its citation.
_SMALLEST_EXCERPT = 24
_SMALLEST_ITEM = 10
_MOST_MISSES = 10
_SHORTEST_DECISION = 70
# About this much of a budget goes to seeds.
_LIKELY = 0.8


@dataclass(frozen=True, slots=True)
class Packed:
    items: list[Item]
    prompt: str
    tokens: int


def lay_out(items: list[Item], count: Tally | None = None) -> Packed:
    parts = prompt.parts_of(items) or [prompt.NOTHING]
    return Packed(items, "".join(parts), sum(map(count or Tally(), parts)))


def count_ahead(likely: Iterable[Item], budget: int, count: Tally) -> None:
    """Counts what will probably be packed, for a caller that has to wait anyway. `count` remembers it."""
    left = budget * _LIKELY
    for item in likely:
        if left <= 0:
            return
        left -= count(prompt.group_of(item).frame) + count(prompt.line(item, 1))


def pack(
    ranked: Sequence[Item],
    budget: int,
    task_terms: Collection[str],
    required: Sequence[Item] = (),
    count: Tally | None = None,
) -> Packed:
    count = count or Tally()
    top = max((item.score for item in ranked), default=1.0)
    order = [replace(item, score=top) for item in required]
    ids = {item.record.id for item in required}
    order += [item for item in ranked if item.record.id not in ids]
    packer = _Packer(order, budget, task_terms, count)
    packer.require(len(required))
    packer.fill(_STATED, keep=int(budget * (1 - _RESERVED)))
    packer.fill([ItemKind.EPISODE], keep=int(packer.left * (1 - _FOR_EPISODES)), whole=True)
    for kinds in ([ItemKind.PASSAGE], _STATED, [ItemKind.EPISODE]):
        packer.fill(kinds, keep=0)
    chosen = [item for _, item in sorted(packer.chosen.items())]
    # Only a count of what is laid out is proof.
    while (packed := lay_out(chosen, count)).tokens > budget and len(chosen) > len(required):
        chosen = chosen[:-1]
    if required and packed.tokens > budget:
        raise _too_small(budget)
    # "Nothing bears on this" would be false where something does, and only did not fit.
    return Packed([], "", 0) if packed.tokens > budget or (ranked and not chosen) else packed


def _too_small(budget: int) -> InvalidInput:
    return InvalidInput(f"The items to include do not fit in {budget} tokens, even as excerpts. Raise the budget.")


class _Packer:
    def __init__(self, order: Sequence[Item], budget: int, task_terms: Collection[str], count: Tally) -> None:
        self.chosen: dict[int, Item] = {}
        self._count = count
        self._order, self._budget, self.left, self._terms = order, budget, budget, task_terms
        self._paid: set[object] = set()
        self._said: list[tuple[Item, str]] = []

    def require(self, count: int) -> None:
        """Take the first `count` items. Where they are too long, the short ones stay whole and the rest share."""
        by_length = sorted(range(count), key=lambda place: len(self._order[place].whole))
        whole = lay_out(list(self._order[:count]), self._count).tokens <= self._budget if count else True
        for taken, place in enumerate(by_length):
            share = self.left if whole else self.left // (count - taken)
            if not (self._take(place, share, may_cut=True) or self._take(place, self.left, may_cut=True)):
                raise _too_small(self._budget)

    def fill(self, kinds: Collection[ItemKind], *, keep: int, whole: bool = False) -> None:
        misses = 0
        for place, item in enumerate(self._order):
            if self.left - keep < _SMALLEST_ITEM or misses > _MOST_MISSES:
                return
            if place in self.chosen or item.kind not in kinds or self._repeats(item):
                continue
            room = self.left - keep
            if isinstance(item.record, DecisionVersion):
                # Several decisions in brief say more than one in full.
                room = min(room, max(_SHORTEST_DECISION, self._budget // (3 + 3 * len(self.chosen))))
            # Half a remark is seldom worth more than a shorter whole one.
            may_cut = isinstance(item.record, DecisionVersion | Outcome) or len(item.whole) > 400 or not self.chosen
            if item.kind is ItemKind.EPISODE:
                # Each has a heading of its own, which counts against the share.
                room -= self._count(prompt.group_of(item).frame) if keep else 0
            misses += not self._take(place, room, may_cut=may_cut and not whole)

    def _take(self, place: int, room: int, *, may_cut: bool) -> bool:
        item = self._order[place]
        group = prompt.group_of(item)
        parts: dict[object, str] = {group.section: group.section, group: group.frame}
        if prompt.needs_warning(item):
            parts[prompt.WARNING] = prompt.WARNING
        if self.left < _SMALLEST_EXCERPT and len(item.text.split()) > self.left:
            return False
        overhead = sum(self._count(text) for part, text in parts.items() if part not in self._paid)
        room = min(room, self.left - overhead)
        # No word takes less than a token, so most items that are too long need not be counted.
        cost = room + 1 if len(item.text.split()) > room else self._count(prompt.line(item, place + 1))
        if cost > room:
            cut = excerpt(item, place + 1, room, self._terms) if may_cut and room >= _SMALLEST_EXCERPT else None
            if cut is None:
                return False
            item, cost = cut
        self.chosen[place] = item
        self._paid.update(parts)
        self.left -= overhead + cost
        self._said.append((item, " ".join(item.text.split())))
        return True

    def _repeats(self, item: Item) -> bool:
        """Whether the prompt already says all of it. Words that another said, or said on another day, are news."""
        text = " ".join(item.whole.split())
        return any(text in said and _stands_for(other, item, whole=text == said) for other, said in self._said)


def _stands_for(shown: Item, item: Item, *, whole: bool) -> bool:
    if not shown.record.trust.may_displace(item.record.trust):
        return False
    if item.standing or shown.standing:
        return item.kind is ItemKind.PASSAGE and item.standing == shown.standing
    if isinstance(item.record, Passage) and isinstance(shown.record, Passage):
        same_voice = (item.record.speaker, item.title, item.at) == (shown.record.speaker, shown.title, shown.at)
        return whole and (same_voice or len(item.whole) > 200)
    return whole and item.kind is shown.kind
