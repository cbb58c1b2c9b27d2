"""Read files and texts into documents."""

import re
from collections.abc import Collection, Mapping
from functools import cache
from pathlib import PurePosixPath

from tenure.errors import InvalidInput
from tenure.ingest.document import Document
from tenure.ingest.formats import mail, slack, tables
from tenure.ingest.formats.decoding import decode
from tenure.ingest.formats.file import File, NotContent, Reader
from tenure.ingest.formats.html import read_html
from tenure.ingest.formats.limits import MAX_CHARACTERS, MAX_FILE_BYTES, MAX_PROSE_BYTES
from tenure.ingest.formats.markdown import read_markdown
from tenure.ingest.formats.pdf import read_pdf
from tenure.ingest.formats.restructured import read_restructured
from tenure.ingest.formats.slides import read_slides
from tenure.ingest.formats.webvtt import read_transcript
from tenure.ingest.formats.word import read_word
from tenure.ingest.formats.workers import Workers
from tenure.ontology.rules import Ontology


@cache
def _workers() -> Workers:
    return Workers()


def _text(file: File) -> str:
    # Output that was pasted from a terminal keeps its colour codes.
    return re.sub(r"\x1b\[[\d;]*m", "", decode(file.key, file.data)).replace("\r\n", "\n").replace("\r", "\n")


def _markdown(file: File) -> Document:
    return read_markdown(_text(file), None)


def _restructured(file: File) -> Document:
    return read_restructured(_text(file), None)


def _transcript(file: File) -> Document:
    return read_transcript(file.key, _text(file))


def _json(file: File) -> Document:
    return slack.read_slack(file) if slack.is_slack(file) else tables.read_table(file)


def _archive(file: File) -> Document:
    if not slack.is_slack(file):
        raise NotContent(f"{file.key} is an archive, but not a Slack export. Unpack it to ingest its files.")
    return slack.read_slack(file)


_PROSE: dict[str, Reader] = {
    **dict.fromkeys((".md", ".markdown", ".mdown", ".mkd", ".mdx"), _markdown),
    # Plain text marks its headings and header fields, where it has any, as reStructuredText does.
    **dict.fromkeys((".rst", ".rest", ".txt", ".text"), _restructured),
    **dict.fromkeys((".vtt", ".srt"), _transcript),
}
_HEAVY: dict[str, Reader] = {
    ".pdf": read_pdf,
    **dict.fromkeys((".docx", ".docm", ".dotx"), read_word),
    **dict.fromkeys((".pptx", ".pptm"), read_slides),
    **dict.fromkeys((".xlsx", ".xlsm"), tables.read_table),
    ".zip": _archive,
}
# Anyone outside can write mail, so it is unpacked in a worker whatever its size.
_MAIL: dict[str, Reader] = {
    ".eml": lambda file: _workers().read(mail.unpack_eml, file).document(_read),
    **dict.fromkeys((".mbox", ".mbx"), lambda file: _workers().read(mail.unpack_mbox, file).document(_read)),
}
_READERS: dict[str, Reader] = {
    **dict.fromkeys(tables.SUFFIXES, tables.read_table),
    **_PROSE,
    **_HEAVY,
    **_MAIL,
    ".json": _json,
    **dict.fromkeys((".html", ".htm", ".xhtml"), read_html),
}
SUFFIXES: frozenset[str] = frozenset(_READERS)
# Text of this size is read in about the time that a worker takes to start.
_SMALL_BYTES = 1_000_000


def companions(key: str, keys: Collection[str]) -> list[str]:
    """Which of the folder's other files say how to read this one."""
    return slack.companions(key, keys) or tables.companions(key, keys)


def read_file(
    key: str, data: bytes, companions: Mapping[str, bytes] | None = None, ontology: Ontology | None = None
) -> Document:
    """Read a file by its suffix, in any letter case. Line ends become `\\n`. This may block for the limit on time."""
    return _read(File(key, data, dict(companions or {}), ontology))


def read_text(text: str, title: str | None = None) -> Document:
    """Read a caller's string as Markdown. It is kept as given, so that offsets index it."""
    return read_markdown(text, title)


def _read(file: File) -> Document:
    suffix = PurePosixPath(file.key).suffix.lower()
    if suffix not in _READERS:
        raise NotContent(f"{file.key} is not a supported kind of file.")
    size, limit = len(file.data), MAX_PROSE_BYTES if suffix in _PROSE else MAX_FILE_BYTES
    if size > limit:
        raise InvalidInput(f"{file.key} has {size:,} bytes, and the limit is {limit:,}. Split it.")
    reader = _READERS[suffix]
    is_large = size + sum(map(len, file.companions.values())) > _SMALL_BYTES
    is_chat = suffix == ".json" and slack.is_slack(file)
    isolated = suffix in _HEAVY or is_chat or (is_large and suffix not in _MAIL)
    document = _workers().read(reader, file) if isolated else reader(file)
    if (length := len(document.text)) > MAX_CHARACTERS:
        raise InvalidInput(f"{file.key} holds {length:,} characters, and the limit is {MAX_CHARACTERS:,}. Split it.")
    return document
