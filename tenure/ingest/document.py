"""A text with its structure. Every offset counts characters of `Document.text`."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import TypeAlias

Json: TypeAlias = "bool | int | float | str | list[Json] | dict[str, Json] | None"
Span: TypeAlias = tuple[int, int]


@dataclass(frozen=True)
class Section:
    """A stretch of body text, and the path of headings above it, without the document's title."""

    start: int
    end: int
    headings: tuple[str, ...]


@dataclass(frozen=True)
class Heading:
    """`start` and `end` enclose the heading's own lines. Level 1 is the outermost."""

    title: str
    level: int
    start: int
    end: int


@dataclass(frozen=True)
class Document:
    text: str
    title: str | None = None
    sections: tuple[Section, ...] = ()
    at: datetime | None = None
    authors: tuple[str, ...] = ()
    metadata: dict[str, Json] = field(default_factory=dict)
    #: What the head of the document says about it, in any notation. Names are lower-case words with single
    #: spaces ("superseded by"); values are as written.
    fields: dict[str, str] = field(default_factory=dict)
    #: The heading that opens the document, which may differ from a title that is given apart.
    headline: str | None = None
    #: Every heading but the title.
    outline: tuple[Heading, ...] = ()
    #: Code blocks and comments, in order: text that is shown or hidden, but not asserted.
    literals: tuple[Span, ...] = ()


def trim(text: str, start: int, end: int) -> Span:
    """The span without its outer whitespace. A blank one comes back empty."""
    piece = text[start:end]
    start += len(piece) - len(piece.lstrip())
    return start, start + len(piece.strip())
