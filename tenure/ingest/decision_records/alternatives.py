"""The options that a record passed over."""

import re
from dataclasses import dataclass

from tenure.ingest.decision_records.content import opening
from tenure.ingest.decision_records.parts import Part, Role, role_of
from tenure.ingest.formats.markup import plain, words

_TITLE_LENGTH = 120
_ITEM = re.compile(r"^( {0,3})(?:[-*+]|\d{1,2}[.)]) +(.+(?:\n +(?![-*+] |\d+[.)] )\S.*)*)", re.MULTILINE)
_LEAD = re.compile(
    r"(?:(?:\A\s*|(?<=\n\n))(?=\*{1,2}[^\s*][^*\n]{1,120}\*)|^(?=\**(?:Option|Alternative) (?:\d+|[A-Z])\b))(.+)",
    re.MULTILINE,
)
_ROW = re.compile(r"^ *\|(.+)", re.MULTILINE)
_NUMBER = re.compile(r"(?i:option|alternative|alt\.?|approach) #?(\d+|[A-Z])\b[-–—.:) ]*|\(?(\d+|[A-Za-z])[.)] +")
_CHOSEN = re.compile(r"(?:chosen|selected) (?:options?|alternative|solution)(?: is)?\W+?(\S.*)", re.I | re.S)
_CLAUSE_END = re.compile(
    r",? (?:because|since|as|over|instead of|rather than|and not|in place of|not)\b|\n\s*\n|(?<=\w\w)\.\s|;", re.I
)
_REFUSAL = re.compile(r"\b(?:not|never|won t|reject\w*|against|drop|stop|remove|replace|from)\b")
_VERDICT = r"chosen|selected|accepted|adopted|preferred|recommended"
_MARKED = re.compile(
    rf"[(\[][*_ ]*(?:{_VERDICT})\b|(?:[-–—:.|]|^)[*_ ]*(?:{_VERDICT})[*_]*(?:[.:|]| [-–—|]|\s*$)|^\W*✅|✅\W*$", re.I
)
_REJECTED = re.compile(r" *[(\[](?:rejected|discarded|not \w+)[)\]]|^rejected ?[-–—:] *| [-–—] rejected$|[❌✗] *", re.I)
_NO_OPTION = re.compile(
    r"|pros?|cons?|(?:pros (?:and )?cons|(?:dis)?advantages|good|bad|neutral|description|why not|rejected|chosen)"
    r"|n a|none|tbd|comparison(?: \w+)?"
)
_FILLERS = frozenset({"a", "an", "the", "use", "using", "with", "and", "or", "of", "for", "to", "in", "on", "as"})


@dataclass(frozen=True)
class _Option:
    title: str
    #: What the record calls it by: the "2" of "Option 2", or its place in the list.
    number: str
    marked: bool
    #: Its section lists all the options, where "Rejected ideas" and "Alternatives" list the others.
    may_be_chosen: bool


def list_alternatives(prose: str, parts: list[Part], decision: str) -> tuple[str, ...]:
    """The titles of the options that were considered, less the one that was chosen."""
    options = [option for part in parts if part.role is Role.OPTIONS for option in _options(prose, part)]
    options = options or [one for part in parts if part.role is Role.COMPARISON for one in _options(prose, part)]
    options = options or [
        _option(part.title, 0, heading=True, may_be_chosen=True)
        for part in parts
        if re.match(r"(?:Option|Alternative) (?:\d+|[A-Z])\W+\w", part.title)
    ]
    chosen = {option.title for option in (*_chosen(options, decision), *(one for one in options if one.marked))}
    titles = (option.title for option in options if option.title not in chosen)
    return tuple(dict.fromkeys(one for one in titles if not _NO_OPTION.fullmatch(words(one)) and not role_of(one)))


def _options(prose: str, part: Part) -> list[_Option]:
    text = prose[part.start : part.own_end].replace("\r", "").lstrip(" ")
    items = _ITEM.findall(text)
    headings = [title for title in part.children if not role_of(title.partition(":")[0])]
    leads = [lead for lead in _LEAD.findall(text) if not _NO_OPTION.fullmatch(words(lead.partition(":")[0]))]
    # Where each option has a paragraph, the items below it are its pros and cons.
    if leads and items and text.index(items[0][1]) < text.index(leads[0]):
        leads = []
    written = headings or leads or [item for indent, item in items if len(indent) <= len(items[0][0])] or _tabled(text)
    lists_all = not re.search(r"reject|discard|other|alternat", part.title, re.IGNORECASE)
    return [_option(one, place, bool(headings), lists_all) for place, one in enumerate(written, 1)]


def _tabled(text: str) -> list[str]:
    rows = [[cell.strip() for cell in row.split("|")] for row in _ROW.findall(text) if row.strip("-:| ")]
    if rows and any(words(row[0]) in ("pros", "cons", "pros and cons", "description") for row in rows[1:]):
        return [cell for cell in rows[0][1:] if cell]
    named = [row[1:] if len(row[0]) < 2 and len(row) > 1 else row for row in rows[1:]]
    return [f"{row[0]} — {' | '.join(row[1:])}" for row in named]


def _option(written: str, place: int, heading: bool, may_be_chosen: bool) -> _Option:
    whole = _REJECTED.sub("", plain(written))
    bold = re.match(r"(\*{1,2})(.+?)\1", written)
    number = _NUMBER.match(whole)
    title = _unnumbered(_REJECTED.sub("", plain(bold[2]))) if bold else ""
    title = title or _unnumbered(whole)
    if not heading and not (bold and _unnumbered(plain(bold[2]))):
        title = re.split(r" [-–—] |: |(?<=\w{3})\. (?=[A-Z])", title)[0]
        title = re.sub(r" \([^()]*$", "", title)
    return _Option(
        title=opening(title or whole, _TITLE_LENGTH).rstrip(".:"),
        number=(number[1] or number[2]).lower() if number else str(place),
        marked=_MARKED.search(written.strip()) is not None,
        may_be_chosen=may_be_chosen,
    )


def _unnumbered(title: str) -> str:
    number = _NUMBER.match(title)
    return title[number.end() :] if number else title


def _chosen(options: list[_Option], decision: str) -> list[_Option]:
    stated = _CHOSEN.search(decision)
    text = plain((stated[1] if stated else decision)[:400].partition("\n\n")[0]).lstrip("\"'“* ")
    clause = words(_CLAUSE_END.split(text)[0])
    if not stated and _REFUSAL.search(clause):
        clause = clause.rpartition(" to " if " from " in clause else " with ")[2] if _swaps(clause) else ""
    numbers = re.findall(r"\b(?:option|alternative|approach) (\d+|[a-z])\b", clause)
    if by_number := [option for option in options if option.number in numbers]:
        return by_number
    said = words(_unnumbered(text).partition("because")[0]).split()

    def agreement(option: _Option) -> tuple[int, float, int]:
        """How many words agree where one name begins with the other; else the share of its words that are said."""
        title = words(option.title).split()
        begins = min(len(said), len(title)) if stated and said[: len(title)] == title[: len(said)] else 0
        telling = words(" ".join(word for word in option.title.lower().split() if word not in _FILLERS)).split()
        found = [word in clause.split() for word in telling]
        share = sum(found) / len(found) if found else 0
        enough = share == 1 or ((stated or option.may_be_chosen) and found and (share > 0.7 or found[0]))
        return begins, share if enough else 0, sum(found) if enough else 0

    best = max(options, key=agreement, default=None)
    return [best] if best and any(agreement(best)) else []


def _swaps(clause: str) -> bool:
    """In "move from cron to a queue" and "replace cron with a queue", the chosen one comes last."""
    return re.search(r"\bfrom .* to |\breplace .* with ", clause) is not None
