"""What a task says, and the caller's options."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tenure.context import phrases
from tenure.context.dates import Period, named_period, without_dates
from tenure.memory.entities import Ref
from tenure.ontology.names import name_words
from tenure.ontology.terms import query_terms
from tenure.ontology.times import Instant
from tenure.ontology.vocabulary import ItemKind

# Past this many terms, the many common ones would drown a rare one in a single search.
_LONG = 24
_MOST_RARE = 100
_MOST_TERMS = 1600
_MOST_PHRASES = 4000
_ASKS_WHEN = re.compile(r"\W*(?:when|since when|how long|(?:in |on )?(?:what|which) (?:date|day|month|year))\b", re.I)
_CAPITALISED = re.compile(r"(?<=\W)[^\W_a-zß-ÿ]\w*")
_IDENTIFIER = re.compile(r"(?=.*\d)(?=.*[a-z_]).{5,}|\d{5,}")


@dataclass(frozen=True, slots=True)
class Options:
    """`labels` are conditions on metadata; `include` and `focus` are ids of records and references to entities."""

    kinds: Sequence[ItemKind] = tuple(ItemKind)
    focus: Sequence[Ref] = ()
    include: Sequence[str] = ()
    labels: Sequence[Sequence[str]] = ()


@dataclass(frozen=True, slots=True)
class Task:
    """`exact` are the terms that would single a record out, and `unusual` those to be looked up one by one."""

    text: str
    terms: list[str]
    exact: frozenset[str]
    unusual: list[str]
    phrases: list[tuple[int, int, str]]
    capitalised: frozenset[str]
    period: Period | None
    is_about_date: bool
    asks_when: bool


def read_task(text: str, as_of: Instant, pieces: Callable[[str], int]) -> Task:
    """`pieces` counts the embedder's word pieces. A word that takes many is a rare one."""
    terms = query_terms(text)
    exact = [term for term in terms if _IDENTIFIER.fullmatch(term)]
    unusual = []
    if len(terms) > _LONG:
        by_rarity = sorted(terms, key=lambda term: (not _IDENTIFIER.fullmatch(term), -pieces(term)))
        unusual = [term for term in by_rarity[:_MOST_RARE] if term in exact or pieces(term) > 2]
        terms = by_rarity[:_MOST_TERMS]
    words = name_words(text)[:_MOST_PHRASES]
    longest = max(1, min(phrases.LONGEST, _MOST_PHRASES // max(1, len(words))))
    spans = list(phrases.spans(words, longest))
    if longest < phrases.LONGEST:
        # A long task has too many phrases to try them all, so the longer ones must be capitalised.
        names = sorted(phrases.references(text))[:_MOST_PHRASES]
        spans += [(len(words) + place, len(words) + place + 1, name) for place, name in enumerate(names)]
    return Task(
        text=text,
        terms=terms,
        exact=frozenset((*exact, *unusual)),
        unusual=unusual,
        phrases=spans,
        capitalised=frozenset(name_words(" ".join(_CAPITALISED.findall(text)))),
        period=named_period(text, as_of),
        is_about_date=len(query_terms(without_dates(text))) <= 1,
        asks_when=_ASKS_WHEN.match(text) is not None,
    )
