"""Finds the names that are already known in new text, and new names in the text that is already stored."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from tenure.errors import Unavailable
from tenure.graph import backlinks, names
from tenure.memory import Memory
from tenure.ontology.names import name_words
from tenure.ontology.records import EntityName
from tenure.ontology.terms import STOP_WORDS
from tenure.ontology.times import Instant

log = logging.getLogger(__name__)

# A new name is linked to this many earlier records at most.
MOST_LINKED = 1000
_NAMES_AT_ONCE = 16
# A write does not wait for a name that more records have than this.
_LINKED_AT_ONCE = 50
_PAUSE_SECONDS = 1.0
# In microseconds: how long before its commit a name may be dated.
_LONGEST_WRITE = 10_000_000


async def known_names(memory: Memory, audiences: Sequence[str], texts: Sequence[str]) -> list[list[EntityName]]:
    """Give only audiences that all the text's readers hold: a link to a name tells them that it exists."""
    worded = [name_words(text) for text in texts]
    firsts = list({word for words in worded for word in words})
    return list(_named_in(await names.stated_starting_with(memory.store, audiences, firsts), worded))


def _named_in(known: Iterable[EntityName], worded: Iterable[list[str]]) -> Iterator[list[EntityName]]:
    by_first: dict[str, dict[tuple[str, str], EntityName]] = defaultdict(dict)
    for name in known:
        if name.norm not in STOP_WORDS:
            by_first[name.norm.split(" ")[0]][name.norm, name.entity_id] = name
    for words in worded:
        line = f" {' '.join(words)} "
        candidates = (name for word in dict.fromkeys(words) for name in by_first.get(word, {}).values())
        yield [name for name in candidates if f" {name.norm} " in line]


async def link_new(memory: Memory, learned: Sequence[EntityName]) -> None:
    """After the commit that stated these names. What would keep the writer waiting is left to `keep_linking`."""
    if 0 < len(learned) <= _NAMES_AT_ONCE:
        with _later():
            await _link(memory, learned, _LINKED_AT_ONCE)


async def link_missed(memory: Memory, audience: str, began: Instant, texts: Sequence[str], seen: set[str]) -> None:
    """After the commit of `texts`. A name stated since their analysis `began` saw them no more than they saw it."""
    with _later():
        recent = await backlinks.learned_since(memory.store, audience, began - _LONGEST_WRITE)
        if unseen := [name for name in recent if name.id not in seen]:
            found = await asyncio.to_thread(lambda: list(_named_in(unseen, map(name_words, texts))))
            missed = list({name.id: name for named in found for name in named}.values())
            for start in range(0, len(missed), _NAMES_AT_ONCE):
                await _link(memory, missed[start : start + _NAMES_AT_ONCE], MOST_LINKED)


async def keep_linking(memory: Memory) -> None:
    """Runs as long as the server does, and takes up what any server has left."""
    while True:
        await asyncio.sleep(_PAUSE_SECONDS)
        with _later():
            while waiting := await backlinks.waiting(memory.store, _NAMES_AT_ONCE):
                await _link(memory, waiting, MOST_LINKED)


async def _link(memory: Memory, learned: Sequence[EntityName], limit: int) -> None:
    found = await backlinks.with_words_of(memory.store, learned, limit)
    whole = [name for name in learned if limit == MOST_LINKED or len(found.get(name.id, ())) < limit]

    def pairs() -> list[tuple[str, str]]:
        """The index knows stems, and not whether they stand together."""
        return [
            (id, name.id)
            for name in whole
            for id, text in found.get(name.id, ())
            if name.norm not in STOP_WORDS and f" {name.norm} " in f" {' '.join(name_words(text))} "
        ]

    if whole:
        await backlinks.link(memory.store, whole, await asyncio.to_thread(pairs) if found else [])


@contextmanager
def _later() -> Iterator[None]:
    """The write is committed, so nothing here may fail it. Its names stay marked, and are tried again."""
    try:
        yield
    except Unavailable:
        pass
    except Exception:
        log.exception("New names could not be linked to earlier passages yet")
