"""A text with its structure. Every offset counts characters of `Document.text`."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, TypeAlias

Json: TypeAlias = "bool | int | float | str | list[Json] | dict[str, Json] | None"
Span: TypeAlias = tuple[int, int]


@dataclass(frozen=True)
class Section:
    """A stretch of body text, and the path of headings above it, without the document's title.

    No passage spans two sections.
    """

    start: int
    end: int
    headings: tuple[str, ...]
    #: Where a reader finds it in the file, for the citation: "page 3", "slide 2", "row 17", "message 4".
    place: str | None = None
    #: Who said it and when, in a file of many voices.
    speaker: str | None = None
    at: datetime | None = None
    #: Names the message that it is part of, in all of its space: a Message-ID, or a channel and a timestamp.
    message: str | None = None
    #: The `message` that it answers, which may be in another file or not stored yet.
    replies_to: str | None = None
    #: It is another message's quote of `message`, and gets no passage if the space holds that already.
    quoted: bool = False


@dataclass(frozen=True)
class Heading:
    """`start` and `end` enclose the heading's own lines. Level 1 is the outermost."""

    title: str
    level: int
    start: int
    end: int


@dataclass(frozen=True)
class Link:
    """A `path` is relative to the linking file. A `name` is another document's file stem, title or alias."""

    start: int
    end: int
    target: str
    by: Literal["path", "name"]


@dataclass(frozen=True)
class Named:
    type: str
    name: str
    key: str | None = None


@dataclass(frozen=True)
class Statement:
    """What a span says about an entity: a relation to `object`, an attribute's `value`, or only that it exists."""

    start: int
    end: int
    subject: Named
    predicate: str | None = None
    object: Named | None = None
    value: Json = None
    valid_from: datetime | None = None
    valid_to: datetime | None = None
    #: Found in prose by a pattern or a model, where a table's mapping states it.
    extracted: bool = False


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
    links: tuple[Link, ...] = ()
    #: Other names that documents may link to it by.
    aliases: tuple[str, ...] = ()
    statements: tuple[Statement, ...] = ()
    #: What was left out or not understood, such as a bad row, in sentences for the user. The rest is stored.
    warnings: tuple[str, ...] = ()
    #: Anyone outside could have written it, as with mail.
    inbound: bool = False


def trim(text: str, start: int, end: int) -> Span:
    """The span without its outer whitespace. A blank one comes back empty."""
    piece = text[start:end]
    start += len(piece) - len(piece.lstrip())
    return start, start + len(piece.strip())
