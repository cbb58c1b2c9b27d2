"""What a record states about itself, wherever its house style puts that."""

import re
from dataclasses import replace

from tenure.ingest.decision_records.parts import Part, Role
from tenure.ingest.decision_records.status import current, is_status
from tenure.ingest.document import Document
from tenure.ingest.formats.dates import find_date
from tenure.ingest.formats.fields import read_fields, without_badges
from tenure.ingest.formats.markup import people, plain, words

# A section that is called "Status" may go on to other things.
_STATUS_LENGTH = 2000
_BLOCK_LENGTH = 4000
_TITLE_LENGTH = 1000
_TAG = re.compile(r"^[\[(](?P<before>[^\[\]()]+)[\])] *| *[\[(](?P<after>[^\[\]()]+)[\])]$")


def clipped(document: Document) -> Document:
    """Front matter has no bound of its own, and a pattern that is at work holds up the whole server."""
    fields = {name: value[:_BLOCK_LENGTH] for name, value in document.fields.items()}
    title, headline = (text and text[:_TITLE_LENGTH] for text in (document.title, document.headline))
    return replace(document, fields=fields, title=title, headline=headline)


def with_block_fields(document: Document) -> Document:
    """Some processes keep their headers in a code block, so that it is shown as it is aligned."""
    first = document.outline[0] if document.outline else None
    for start, end in document.literals[:1]:
        if "status" in document.fields or (first and first.start < start and words(first.title) != "preamble"):
            break
        block = document.text[start : min(end, start + _BLOCK_LENGTH)]
        fields = read_fields(block)
        if {"status", "title"} <= fields.keys() and not re.search(r"^#+ |<!--", block, re.MULTILINE):
            return replace(
                document,
                fields=fields | document.fields,
                title=document.title or plain(fields["title"]).strip("\"'"),
                at=document.at or find_date(fields.get("created") or fields.get("date", "")),
                authors=document.authors or people(fields.get("authors") or fields.get("author", "")),
            )
    return document


def stated_texts(document: Document, parts: list[Part], prose: str) -> dict[Role, str]:
    """The text that the record gives for each role, in a field or else in a part."""
    stated: dict[Role, str] = {}
    for role in (Role.STATUS, Role.DECIDERS):
        values = (value for name, value in document.fields.items() if re.fullmatch(role.value, name))
        if value := next(filter(None, values), ""):
            stated[role] = value
    for part in parts:
        if part.role and (text := prose[part.start : part.end].strip()):
            stated.setdefault(part.role, text)
    if status := stated.get(Role.STATUS) or stated.get(Role.STATUS_LOG) or _unlabelled_status(document, prose):
        stated[Role.STATUS] = _unwrapped(without_badges(status[:_STATUS_LENGTH]))
    return stated


def without_status_tag(title: str) -> str:
    """Without what is in brackets in "[Superseded] Use cron" or "Use a queue (replaces ADR 2)"."""

    def kept(tag: re.Match[str]) -> str:
        said = tag["before"] or tag["after"]
        return "" if is_status(said) or re.match(r"(?i)super[sc]ede[sd] |replaces .*\d", said) else tag[0]

    return _TAG.sub(kept, title)


def title_tags(title: str) -> list[str]:
    return [tag["before"] or tag["after"] for tag in _TAG.finditer(title) if not without_status_tag(tag[0])]


def _unwrapped(status: str) -> str:
    """A sentence that wraps before "superseded by" must not seem to begin there."""
    return re.sub(
        r"\b(is|are|was|be|been|not|never|being|which|that|partly|partially) *\r?\n *(?=[a-z])", r"\1 ", status
    )


def _unlabelled_status(document: Document, prose: str) -> str:
    """A tag in the title, a line of the head that holds nothing else, or a log in the head."""
    head = prose[: min(document.outline[0].start if document.outline else _STATUS_LENGTH, _STATUS_LENGTH)]
    lines = [line for line in without_badges(head).splitlines() if not line.startswith("#")]
    log = re.search(r"(?im)^(?:\|.*)?\|[ *]*status[ *]*\|.*\n\|[-:| ]+\n((?:\|.*\n?)+)", head)
    alone = [text for text in (*title_tags(document.title or ""), *lines) if is_status(current(text))]
    return alone[0].strip() if alone else log[1] if log and find_date(log[1]) else ""
