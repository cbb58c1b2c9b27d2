"""Markdown, by CommonMark's rules."""

import re
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

from tenure.ingest.document import Document, Heading, Section, trim
from tenure.ingest.formats.front_matter import read_front_matter
from tenure.ingest.formats.layout import Layout, assemble, split_lines
from tenure.ingest.formats.links import aliases, markdown_links
from tenure.ingest.formats.markup import plain

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

# Heading lines are in no passage, so a paragraph must not pass for one: a comment pasted from a script,
# or the text above a `---` rule.
_LONGEST_HEADING = 200
_EMBED = re.compile(r"!\[\[[^\[\]]*\]\]|!\[[^\[\]]*\]\([^()]*\)")


def read_markdown(text: str, title: str | None) -> Document:
    metadata, start = read_front_matter(text)
    mark = int(text.startswith("\ufeff"))
    lines, offsets = split_lines(text, start or mark)
    # Word processors and some keyboards put a no-break space after `#`.
    tokens = _parser().parse("\n".join(lines).replace("\xa0", " "))
    headings, literals = [], []
    for index, token in enumerate(tokens):
        if token.map is None:
            continue
        span = offsets[token.map[0]], offsets[token.map[1]]
        if token.type == "heading_open" and token.level == 0:
            written = tokens[index + 1].content
            if "\n" not in written and len(name := plain(written)) <= _LONGEST_HEADING:
                headings.append(Heading(name, int(token.tag[1]), *span))
        elif token.type in ("fence", "code_block") or (
            token.type == "html_block" and token.content.lstrip().startswith("<!--")
        ):
            literals.append(span)
    document = assemble(text, title, Layout(headings, literals, metadata or {}, mark if metadata is None else start))
    if metadata and _properties_are_content(document, start):
        document = replace(document, sections=(Section(*trim(text, mark, start), ()), *document.sections))
    return replace(document, links=markdown_links(text, literals), aliases=aliases(document.metadata))


def _properties_are_content(document: Document, end: int) -> bool:
    """In a vault, they say who was at a meeting or made a film, and the body may only embed other files."""
    text, sections = document.text, document.sections
    if not sections or sections[0].start < end:
        return False
    return "[[" in text[:end] or not any(_EMBED.sub("", text[one.start : one.end]).strip() for one in sections)


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").enable("table").disable("inline")
