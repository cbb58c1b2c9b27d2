"""reStructuredText and plain text, with the RFC 822 header block that PEPs and their kin begin with.

Lines are scanned here because docutils gives no offsets, and does far more work than finding titles needs.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from tenure.ingest.document import Document, Heading, Json, Span
from tenure.ingest.formats.front_matter import read_front_matter
from tenure.ingest.formats.layout import Layout, assemble, split_lines
from tenure.ingest.formats.links import restructured_links
from tenure.ingest.formats.markup import plain

_ADORNMENT = re.compile(r"""([-=~^"'`#*+_.:])\1{2,}\s*""")
_HEADER = re.compile(r"([A-Za-z][\w-]{0,40}):(?:\s(.*))?")
_CODE = re.compile(r"\s*\.\. (?:code|code-block|sourcecode)::.*|(?!\s*\.\. ).*::\s*")


def read_restructured(text: str, title: str | None) -> Document:
    metadata, start = read_front_matter(text)
    lines, offsets = split_lines(text, start)
    headings, literals = list(_headings(lines, offsets)), list(_literals(lines, offsets))
    if metadata is None:
        metadata, start = _header_block(lines), 0
    document = assemble(text, title, Layout(headings, literals, metadata, start))
    return replace(document, links=restructured_links(text, literals))


def _header_block(lines: list[str]) -> dict[str, Json]:
    """The block stays in the body as well: in plain text, it may be prose that only looks like headers."""
    values: dict[str, str] = {}
    name = ""
    for line in lines:
        if not line.strip():
            if values:
                break
        elif header := _HEADER.fullmatch(line):
            name = header[1].lower()
            values[name] = f"{values.get(name, '')}\n{header[2] or ''}".strip()
        elif name and line[0].isspace():
            values[name] = f"{values[name]} {line.strip()}".strip()
        else:
            break
    # A transcript's lines have the same shape, but not these names.
    return dict(values) if values.keys() & {"title", "subject", "author", "date", "status"} else {}


def _headings(lines: list[str], offsets: list[int]) -> Iterator[Heading]:
    """A style's level is its place in the order in which styles first appear."""
    styles: dict[tuple[str, bool], int] = {}
    free = 0
    for index in range(1, len(lines)):
        if index <= free or not (under := _ADORNMENT.fullmatch(lines[index])):
            continue
        title, rule = lines[index - 1].rstrip(), lines[index].rstrip()
        overlined = index - 2 >= free and lines[index - 2].rstrip() == rule
        first = index - 1 - overlined
        if not title or _ADORNMENT.fullmatch(title) or (title[0].isspace() and not overlined):
            continue
        # People draw the line too short, but one under a much longer text is a separator.
        if (first > free and lines[first - 1].strip()) or len(title) > 2 * len(rule) + 4 or rule == "```":
            continue
        level = styles.setdefault((under[1], overlined), len(styles) + 1)
        yield Heading(plain(title), level, offsets[first], offsets[index + 1])
        free = index + 1


def _literals(lines: list[str], offsets: list[int]) -> Iterator[Span]:
    index = 0
    while index < len(lines):
        opener = lines[index]
        index += 1
        if "::" in opener and _CODE.fullmatch(opener):
            first, indent = index, len(opener) - len(opener.lstrip())
            while index < len(lines) and not lines[index][: indent + 1].strip():
                index += 1
            yield offsets[first], offsets[index]
