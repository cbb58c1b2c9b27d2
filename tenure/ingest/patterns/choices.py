"""Whether a parsed sentence says that something has been decided."""

import re
from collections.abc import Sequence

from tenure.ingest.patterns.clauses import DOUBT, auxiliaries, is_asserted
from tenure.ingest.patterns.sentences import Sentence
from tenure.models.parser import Word

# Each verb of deciding, and the roles or prepositions in which what was decided may follow it.
_DECIDED = {
    "decided": ("xcomp", "ccomp", "on", "against"),
    "agreed": ("xcomp", "ccomp", "on"),
    "resolved": ("xcomp",),
    "voted": ("xcomp", "for", "against"),
    "opted": ("xcomp", "for", "against"),
    "settled": ("on",),
    **dict.fromkeys(("chose", "chosen"), ("xcomp", "dobj")),
    **dict.fromkeys(("adopted", "approved", "rejected"), ("dobj",)),
    **dict.fromkeys(("standardised", "standardized"), ("on",)),
}
_COMMITTING = (
    "use|adopt|switch|migrate|standardi[sz]e|replace|drop|remove|retire|deprecate|discontinue|defer|postpone|reuse"
    "|go (?:with|ahead)|stick (?:with|to)|stay (?:with|on)|stop using|move to|(?:keep|continue) using"
)
# After a formal "we will", these too set a course. After "we'll", they are mostly small talk.
_BUILDING = (
    "run|create|build|deploy|store|host|automate|require|enforce|ensure|treat|allow|support|provide|introduce"
    "|implement|split|rename|execute|serve"
)
_WILL = re.compile(
    r"\b[Ww]e(?: will| shall|['’]ll|(?: are|['’]re) going to| won['’]t)(?: not| no longer| now| therefore| also)? "
    rf"(?=(?:{_COMMITTING})\b)|\b[Ww]e(?: are|['’]re) (?=going with\b)"
    rf"|\b[Ww]e (?:will|shall)(?: not)? (?=(?:{_BUILDING})\b)"
)
_CUE = re.compile(rf"\b(?:{'|'.join(_DECIDED)})\b|{_WILL.pattern}|\b[Dd]ecision (?:is|was) (?:made |taken )?to\b")
_LABEL = re.compile(r"(?:decision|decided|agreed|resolved|chosen option)\s?: ((?:\S+ ){2,}\S+)", re.IGNORECASE)
_OPEN = re.compile(
    r"\b(?:tb[dc]|pending|none|not yet|no decision|needed|to be|undecided|whether|deferred)\b|^\W?\[", re.I
)
_UNDONE = re.compile(
    r"\?|~~|\b(?:initially|originally|at first|previously|almost|nearly|but (?:then|later|now)|changed \w+ minds?"
    r"|revers\w+|tentativ\w+|provisionally)\b",
    re.IGNORECASE,
)
# The "we" of a text that walks its reader through something decides nothing.
_EXPOSITION = re.compile(
    r"\b(?:this|the following|the next) (?:tutorial|guide|section|chapter|document|paper|post|article|talk)"
    r"|\b(?:terms?|notation|below|here|first|next|then|you|your)\b",
    re.IGNORECASE,
)
_BODIES = "team board committee council group everyone everybody leadership management maintainers"
_EMPTY = frozenset({"it", "this", "that", "them", "these", "those", "something"})


def has_cue(text: str) -> bool:
    return bool(_CUE.search(text) or _LABEL.match(text)) and not _UNDONE.search(text)


def is_decision(sentence: Sentence, words: Sequence[Word]) -> bool:
    text = sentence.text
    if label := _LABEL.match(text):
        return not _OPEN.search(label[1])
    by_start = {word.start: word for word in words}
    for cue in _CUE.finditer(text):
        before = text[: cue.start()]
        # What was decided may itself be negative or have conditions, so only doubt before the cue counts.
        if DOUBT.search(before) or len(re.findall('["“”]', before)) % 2:
            continue
        if cue[0] in _DECIDED:
            found = (verb := by_start.get(cue.start())) and _was_decided(sentence, verb)
        elif _WILL.match(text, cue.start()):
            found = (verb := by_start.get(cue.end())) and _commits(verb, text[cue.end() :], text)
        else:
            found = bool(re.search(r"\b(?:[Tt]he|[Oo]ur|[Aa])(?: final)? $", before))
        if found:
            return True
    return False


def _was_decided(sentence: Sentence, verb: Word) -> bool:
    helping = {one.text for one in auxiliaries(verb)}
    if not is_asserted(verb) or verb.role in ("relcl", "acl") or helping & {"had", "will", "be", "to", "is", "'ll"}:
        return False
    shared = verb.head if verb.role == "conj" and verb.head else verb
    subjects = verb.under("nsubj", "nsubjpass") or shared.under("nsubj", "nsubjpass")
    if helping & {"was", "been"}:
        deciding = verb.text in ("decided", "agreed", "resolved") and any(one.text == "it" for one in subjects)
    else:
        deciding = any(_may_decide(sentence, one) for one in subjects)
    for child in verb.children:
        if (child.text if child.role == "prep" else child.role) in _DECIDED[verb.text] and child.start > verb.start:
            matter = child.under("pobj") if child.role == "prep" else [child]
            return deciding and not any(one.text in _EMPTY for one in matter)
    return False


def _may_decide(sentence: Sentence, subject: Word) -> bool:
    """What a stranger in a story decided is no decision of the organisation's."""
    if thing := sentence.things.get(subject.start):
        return thing.stated or "Team" in thing.types
    return subject.text in ("we", *_BODIES.split()) or (subject.text == "i" and sentence.speaker is not None)


def _commits(verb: Word, rest: str, whole: str) -> bool:
    if re.search(r"\b(?:if|unless|when|once|maybe|probably|either|example)\b", rest) or _EXPOSITION.search(whole):
        return False
    main = verb.head if verb.role == "xcomp" and verb.head and verb.head.text == "going" else verb
    return is_asserted(main) and not any(one.text in _EMPTY - {"this"} for one in verb.under("dobj"))
