"""From the headings that a format found to a document: title, sections, date and authors."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate

from tenure.ingest.document import Document, Heading, Json, Section, Span, trim
from tenure.ingest.formats.dates import find_date
from tenure.ingest.formats.fields import as_fields, read_fields
from tenure.ingest.formats.markup import people, plain, words

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_DATE_FIELDS = ("date", "created", "date created", "created at", "creation date", "published")
_UPDATE_FIELDS = ("updated", "last updated", "last modified", "modified")
_AUTHOR_FIELDS = ("authors", "author", "written by", "proposed by")
_HEAD_SECTIONS = frozenset({"metadata", "meta", "header", "document information", "document control"})
_FIRST_SECTIONS = frozenset({"status", "context", "abstract", "summary", "introduction", "background"})
# Further down than this, a labelled line is content.
_HEAD_LENGTH = 4000


@dataclass(frozen=True)
class Layout:
    headings: Sequence[Heading]
    literals: Sequence[Span]
    metadata: dict[str, Json] = field(default_factory=dict)
    body_start: int = 0


def split_lines(text: str, start: int) -> tuple[list[str], list[int]]:
    """The lines from `start` on, without their ends, and the offset of each and of the end of the text."""
    lines = _LINE.findall(text, start)
    return [line.rstrip("\r\n") for line in lines], list(accumulate(map(len, lines), initial=start))


def blank(text: str, spans: Sequence[Span]) -> str:
    """`text` with spaces in place of the spans, so that offsets still hold."""
    parts: list[str] = []
    at = 0
    for start, end in spans:
        if at <= start < len(text):
            parts += text[at:start], re.sub(r"[^\r\n]", " ", text[start:end])
            at = end
    return "".join(parts) + text[at:]


def assemble(text: str, title: str | None, layout: Layout) -> Document:
    stated = as_fields(layout.metadata)
    title = title or " ".join(stated.get("title", "").split()) or None
    outline = tuple(layout.headings)
    headline = _headline(outline)
    if outline and (_same_title(outline[0].title, title) if title else headline):
        headline, outline = outline[0].title, outline[1:]
        title = title or headline
    sections = tuple(_sections(text, layout, titled=len(outline) < len(layout.headings)))
    if not sections and text.strip("\ufeff").strip():
        # Headings or front matter are all that there is to remember.
        sections = (Section(*trim(text, 0, len(text)), ()),)

    below = layout.headings[1:] if headline else layout.headings
    body = next((heading.start for heading in below if words(heading.title) not in _HEAD_SECTIONS), len(text))
    head = text[: min(body, layout.body_start + _HEAD_LENGTH)]
    hidden = sorted([*layout.literals, *((heading.start, heading.end) for heading in layout.headings[:2])])
    fields = read_fields(blank(head, hidden)[layout.body_start :])
    fields |= {name: value for name, value in stated.items() if value}
    dates = [fields[name] for name in _DATE_FIELDS + _UPDATE_FIELDS if fields.get(name)]
    return Document(
        text=text,
        title=title or plain(fields.get("title", "")) or None,
        sections=sections,
        at=find_date(dates[0]) if dates else None,
        authors=people(next((fields[name] for name in _AUTHOR_FIELDS if fields.get(name)), "")),
        metadata=layout.metadata,
        fields=fields,
        headline=headline,
        outline=outline,
        literals=tuple(layout.literals),
    )


def _headline(headings: Sequence[Heading]) -> str | None:
    if not headings or words(headings[0].title) in _FIRST_SECTIONS:
        return None
    first, *others = headings
    is_outermost = first.level == 1 or (others and all(other.level > first.level for other in others))
    return first.title or None if is_outermost else None


def _same_title(one: str, other: str) -> bool:
    """Either may have a number in front."""
    shorter, longer = sorted((words(one), words(other)), key=len)
    return longer == shorter or re.search(rf"\d {re.escape(shorter)}$", longer) is not None


def _sections(text: str, layout: Layout, titled: bool) -> Iterator[Section]:
    path: list[Heading] = []
    at = layout.body_start
    for index, heading in enumerate([*layout.headings, Heading("", 0, len(text), len(text))]):
        start, end = trim(text, at, heading.start)
        if start < end:
            yield Section(start, end, tuple(above.title for above in path if above.title))
        if index or not titled:
            path = [*(above for above in path if above.level < heading.level), heading]
        at = heading.end
