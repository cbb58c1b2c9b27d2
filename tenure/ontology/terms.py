"""Text as search terms. Stored text and queries both pass through here, and Lucene only splits on spaces.

A term holds letters, digits and underscores alone, so nothing a user writes becomes query syntax.
"""

import re
import threading
import unicodedata
from functools import lru_cache
from itertools import pairwise

import Stemmer

from tenure.ontology.names import LETTER, UNSPACED, fold

_STOP_WORDS = """
a about after again all also am an and any are as at be because been before being between both but by can
could d did do does doing during each for from had has have having he her here hers him his how i if in
into is it its just ll m me more most my no nor not of off on once only or other our ours out over own re s
same she should so some such t than that the their theirs them then there these they this those through to
too under until up us ve very was we were what when where which while who whom whose why will with would you
your yours
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())

_MAX_TERM = 64
# Cutting very long runs bounds both the cache and the patterns' backtracking.
_CHUNK = re.compile(r"\S{1,256}")
_PIECE = re.compile(rf"[{UNSPACED}]+|{LETTER}+")
_PLAIN_WORD = re.compile(r"""[("']*[a-z0-9]+[.,;:!?)"']*""")
_COMPOUND = re.compile(rf"{LETTER}+(?:[-_./:@]{LETTER}+)+")
_SIGNED = re.compile(r"[a-z0-9][+#]+(?!\w)")
_SYMBOL = re.compile(r"[^\w\s]|_")
_UNSPACED = re.compile(f"[{UNSPACED}]")
_stemming = threading.Lock()


@lru_cache(maxsize=1)
def _stemmer() -> Stemmer.Stemmer:
    # Without a cache of its own, since `_terms_of` has one.
    return Stemmer.Stemmer("english", 0)


def _spell(symbols: str) -> str:
    return "".join(f"_{ord(symbol):x}" for symbol in symbols)


@lru_cache(maxsize=50_000)
def _terms_of(chunk: str) -> tuple[str, ...]:
    folded = fold(chunk)
    found: list[str] = []
    pieces = _PIECE.findall(folded)
    for piece in pieces:
        if _UNSPACED.match(piece):
            found += [*piece, *map("".join, pairwise(piece))]
        elif piece not in STOP_WORDS:
            with _stemming:
                found.append(_stemmer().stemWord(piece[:_MAX_TERM]))
        elif len(piece) > 1 and piece.upper() in chunk:
            found.append(f"_{piece}")  # In capitals it is a name or an operator: US, IT, WHO, AND.
    if _PLAIN_WORD.fullmatch(folded):
        return tuple(found)
    # An identifier also counts whole, so that db-prod-1 outranks db-prod-2.
    found += ["_".join(_PIECE.findall(whole))[:_MAX_TERM] for whole in _COMPOUND.findall(folded)]
    found += [signed[0] + _spell(signed[1:4]) for signed in _SIGNED.findall(folded)]
    found += [_spell(sign) for sign in _SYMBOL.findall(folded) if unicodedata.category(sign) == "So"]
    return tuple(found)


def terms(text: str) -> list[str]:
    """Stemmed words without stop words; identifiers, emoji, and pairs of Chinese or Japanese characters."""
    return [term for chunk in _CHUNK.findall(text) for term in _terms_of(chunk)]


def _signs(text: str) -> list[str]:
    return [_spell(sign) for sign in sorted(set(text) & set("*~^|\\=<>%$&"))]


def index_terms(text: str) -> str:
    return " ".join([*terms(text), *_signs(text)])


def query_terms(text: str) -> list[str]:
    """Distinct terms. Bare signs, such as `*`, count only where there is nothing else to look for."""
    return list(dict.fromkeys(terms(text))) or _signs(text)
