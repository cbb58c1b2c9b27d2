"""What a record's status says, and when."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from difflib import get_close_matches

from tenure.ingest.formats.dates import find_dates
from tenure.ingest.formats.markup import words
from tenure.ontology.vocabulary import DecisionStatus

_SPELLINGS = {
    DecisionStatus.PROPOSED: (
        "proposed, proposal, draft, drafted, initial draft, pending, deferred, postponed, on hold, stagnant, open, "
        "review, in review, under review, ready for review, needs review, final review, final draft, final comment "
        "period, last call, discussion, prediscussion, in discussion, under discussion, under consideration, awaiting, "
        "approval pending, submitted, wip, work in progress, in progress, not started, rfc, request for comments, "
        "idea, ideation, undecided, not yet, not decided, not accepted yet, not approved yet, to be decided, "
        "vorgeschlagen, entwurf, proposé, proposée, propuesto, propuesta, proposto"
    ),
    DecisionStatus.ACCEPTED: (
        "accepted, approved, adopted, agreed, decided, final, finalized, active, implementable, implemented, done, "
        "complete, completed, ratified, committed, published, current, living, in force, in effect, effective, "
        "enacted, confirmed, signed off, amended, extended, clarified, updated by, refined by, modified by, "
        "provisionally accepted, conditionally accepted, conditionally approved, akzeptiert, angenommen, accepté, "
        "acceptée, aceptado, aceptada, aprobado, aceito"
    ),
    DecisionStatus.REJECTED: (
        "rejected, declined, refused, denied, not accepted, not approved, not adopted, won t do, wontfix, "
        "abgelehnt, rejeté, rejetée, rechazado, rechazada"
    ),
    DecisionStatus.WITHDRAWN: "withdrawn, abandoned, cancelled, retracted, dropped, discarded",
    DecisionStatus.SUPERSEDED: "superseded, replaced, obsoleted by, overridden, ersetzt, remplacé, reemplazado",
    DecisionStatus.DEPRECATED: (
        "deprecated, obsolete, obsoleted, retired, outdated, revoked, reverted, reversed, no longer, veraltet"
    ),
}
_STATUSES = {spelling: status for status, listed in _SPELLINGS.items() for spelling in listed.split(", ")}
# Processes that give one word opposite meanings.
_BY_SERIES = {("pep", "provisional"): DecisionStatus.ACCEPTED, ("kep", "provisional"): DecisionStatus.PROPOSED}
_EMOJI = {
    **dict.fromkeys(("✅", "✔", "☑", ":white_check_mark:", ":heavy_check_mark:"), DecisionStatus.ACCEPTED),
    **dict.fromkeys(("❌", ":x:"), DecisionStatus.REJECTED),
}
# A status may list its history, oldest or newest first. Without dates the furthest stage counts, and
# "rejected, replaced by…" was never adopted.
_STAGES = (
    DecisionStatus.PROPOSED,
    DecisionStatus.ACCEPTED,
    DecisionStatus.DEPRECATED,
    DecisionStatus.SUPERSEDED,
    DecisionStatus.REJECTED,
    DecisionStatus.WITHDRAWN,
)
ENDED = (DecisionStatus.SUPERSEDED, DecisionStatus.DEPRECATED)
PARTLY = r"partly|partially|in parts?|mostly|largely"
_PARTIAL = re.compile(rf"\b(?:{PARTLY})\b")
_VOID = re.compile(
    r"~~[^~]{1,300}~~|<(s|del|strike)>(?:(?!<\1>).){1,300}?</\1>|<!--(?:(?!<!--)[\s\S]){0,500}?-->"
    r"|(?:\[ \]|☐)[^\[☐☑☒\r\n]*|\[[xX]\](?!\()"
)
_SHORTCODE = re.compile(r":[a-z_]+:(?!`)|</?[a-z]+(?: [^<>]*)?>")
# The words of another record's title say nothing of this one.
_CITED = re.compile(r"(?<=[a-z:,*] )\[[^\[\]]*\](?:\([^()]*\))?|(?<=[a-z] )[\"“][^\"“”]*[\"”]")
_STEP = re.compile(r"→|->|=>|[.,;] | [-–—·•] |\||<br ?/?>|\((?=\w+ed by )|(?: and| but)? (?:then|now|later) ")
_LEAD = re.compile(
    r"^(?:(?:\d{4}(?: \d\d)?|now|later|then|but|and|status|(?:it|this(?: adr| decision| record)?) "
    r"(?:is|was|has been)) )+"
)
_NOTHING = re.compile(r".* by(?: n a| none| nothing| tbd)?")
_COMMENT = re.compile(r"\W*[^\W\d]+ (?!(?:by|on|in|at|as of|since)\b)[a-z]")
# These happen to a decision after it is taken, so their dates are not its date.
_AFTERWARDS = re.compile(rf"(?i)\b(?:implemented|done|complete|amend|extend|clarifi|updat|refin|modifi|{PARTLY})")
_OTHER_EVENT = re.compile(r"(?i)\b(?:super[sc]edes|replaces|amends|until|review|revis|expir)")
# Stands in for a date, whose number it carries, in a private-use character.
_MARK = 0xE000
_MARKS = re.compile("[\ue000-\uf8ff]")


@dataclass(frozen=True)
class Step:
    """One status that a record names, the line that names it, and the date that goes with it."""

    status: DecisionStatus
    line: str
    at: datetime | None = None


def current(written: str) -> str:
    """`written` without what is struck out, commented out or not ticked."""
    return _VOID.sub("", written)


def read_steps(written: str, series: str | None = None) -> list[Step]:
    steps: list[Step] = []
    for line in filter(None, map(str.strip, written.splitlines())):
        steps += _steps(line, series, after_another=bool(steps))
    return steps


def final_step(steps: list[Step]) -> Step:
    """Of a log whose lines all have dates, the last: a rejected proposal may be accepted after all."""
    was_accepted = any(step.status is DecisionStatus.ACCEPTED for step in steps)
    dates = {step.line: step.at for step in reversed(steps) if step.at}
    if all(step.line in dates for step in steps):
        steps = [step for step in steps if dates[step.line] == max(dates.values())]
    last = max(steps, key=lambda step: _STAGES.index(step.status))
    # "Draft, replaced by ADR 9" was never adopted, so it must end no other. Its own successor still ends it.
    beside = [step for step in steps if step.line == last.line and step.status is DecisionStatus.PROPOSED]
    is_replaced = last.status is DecisionStatus.SUPERSEDED and " by " in words(last.line)
    return beside[0] if beside and is_replaced and not was_accepted else last


def is_partly_superseded(line: str) -> bool:
    said = words(_CITED.sub("it", current(line)))
    return bool(_PARTIAL.search(said) and re.search("sup+er|replac", said))


def is_status(text: str) -> bool:
    return words(text) in _STATUSES


def lists_choices(written: str) -> bool:
    """Whether the status is a template's "proposed | accepted | rejected"."""
    line = current(written).strip().partition("\n")[0]
    options = [option for option in re.split(r"[|/,]| or ", line) if not any(find_dates(option))]
    named = {_status(option, None) for option in options} - {None}
    return len(named) > 2 or (len(named) > 1 and line.startswith(("{", "[", "<")) and "|" in line)


def _steps(line: str, series: str | None, after_another: bool) -> Iterator[Step]:
    text = _MARKS.sub("", _CITED.sub("it", current(line)))
    dates = list(find_dates(text))
    for index, date in reversed(list(enumerate(dates))):
        text = text[: date.start] + chr(_MARK + index) + text[date.end :]
    pieces = [piece for piece in _STEP.split(text) if piece.strip(" -*>")]
    for index, piece in enumerate(pieces):
        bare = _MARKS.sub("", piece)
        status = _status(bare, series)
        # After a status comes comment ("Accepted. Rejected ideas are below"), unless it is as terse.
        follows = after_another or any(map(words, pieces[:index]))
        if not status or (follows and _COMMENT.match(bare) and not re.search(r"ed by\b", bare)):
            continue
        if after_another and words(bare).endswith(" by") and not any(map(words, pieces[index + 1 :])) and "|" in line:
            continue
        # Its date is in the same piece, or alone in one beside it, or anywhere in its row of a table.
        beside = pieces if line.startswith("|") else pieces[:1] if index == 1 else []
        alone = [one for one in (*beside, *pieces[index + 1 : index + 2]) if words(one) in ("", "on")]
        mark = _MARKS.search("".join([_OTHER_EVENT.split(piece)[0], *alone]))
        later = status is DecisionStatus.ACCEPTED and _AFTERWARDS.search(
            re.split(r"[:(]\s*\w+ ", bare.strip(" -*:"))[0]
        )
        yield Step(status, line, dates[ord(mark[0]) - _MARK].at if mark and not later else None)


def _status(step: str, series: str | None) -> DecisionStatus | None:
    said = words(_SHORTCODE.sub("", step))
    if not said:
        return _EMOJI.get(step.strip().rstrip("\ufe0f"))
    if (_NOTHING.fullmatch(said) and re.search(r"by\W*:", step, re.IGNORECASE)) or step.rstrip(" *").endswith("?"):
        return None
    tokens = _LEAD.sub("", _PARTIAL.sub("", said).lstrip()).split()
    phrases = (" ".join(tokens[:length]) for length in (3, 2, 1))
    status = next((_STATUSES[phrase] for phrase in phrases if phrase in _STATUSES), None)
    if status is None and tokens:
        status = _BY_SERIES.get((series or "", tokens[0])) or _misspelt(tokens)
    if status in ENDED and _PARTIAL.search(said):
        return DecisionStatus.ACCEPTED
    return status


def _misspelt(tokens: list[str]) -> DecisionStatus | None:
    word = tokens[0]
    # "Supersedes ADR 2" and "Replace ADR 2" are one letter from a status, and say the opposite.
    if len(word) < 6 or word.endswith("s") or (word.endswith("e") and tokens[1:2] not in ([], ["by"])):
        return None
    if re.fullmatch(r"sup+er*[sc]+e+d+e*d", word):
        return DecisionStatus.SUPERSEDED
    near = [known for known in _STATUSES if known[0] == word[0] and abs(len(known) - len(word)) <= 1]
    matches = get_close_matches(word, near, n=1, cutoff=0.85)
    return _STATUSES[matches[0]] if matches else None
