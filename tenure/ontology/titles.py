"""The names by which a document with a title is known."""

import re
from functools import lru_cache

from tenure.ontology.names import normalise
from tenure.ontology.terms import STOP_WORDS

_NUMBER = re.compile(r"^\d+[.:)] ")
_QUALIFIER = re.compile(r"\s*\([^()]*\)$")
_SUBTITLE = re.compile(r"\s*[(,:]")


def is_distinctive(norm: str) -> bool:
    return len(norm) > 1 and not all(word in STOP_WORDS for word in norm.split(" "))


@lru_cache(maxsize=4096)
def title_forms(title: str) -> frozenset[str]:
    """People refer to "The Ledger (2024 rewrite)" as "Ledger"."""
    bare = _NUMBER.sub("", title)
    spellings = {bare, _QUALIFIER.sub("", bare), _SUBTITLE.split(bare, maxsplit=1)[0]}
    return frozenset(filter(is_distinctive, (normalise(spelling).removeprefix("the ") for spelling in spellings)))
