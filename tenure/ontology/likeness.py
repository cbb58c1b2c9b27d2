"""Whether two names with different normal forms may be one thing. A wrong merge costs more than a review."""

import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from rapidfuzz.distance import OSA

from tenure.ontology.company_names import CompanyName, read_company, romanise, spell_out_umlauts
from tenure.ontology.names import MAX_NAME, name_words, normalise_organisation

Kind = Literal["organisation", "person", "other"]
Words = Sequence[str]

MAX_TERMS = 40
_MAX_TERM_LENGTH = 40
_SHORT_WORD = 3
# Shorter words are often one letter from another real word: Ireland and Iceland, Colombia and Columbia.
_SAFE_TYPO_WORD = 9
_SAFE_TYPO_NAME = 20

_FILLERS = frozenset({"and", "de", "for", "of", "the"})
_TITLES = frozenset({"dr", "mr", "mrs", "ms", "prof"})
_ROMAN = re.compile("(?=.)x{0,3}(?:ix|iv|v?i{0,3})")
_NUMBER = re.compile(r"\d+|[一二三四五六七八九十]+")


@dataclass(frozen=True)
class Match:
    certain: bool
    reason: str


def match_terms(kind: Kind, name: str) -> list[str]:
    """Words to index a name by, and to search for its likely matches with."""
    words = read_company(name[:MAX_NAME]).core if kind == "organisation" else _words(kind, name[:MAX_NAME])
    words = [word.rstrip("+#") for word in words]
    glued = "".join(words)
    terms = [glued, *[word for word in words if word not in _FILLERS][:10]]
    if kind == "person" and len(words) > 1:
        terms.append(f"{words[0][0]}_{words[-1]}")
    elif kind != "person":
        terms += _acronyms(words)
    if kind == "other":
        terms.append(_numeronym(glued))
    # Taken in hash order, so that two spellings of a long name keep mostly the same pieces.
    pieces = {f"_{glued}_"[start : start + 3] for start in range(len(glued))}
    terms += [f"g_{piece}" for piece in sorted(pieces, key=lambda piece: (zlib.crc32(piece.encode()), piece))]
    return list(dict.fromkeys(term[:_MAX_TERM_LENGTH] for term in terms if term))[:MAX_TERMS]


def compare(kind: Kind, a: str, b: str) -> Match | None:
    """Symmetric. Only organisations are ever certain."""
    a, b = a[:MAX_NAME], b[:MAX_NAME]
    if kind == "organisation":
        return _compare_organisations(a, b)
    x, y = _words(kind, a), _words(kind, b)
    if not x or not y:
        return None
    reason = _why_one_person(x, y) if kind == "person" else _why_one_thing(x, y)
    return Match(False, reason) if reason else None


def _words(kind: Kind, name: str) -> list[str]:
    if kind != "person":
        return name_words(romanise(name))
    family, _, given = romanise(name).partition(",")
    return [word for word in name_words(f"{given} {family}") if word not in _TITLES]


def _compare_organisations(a: str, b: str) -> Match | None:
    if normalise_organisation(a) == normalise_organisation(b):
        return Match(True, "the same name")
    x, y = read_company(a), read_company(b)
    if not x.core or not y.core or _numbers(x.core) != _numbers(y.core):
        return None
    reason = _why_certain(x, y)
    # Only a written umlaut says that "ue" stands for one, so "Bauer" is not "Baur".
    if not reason and not (a + b).isascii():
        spelled = read_company(spell_out_umlauts(a)), read_company(spell_out_umlauts(b))
        reason = "the same name, transliterated" if _why_certain(*spelled) else None
    if not reason:
        likely = _why_one_organisation(x.core, y.core)
        return Match(False, likely) if likely else None
    if x.tail == y.tail:
        return Match(True, reason)
    shorter, longer = sorted((x.tail, y.tail), key=len)
    if all(name.tail_is_address for name in (x, y) if name.tail) and longer[: len(shorter)] == shorter:
        return Match(True, f"{reason}; one adds an address")
    return Match(False, "the same name with a different address or addition")


def _why_certain(a: CompanyName, b: CompanyName) -> str | None:
    x = a.core[1:] if a.doubtful_form in b.forms and not b.doubtful_form else a.core
    y = b.core[1:] if b.doubtful_form in a.forms and not a.doubtful_form else b.core
    if x == y:
        return "the same name apart from legal form or standard spelling"
    if "".join(x) == "".join(y) and len("".join(x)) >= 6:
        return "the same name apart from spacing"
    return "one typo in a long name" if _is_safe_typo(x, y) else None


def _is_safe_typo(x: Words, y: Words) -> bool:
    # The first word is usually a brand or a surname, where one letter makes another company.
    if len(x) != len(y) or x[0] != y[0] or min(len("".join(x)), len("".join(y))) < _SAFE_TYPO_NAME:
        return False
    differing = [(p, q) for p, q in zip(x, y, strict=True) if p != q]
    if len(differing) != 1:
        return False
    p, q = differing[0]
    long_enough = min(len(p), len(q)) >= (_SAFE_TYPO_WORD - 2 if sorted(p) == sorted(q) else _SAFE_TYPO_WORD)
    return long_enough and (p + q).isalpha() and p[:2] == q[:2] and OSA.distance(p, q) == 1


def _why_one_organisation(x: Words, y: Words) -> str | None:
    if _numerals(x) != _numerals(y):
        return None
    if reason := _why_one_spelling(x, y) or _why_shortened(x, y):
        return reason
    x, y = ([word for word in words if word not in _FILLERS] for words in (x, y))
    shorter, longer = sorted((x, y), key=len)
    if 0 < len(longer) - len(shorter) <= 2 * len(shorter) and len("".join(shorter)) > _SHORT_WORD:
        # A short first word may be initials or a legal form.
        starts = (0, 1) if len(longer[0]) <= _SHORT_WORD else (0,)
        if any(longer[start] == shorter[0] for start in starts) and set(shorter) <= set(longer):
            return "one name adds words to the other"
    return None


def _why_one_thing(x: Words, y: Words) -> str | None:
    p, q = "".join(x), "".join(y)
    if p == _numeronym(q) or q == _numeronym(p):
        return "one is a numeronym of the other"
    if _numbers(x) != _numbers(y) or _numerals(x) != _numerals(y):
        return None
    return _why_one_spelling(x, y) or _why_shortened(x, y)


def _why_one_person(x: Words, y: Words) -> str | None:
    # Anywhere but at the end of both names, "V" or "I" is an initial.
    if _numbers(x) != _numbers(y) or (x[-1] != y[-1] and _numerals(x[-1:]) and _numerals(y[-1:])):
        return None
    if reason := _why_one_spelling(x, y):
        return reason
    if min(len(x), len(y)) < 2:
        return None
    if x[-1] == y[-1] and len(x) == len(y) and OSA.distance(" ".join(x), " ".join(y)) == 1:
        typo = all(p == q or min(len(p), len(q)) >= _SHORT_WORD for p, q in zip(x, y, strict=True))
        if typo:
            return "a similar spelling"
    ends = [(x[0], y[0]), (x[-1], y[-1])]
    middles = list(zip(x[1:-1], y[1:-1], strict=False))
    if any(p == q and len(p) > 1 for p, q in ends) and all(_is_initial(p, q) for p, q in ends + middles):
        return "the same name apart from initials or a middle name"
    return None


def _why_one_spelling(x: Words, y: Words) -> str | None:
    p, q = "".join(x), "".join(y)
    if sorted(x) == sorted(y):
        return "the same words"
    if p == q:
        return "the same name apart from spacing"
    only_x, only_y = "".join(word for word in x if word not in y), "".join(word for word in y if word not in x)
    changed, length = min(len(only_x), len(only_y)), min(len(p), len(q))
    # A short word is a label, as in "cluster a" and "cluster b".
    if changed <= _SHORT_WORD or length < 5:
        return None
    allowed = min(1 + length // 12, 1 + changed // 8, 4)
    return "a similar spelling" if OSA.distance(p, q, score_cutoff=allowed) <= allowed else None


def _why_shortened(x: Words, y: Words) -> str | None:
    if any(len(short) == 1 and short[0] in _acronyms(long) for short, long in ((x, y), (y, x))):
        return "one is the initials of the other"
    if len(x) == len(y) > 1 and x[0] == y[0] and all(map(_is_cut_short, x, y)):
        return "one shortens a word of the other"
    return None


def _is_initial(p: str, q: str) -> bool:
    return p == q or p == q[0] or q == p[0]


def _is_cut_short(p: str, q: str) -> bool:
    return p == q or (min(len(p), len(q)) >= _SHORT_WORD and (p.startswith(q) or q.startswith(p)))


def _acronyms(words: Words) -> list[str]:
    spellings = (words, [word for word in words if word not in _FILLERS])
    return ["".join(word[0] for word in spelling) for spelling in spellings if len(spelling) >= 3]


def _numeronym(word: str) -> str:
    return f"{word[0]}{len(word) - 2}{word[-1]}" if len(word) > 5 and word.isalpha() else ""


def _numbers(words: Words) -> list[str]:
    return _NUMBER.findall(" ".join(words))


def _numerals(words: Words) -> list[str]:
    return [word for word in words if _ROMAN.fullmatch(word)]
