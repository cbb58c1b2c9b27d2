"""What a parse says about a clause: whether it is asserted, its tense, and who plays which part."""

import re

from tenure.ingest.patterns.frames import BEARER, DOER, DONE
from tenure.models.parser import Word

# Negation, doubt, condition, hearsay, wish and example. Any of them rules out the words that it stands among.
DOUBT = re.compile(
    r"n['’]t\b|\b(?:not|no|never|neither|nor|none|nobody|nothing|cannot|hardly|rarely|instead|rather|except|without"
    r"|if|unless|whether|when|whenever|once|assum\w+|suppos\w+|imagine|pretend|provided that|in case|either"
    r"|would|could|might|may(?! \d)|should|must|maybe|perhaps|probably|possibly|likely|unlikely|presumably|hopefully"
    r"|apparently|allegedly|reportedly|seem\w*|appears?|think|thought|believe\w*|guess|doubt|unclear|unsure|afaik|iirc"
    r"|says?|said|claim\w*|told|heard|rumou?r\w*|according to|false|untrue|wrong\w*|myth|hope|wish|ideally|in theory"
    r"|propos\w+|planned|tentative\w*|todo|tbd|example|for instance|e\.g|hypothetical\w*|fictional|scenario)\b",
    re.IGNORECASE,
)
_PRESENT = ("VBZ", "VBP")
_BE = ("is", "are", "am", "'s", "'re", "'m", "’s", "’re", "’m", "was", "were")
# A clause that hangs from another in one of these ways is reported, supposed or intended.
_UNASSERTED = ("ccomp", "xcomp", "advcl", "csubj", "csubjpass", "pcomp", "parataxis", "dep")


def is_asserted(word: Word) -> bool:
    step: Word | None = word
    while step:
        if step.role in _UNASSERTED:
            return False
        step = step.head
    return True


def auxiliaries(verb: Word) -> list[Word]:
    """In "it is built and run by", the second verb shares those of the first."""
    own = verb.under("aux", "auxpass")
    shares = not own and verb.role == "conj" and not verb.under("nsubj", "nsubjpass")
    return auxiliaries(verb.head) if shares and verb.head and verb.tag not in _PRESENT else own


def tense(word: Word) -> str | None:
    """Either "present" or "past". None for the future, the perfect, a modal and a command."""
    helping = auxiliaries(word) if word.tag.startswith("VB") else []
    if any(one.text not in (*_BE, "being", "do", "does") for one in helping):
        return None
    first = helping[0] if helping else word
    if first.tag in (*_PRESENT, "VBD") and word.role != "acl":
        return "past" if first.tag == "VBD" else "present"
    inherits = word.role in ("acl", "conj") or not word.tag.startswith("VB")
    return tense(word.head) if inherits and word.head else None


def players(word: Word, part: str) -> list[Word]:
    """The heads of the phrases that play a part beside a word, each of a list by itself."""
    if part == BEARER:
        found = [] if word.tag.startswith("VB") else _bearers(word)
    elif part in (DOER, DONE):
        if not word.tag.startswith("VB"):
            return []
        passive = word.tag in ("VBN", "VBD") and (
            word.role == "acl" or any(one.role == "auxpass" for one in auxiliaries(word))
        )
        if part == DOER:
            found = _behind(word, "by") if passive else _subjects(word)
        else:
            found = _subjects(word) if passive else word.under("dobj")
    else:
        found = _behind(word, part)
    return [one for first in found for one in _listed(first)]


def _behind(word: Word, preposition: str) -> list[Word]:
    return [one for link in word.under("prep", "agent") if link.text == preposition for one in link.under("pobj")]


def _subjects(verb: Word) -> list[Word]:
    own = verb.under("nsubj", "nsubjpass")
    if verb.head is None:
        return own
    if verb.role == "acl" or (verb.role == "relcl" and all(one.text in ("which", "who", "that") for one in own)):
        # After "a team of X", it is not clear which of the two is meant.
        return _bearers(verb.head) or ([] if verb.head.role == "pobj" and verb.role == "acl" else [verb.head])
    return own or (_subjects(verb.head) if verb.role == "conj" else [])


def _bearers(word: Word) -> list[Word]:
    """What is said to be this: X in "X is a member" and in "X, a member"."""
    if word.head and word.role in ("attr", "acomp") and word.head.text in _BE:
        return _subjects(word.head)
    if word.head and word.role == "conj" and word.head.role == "attr":
        return _bearers(word.head)
    return [word.head] if word.head and word.role == "appos" and word.under("det") else []


def _listed(first: Word) -> list[Word]:
    """Of "A or B", neither is certain."""
    found = [first]
    for one in found:
        found += one.under("conj")
    return [] if any(link.text == "or" for one in found for link in one.under("cc")) else found
