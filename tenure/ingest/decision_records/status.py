"""What a record's status says."""

import re
from difflib import get_close_matches

from tenure.ingest.formats.markup import words
from tenure.ontology.vocabulary import DecisionStatus

_SPELLINGS = {
    DecisionStatus.PROPOSED: (
        "proposed, proposal, draft, pending, deferred, postponed, on hold, open, review, in review, under "
        "review, ready for review, final review, final draft, final comment period, last call, "
        "discussion, in discussion, under discussion, under consideration, awaiting, approval pending, "
        "submitted, wip, work in progress, in progress, rfc, request for comments, idea, undecided, not "
        "yet, not decided, not accepted yet, not approved yet, vorgeschlagen, proposé, propuesto"
    ),
    DecisionStatus.ACCEPTED: (
        "accepted, approved, adopted, agreed, decided, final, finalized, active, implemented, done, "
        "complete, completed, ratified, committed, published, current, in force, in effect, effective, "
        "amended, extended, clarified, updated by, refined by, modified by, provisionally accepted, "
        "conditionally accepted, conditionally approved, akzeptiert, angenommen, accepté, aceptado"
    ),
    DecisionStatus.REJECTED: (
        "rejected, declined, refused, denied, not accepted, not approved, not adopted, won t do, wontfix, "
        "abgelehnt, rejeté, rechazado"
    ),
    DecisionStatus.WITHDRAWN: "withdrawn, abandoned, cancelled, retracted, dropped, discarded",
    DecisionStatus.SUPERSEDED: "superseded, replaced, obsoleted by, overridden, ersetzt, remplacé",
    DecisionStatus.DEPRECATED: (
        "deprecated, obsolete, obsoleted, retired, outdated, revoked, reverted, reversed, no longer, veraltet"
    ),
}
_STATUSES = {spelling: status for status, listed in _SPELLINGS.items() for spelling in listed.split(", ")}
_EMOJI = {"✅": DecisionStatus.ACCEPTED, "✔": DecisionStatus.ACCEPTED, "❌": DecisionStatus.REJECTED}
# A status may list its history, oldest or newest first. The furthest stage counts, and
# "rejected, replaced by…" was never adopted.
_STAGES = (
    DecisionStatus.PROPOSED,
    DecisionStatus.ACCEPTED,
    DecisionStatus.DEPRECATED,
    DecisionStatus.SUPERSEDED,
    DecisionStatus.REJECTED,
    DecisionStatus.WITHDRAWN,
)
PARTLY = r"partly|partially|in parts?|mostly|largely"
_PARTIAL = re.compile(rf"\b(?:{PARTLY})\b")
_VOID = re.compile(r"~~.{1,300}?~~|<(s|del)>.{1,300}?</\1>|<!--.{0,500}?-->|\[ \][^\[\r\n]*|\[[xX]\](?!\()")
_SHORTCODE = re.compile(r":[a-z_]+:(?!`)")
# The words of another record's title say nothing of this one.
_CITED = re.compile(r"(?<=[a-z:] )\[[^\[\]]*\](?:\([^()]*\))?")
_STEP = re.compile(r"→|->|=>|[.,;] | [-–—] |\((?=\w+ed by )")
_LEAD = re.compile(r"^(?:(?:\d+|now|later|then|but|and|this (?:adr|decision|record) (?:is|was|has been)) )+")
_NOTHING = re.compile(r".* by(?: n a| none| nothing)?")


def current(written: str) -> str:
    """`written` without what is struck out, commented out or not ticked."""
    return _VOID.sub("", written)


def read_status(written: str) -> tuple[DecisionStatus, str]:
    """The status, and the line of `written` that gives it."""
    lines = [line.strip() for line in written.splitlines() if line.strip()]
    found: list[tuple[DecisionStatus, str]] = []
    for line in lines:
        for index, step in enumerate(_STEP.split(_CITED.sub("it", current(line)))):
            status = _status(step)
            # After a status comes comment ("Accepted. Rejected ideas are below"), unless it is as terse.
            is_comment = (found or index) and re.match(r"\W*[^\W\d]+ (?!by|on|in|as of)[a-z]", step)
            if status and not (is_comment and not re.search(r"ed by\b", step)):
                found.append((status, line))
    if not found:
        return DecisionStatus.UNKNOWN, lines[0]
    return max(found, key=lambda pair: _STAGES.index(pair[0]))


def is_partly_superseded(line: str) -> bool:
    said = words(_CITED.sub("it", current(line)))
    return bool(_PARTIAL.search(said) and re.search("sup+er|replac", said))


def lists_choices(written: str) -> bool:
    """Whether the status is a template's "proposed | accepted | rejected"."""
    options = re.split(r"[|/,]| or ", current(written).strip().partition("\n")[0])
    return len({_status(option) for option in options if not re.search(r"\d", option)} - {None}) > 2


def _status(step: str) -> DecisionStatus | None:
    said = words(_SHORTCODE.sub("", step))
    if not said:
        return _EMOJI.get(step.strip().rstrip("\ufe0f"))
    if _NOTHING.fullmatch(said) and ":" in step:
        return None
    tokens = _LEAD.sub("", _PARTIAL.sub("", said).lstrip()).split()
    phrases = (" ".join(tokens[:length]) for length in (3, 2, 1))
    status = next((_STATUSES[phrase] for phrase in phrases if phrase in _STATUSES), None)
    if status is None and tokens:
        status = _misspelt(tokens[0])
    if status in (DecisionStatus.SUPERSEDED, DecisionStatus.DEPRECATED) and _PARTIAL.search(said):
        return DecisionStatus.ACCEPTED
    return status


def _misspelt(word: str) -> DecisionStatus | None:
    # "Supersedes" is one letter from "superseded", and says the opposite.
    if len(word) < 6 or word.endswith("s"):
        return None
    near = [known for known in _STATUSES if known[0] == word[0] and abs(len(known) - len(word)) <= 1]
    matches = get_close_matches(word, near, n=1, cutoff=0.85)
    return _STATUSES[matches[0]] if matches else None
