"""From the paragraphs of a laid-out file to a document, whose text spells lists and tables as Markdown does."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from tenure.ingest.document import Document, Heading, Link, Section, trim
from tenure.ingest.formats.layout import Layout, assemble
from tenure.ingest.formats.links import link_to
from tenure.ingest.formats.markup import words
from tenure.ingest.formats.properties import Properties

# A link travels inside its paragraph between noncharacters, until the paragraph's offset is known.
_LINKED = re.compile("\ufdd0([^\ufdd0-\ufdd2]*)\ufdd1([^\ufdd0-\ufdd2]*)\ufdd2")
_UNPRINTED = re.compile("[\x00-\x08\x0b-\x1f\x7f\xad\u200b\ud800-\udfff\ufdd0-\ufdd2\ufeff\ufffe\uffff]")
_LONGEST_HEADING = 200


@dataclass(frozen=True)
class Block:
    text: str
    #: Above 0 for a heading.
    level: int = 0
    #: A heading's title, where it is not the text: a PDF's bookmark.
    title: str | None = None
    place: str | None = None
    literal: bool = False
    #: A list item, which follows another without a blank line.
    item: bool = False


def clean(text: str) -> str:
    return _UNPRINTED.sub("", text.replace("\xa0", " ").replace("\v", "\n").replace("\f", "\n"))


def linked(text: str, address: str) -> str:
    if not text.strip() or "\n" in text or "\ufdd0" in text:
        return text
    return f"\ufdd0{''.join(clean(address).strip().splitlines())}\ufdd1{text}\ufdd2"


def unlinked(text: str) -> str:
    return _LINKED.sub(r"\2", text)


def struck(text: str) -> str:
    return text.replace(text.strip(), f"~~{text.strip()}~~", 1) if text.strip() else text


def table(rows: Iterable[Sequence[str]]) -> str:
    cells = ([" ".join(cell.split()).replace("|", r"\|") for cell in row] for row in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in cells if any(row))


def cell(blocks: Iterable[Block]) -> str:
    """A cell has one line, in which its paragraphs must stay apart."""
    lines = (line.strip().removeprefix("- ") for block in blocks for line in block.text.split("\n"))
    return re.sub(r"(?<=[.,;:!?]); ", " ", "; ".join(filter(None, lines)))


def render(blocks: Iterable[Block]) -> tuple[str, list[tuple[int, int, Block]], list[Link]]:
    """The text, the span of each block in it, and its links."""
    parts: list[str] = []
    spans: list[tuple[int, int, Block]] = []
    links: list[Link] = []
    at = 0
    for block in blocks:
        if not (text := unlinked(block.text)).strip():
            if block.title is not None:
                spans.append((at, at, block))
            continue
        gap = "" if not at else "\n" if block.item and spans[-1][2].item else "\n\n"
        start = shifted = at + len(gap)
        for found in _LINKED.finditer(block.text):
            if link := link_to(found[1], shifted + found.start(), shifted + found.start() + len(found[2])):
                links.append(link)
            shifted -= len(found[0]) - len(found[2])
        parts += gap, text
        at = start + len(text)
        spans.append((start, at, block))
    return "".join(parts), spans, links


def compose(blocks: Iterable[Block], properties: Properties, warnings: Sequence[str] = ()) -> Document:
    """What the text says of its title, date and authors comes before what the file's properties say."""
    text, spans, links = render(blocks)
    headings = {
        index: Heading(title, block.level, start, end)
        for index, (start, end, block) in enumerate(spans)
        if block.level and len(title := _title(block)) <= _LONGEST_HEADING
    }
    named = [heading for heading in headings.values() if heading.title]
    literals = [(start, end) for start, end, block in spans if block.literal]
    document = assemble(
        text, None if _opens_with_title(named, properties) else properties.title, Layout(named, literals)
    )
    headline = named[0] if len(document.outline) < len(named) else None
    return replace(
        document,
        title=document.title or properties.title,
        sections=tuple(_sections(text, spans, headings, headline)),
        at=document.at or properties.at,
        authors=document.authors or properties.authors,
        links=tuple(links),
        warnings=tuple(warnings),
    )


def _title(block: Block) -> str:
    return " ".join((unlinked(block.text) if block.title is None else block.title).split())


def _opens_with_title(headings: Sequence[Heading], properties: Properties) -> bool:
    if not headings:
        return False
    first, *others = headings
    is_alone = first.level == 1 and all(other.level > 1 for other in others)
    return is_alone or words(first.title) in words(properties.title or "")


def _sections(
    text: str, spans: Sequence[tuple[int, int, Block]], headings: dict[int, Heading], headline: Heading | None
) -> Iterator[Section]:
    cuts = [i for i in range(len(spans)) if not i or i in headings or spans[i][2].place != spans[i - 1][2].place]
    path: list[Heading] = []
    for first, stop in zip(cuts, [*cuts[1:], len(spans)], strict=False):
        start, end, place = spans[first][0], spans[stop - 1][1], spans[first][2].place
        if heading := headings.get(first):
            path = [above for above in path if above.level < heading.level] + [heading] * (heading is not headline)
            has_subsection = stop in headings and headings[stop].level > heading.level
            # A heading is left to the citation, unless it is part of a page or nothing else would hold it.
            if place is None and (stop > first + 1 or has_subsection):
                start = heading.end
        start, end = trim(text, start, end)
        if start < end:
            yield Section(start, end, tuple(above.title for above in path if above.title), place)
