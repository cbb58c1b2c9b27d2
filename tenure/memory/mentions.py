"""Finds, in new text, the names that are already known."""

from collections import defaultdict
from collections.abc import Sequence

from tenure.graph import names
from tenure.memory import Memory
from tenure.ontology.names import name_words
from tenure.ontology.records import EntityName
from tenure.ontology.terms import STOP_WORDS


async def known_names(memory: Memory, audiences: Sequence[str], texts: Sequence[str]) -> list[list[EntityName]]:
    """Give only audiences that all the text's readers hold: a link to a name tells them that it exists."""
    worded = [name_words(text) for text in texts]
    firsts = list({word for words in worded for word in words})
    by_first: dict[str, dict[tuple[str, str], EntityName]] = defaultdict(dict)
    for name in await names.stated_starting_with(memory.store, audiences, firsts):
        if name.norm not in STOP_WORDS:
            by_first[name.norm.split(" ")[0]][name.norm, name.entity_id] = name
    found = []
    for words in worded:
        line = f" {' '.join(words)} "
        candidates = (name for word in dict.fromkeys(words) for name in by_first.get(word, {}).values())
        found.append([name for name in candidates if f" {name.norm} " in line])
    return found
