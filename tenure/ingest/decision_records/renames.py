"""Which of a folder's missing records a new one is, where it was both renamed and edited."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import takewhile

_ALIKE = 0.7


@dataclass(frozen=True)
class Likeness:
    """What a record is known by. `name` and `summary` are lower-case words."""

    number: int | None
    name: str | None
    summary: str


def match_renames(new: Mapping[str, Likeness], missing: Mapping[str, Likeness]) -> dict[str, str]:
    """The former key of each new one. Two of number, title and summary must agree, and no other may fit as well."""
    by_mark: defaultdict[int | str | None, set[str]] = defaultdict(set)
    for key, old in missing.items():
        by_mark[old.number].add(key)
        by_mark[old.name].add(key)
    by_mark.pop(None, None)
    fits: defaultdict[str, dict[str, tuple[int, int]]] = defaultdict(dict)
    claims: defaultdict[str, dict[str, tuple[int, int]]] = defaultdict(dict)
    for key, one in new.items():
        for former in by_mark[one.number] | by_mark[one.name]:
            if (agreement := _agreement(one, missing[former])) > 1:
                fits[key][former] = claims[former][key] = agreement, _shared_path(key, former)
    best = {key: _only_best(scores) for key, scores in fits.items()}
    return {key: former for key, former in best.items() if former and _only_best(claims[former]) == key}


def _agreement(one: Likeness, other: Likeness) -> int:
    # Where records have no numbers, the title is all that they go by.
    same_number = one.number == other.number
    return same_number + _alike(one.name or "", other.name or "") + _alike(one.summary, other.summary)


def _alike(one: str, other: str) -> bool:
    return bool(one) and SequenceMatcher(None, one.split(), other.split()).ratio() >= _ALIKE


def _shared_path(one: str, other: str) -> int:
    """Teams' folders hold like-named records, and move together."""
    ours, theirs = one.split("/")[:-1], other.split("/")[:-1]
    from_each_end = (zip(ours[::step], theirs[::step], strict=False) for step in (1, -1))
    return sum(1 for pairs in from_each_end for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


def _only_best(scores: Mapping[str, tuple[int, int]]) -> str | None:
    top = max(scores.values())
    best = [key for key, score in scores.items() if score == top]
    return best[0] if len(best) == 1 else None
