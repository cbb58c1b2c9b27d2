"""Read files and texts into documents."""

from collections.abc import Collection, Mapping
from pathlib import PurePosixPath

from tenure.errors import InvalidInput
from tenure.ingest.document import Document
from tenure.ingest.formats.decoding import decode
from tenure.ingest.formats.markdown import read_markdown
from tenure.ingest.formats.restructured import read_restructured
from tenure.ontology.rules import Ontology

# Plain text marks its headings and header fields, where it has any, as reStructuredText does.
_READERS = {
    **dict.fromkeys((".md", ".markdown", ".mdown", ".mkd", ".mdx"), read_markdown),
    **dict.fromkeys((".rst", ".rest", ".txt", ".text"), read_restructured),
}
SUFFIXES: frozenset[str] = frozenset(_READERS)


def companions(key: str, keys: Collection[str]) -> list[str]:
    """Which of the folder's other files say how to read this one."""
    return []


def read_file(
    key: str, data: bytes, companions: Mapping[str, bytes] | None = None, ontology: Ontology | None = None
) -> Document:
    """Read a file by its suffix, in any letter case. Line ends become `\\n`."""
    reader = _READERS.get(PurePosixPath(key).suffix.lower())
    if reader is None:
        raise InvalidInput(f"{key} is not a supported kind of file. Use one of {', '.join(sorted(SUFFIXES))}.")
    return reader(decode(key, data).replace("\r\n", "\n").replace("\r", "\n"), None)


def read_text(text: str, title: str | None = None) -> Document:
    """Read a caller's string as Markdown. It is kept as given, so that offsets index it."""
    return read_markdown(text, title)
