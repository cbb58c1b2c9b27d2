"""What a record decided, and what it passed over."""

import re

from tenure.ingest.decision_records.parts import Part, Role
from tenure.ingest.document import Document
from tenure.ingest.formats.markup import plain, words
from tenure.ingest.splitting import sentences
from tenure.ontology.vocabulary import DecisionStatus

_SUMMARY_LENGTH = 600
_NOTICE_LENGTH = 280
_TITLE_LENGTH = 120
_SUMMARY_ROLES = (Role.DECISION, Role.ABSTRACT, Role.OUTCOME, Role.PROPOSAL, Role.CONTEXT, Role.BACKGROUND)
# Headings, pictures, comments, directives and link targets.
_PREAMBLE = re.compile(
    r"(?:\s*+(?:#{1,6} .*|!\[.*|(?s:<!--.*?-->)|"
    r"\.\. .*(?:\s*\n[ \t]+.*)*+|.+\n[-=~^']{3,}[ \t]*(?![^\r\n])))*+\s*"
)
_ADMONITION = re.compile(r"^\.\. (?:rejected|withdrawn|note|important|attention|warning)::((?:\s*\n[ \t].*|.+)+)", re.M)
_ITEM = re.compile(r"^( {0,3})(?:[-*+]|\d{1,2}[.)]) +(.+(?:\n +(?![-*+] |\d+[.)] )\S.*)*)", re.MULTILINE)
_OPTION_NUMBER = re.compile(r"(?:(?:option|alternative|alt\.?) #?(?:\d+|[a-z])\b|\d+[.)])[-–—.:) ]*", re.I)
_CHOSEN = re.compile(r"chosen (?:option|alternative|solution)(?: is)?\W+?(.+?)(?:,? because|\n\s*\n|\Z)", re.I | re.S)
_MARKED_CHOSEN = re.compile(r"[(\[](?:chosen|selected|accepted|preferred|recommended)\b", re.IGNORECASE)
_NO_OPTION = re.compile(r"|pros|cons|n a|none|tbd|summary|conclusion|comparison(?: \w+)?")


def summarise(document: Document, parts: list[Part], status: DecisionStatus) -> str:
    text = document.text
    notice = ""
    if status in (DecisionStatus.REJECTED, DecisionStatus.WITHDRAWN):
        notices = [_body(text, part) for part in parts if part.role is Role.NOTICE]
        # Without a section of its own, the notice is a box above the first heading.
        box = _ADMONITION.search(text, 0, document.outline[0].start if document.outline else len(text))
        notice = _opening(next(filter(None, notices), box[1].strip() if box else ""), _NOTICE_LENGTH)
    ranked = [part for role in _SUMMARY_ROLES for part in parts if part.role is role]
    ranked += [part for part in parts if part.role is None]
    fallback = text[document.sections[0].start : document.sections[0].end] if document.sections else ""
    body = next(filter(None, (_body(text, part) for part in ranked)), fallback)
    return "\n\n".join(filter(None, (_opening(body, _SUMMARY_LENGTH - len(notice) - 2), notice)))


def list_alternatives(prose: str, parts: list[Part]) -> tuple[str, ...]:
    """The titles of the options that were considered, less the one that was chosen."""
    listed = [title for part in parts if part.role is Role.OPTIONS for title in _options(prose, part)]
    listed = listed or [title for part in parts if part.role is Role.COMPARISON for title in part.children]
    titles = {written: _title(written) for written in listed if not _MARKED_CHOSEN.search(written)}
    chosen = _chosen(prose, titles)
    kept = (title for written, title in titles.items() if written != chosen and not _NO_OPTION.fullmatch(words(title)))
    return tuple(dict.fromkeys(kept))


def _body(text: str, part: Part) -> str:
    own = _without_preamble(text[part.start : part.own_end])
    return own if own and not own.endswith(":") else _without_preamble(text[part.start : part.end])


def _without_preamble(text: str) -> str:
    preamble = _PREAMBLE.match(text)
    return text[preamble.end() if preamble else 0 :].strip()


def _opening(text: str, length: int) -> str:
    """As many whole sentences as fit, or whole words where those would say too little."""
    if len(text) <= length:
        return text
    end = max((end for _, end in sentences(text[: length + 40]) if end <= length), default=0)
    return text[:end] if end > length // 3 else text[:length].rsplit(maxsplit=1)[0]


def _options(prose: str, part: Part) -> list[str]:
    if part.children:
        return list(part.children)
    items = _ITEM.findall(prose[part.start : part.own_end].replace("\r", "").lstrip(" "))
    return [item for indent, item in items if len(indent) <= len(items[0][0])]


def _title(written: str) -> str:
    bold = re.match(r"\*\*(.+?)\*\*", written)
    title = _unnumbered(plain(bold[1])) if bold else ""
    title = title or re.split(r" [-–—] |: |(?<=\w{3})\. (?=[A-Z])", _unnumbered(plain(written)))[0]
    return _opening(title or plain(written), _TITLE_LENGTH).rstrip(".:")


def _unnumbered(title: str) -> str:
    number = _OPTION_NUMBER.match(title)
    return title[number.end() :] if number else title


def _chosen(prose: str, titles: dict[str, str]) -> str | None:
    stated = _CHOSEN.search(prose)
    if stated is None:
        return None
    said = words(stated[1][:400]).split()
    bare = words(_unnumbered(plain(stated[1][:400]).lstrip("\"'“* "))).split()

    def agreement(written: str) -> tuple[int, int]:
        """How many words agree, where one name begins with the other; then how close the lengths are."""
        pairs = [(said, words(written).split()), (bare, words(titles[written]).split())]
        fits = [(min(len(a), len(b)), -len(b)) for a, b in pairs if a[: len(b)] == b[: len(a)]]
        return max(fits, default=(0, 0))

    best = max(titles, key=agreement, default=None)
    return best if best is not None and agreement(best)[0] else None
