"""Ingests a folder of mixed files, and asks for a phrase of each. Exits with 1 if a file is lost or wrongly cited.

The phrases are taken from the bytes here, and not by Tenure's readers, so text that a reader drops is noticed.
"""

import argparse
import email
import email.policy
import html
import os
import re
import tempfile
import time
import uuid
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import charset_normalizer
import openpyxl
import pypdfium2

from benchmarks.servers import running, serving
from tenure import Client, Item
from tenure.server.settings import Settings

PHRASE_WORDS = 10
FOUND, MISSED = "rightly cited by context", "missed"
AS_A_COPY = "shown by context from another file with that text, and rightly cited by search"
_RUN = re.compile(r"[^\W_][\w'’-]*(?:[,.]? [^\W_][\w'’-]*)*")
_NOT_TEXT = re.compile(r"\A---\n.*?^---$|!\[\[.*?\]\]|\{\{.*?\}\}|\]\(.*?\)|https?://\S+", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class Phrase:
    """`place` is a pattern that the citation must match."""

    text: str
    place: str


def _untagged(markup: str) -> str:
    return html.unescape(re.sub(r"(?s)<(style|head|script)\b.*?</\1>|<[^>]*>", "\n", markup))


def _decoded(path: Path) -> str:
    return str(charset_normalizer.from_path(path).best() or "").replace("\r\n", "\n")


def _texts(path: Path) -> Iterator[tuple[str, str]]:
    """The file's own text, without front matter, embeds and template slots, in parts that each have a place."""
    match path.suffix.lower():
        case ".pdf":
            for number, page in enumerate(pypdfium2.PdfDocument(path), 1):
                yield page.get_textpage().get_text_range(), rf"\bpage {number}\b"
        case ".docx" | ".pptx":
            with zipfile.ZipFile(path) as archive:
                for name in filter(re.compile(r"word/document\.xml|ppt/slides/\w+\.xml").fullmatch, archive.namelist()):
                    lines = re.sub(r"</[wa]:p>|<[wa]:(br|tab)\b[^>]*>", "\n", archive.read(name).decode())
                    yield html.unescape(re.sub(r"<[^>]*>", "", lines)), "slide" if "slide" in name else ""
        case ".xlsx":
            for sheet in openpyxl.load_workbook(path, data_only=True):
                rows = [(number, row) for number, row in enumerate(sheet.values, 1) if any(row)]
                yield from _rows([(number, [cell for cell in row if isinstance(cell, str)]) for number, row in rows])
        case ".csv" | ".tsv":
            yield from _rows([(n, re.split("[,;\t]", line)) for n, line in enumerate(_decoded(path).splitlines(), 1)])
        case ".eml":
            message = email.message_from_bytes(path.read_bytes(), policy=email.policy.default)
            if body := message.get_body(("plain", "html")):
                yield _untagged(body.get_content()) if body.get_content_subtype() == "html" else body.get_content(), ""
        case ".vtt":
            for cue in re.findall(r"(?m)-->.*\n((?:.+\n?)+)", _decoded(path)):
                yield _untagged(cue), r"\d:\d\d"
        case ".html" | ".htm":
            yield _untagged(_decoded(path)), ""
        case _:
            yield _NOT_TEXT.sub("\n", _decoded(path)), ""


def _rows(rows: list[tuple[int, list[str]]]) -> Iterator[tuple[str, str]]:
    # The second half of a table is below any title and header.
    for number, cells in rows[len(rows) // 2 :]:
        yield "\n".join(cells), rf"\brow {number}\b"


def _phrases(path: Path) -> list[Phrase]:
    runs = ((run.split()[:PHRASE_WORDS], place) for text, place in _texts(path) for run in _RUN.findall(text))
    return [Phrase(" ".join(words), place) for words, place in runs if re.search(r"[^\W\d]{3}", " ".join(words))]


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))


def _outcome(mem: Client, space: str, key: str, phrases: list[Phrase], files_with: Counter[str]) -> str:
    """Asks for the longest of the phrases that the fewest other files have."""
    phrase = max(phrases, key=lambda one: (-files_with[one.text], len(one.text)))
    places = {one.place for one in phrases if one.text == phrase.text}

    def holding(items: list[Item]) -> list[Item]:
        # A heading comes back in the citation.
        return [item for item in items if _words(phrase.text) in _words(f"{item.citation} {item.text}")]

    def is_cited(items: list[Item]) -> bool:
        own = [item.citation for item in items if item.key == key and key in item.citation]
        return any(re.search(place, citation) for citation in own for place in places)

    shown = holding(mem.context(phrase.text, spaces=space).items)
    if is_cited(shown):
        return FOUND
    # A prompt holds a text once, however many files have it.
    if shown and files_with[phrase.text] > 1 and is_cited(holding(mem.search(phrase.text, limit=50, spaces=space))):
        return AS_A_COPY
    print(f"Missed {key}: {phrase.text!r} came back from {[item.citation for item in shown][:3]}")
    return MISSED


def _measure(mem: Client, folder: Path) -> bool:
    space, reports, seconds = f"files-{uuid.uuid4().hex[:8]}", [], []
    for _ in range(2):
        started = time.perf_counter()
        reports.append(mem.ingest(folder, space=space))
        seconds.append(time.perf_counter() - started)
    keys = sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    stored = {source.key for source in mem.sources(spaces=space)}
    reasons = {problem.key: problem.reason for problem in reports[0].skipped + reports[0].failed}
    unsupported = {key for key, reason in reasons.items() if "not a supported kind" in reason}
    scanned = {key for key, reason in reasons.items() if "scanned" in reason and not _phrases(folder / key)}
    lost = [key for key in keys if key not in stored | unsupported | scanned]
    for key in lost:
        print(f"Lost {key}: {reasons.get(key, 'It is not reported.')}")
    phrases = {key: found for key in sorted(stored) if (found := _phrases(folder / key))}
    files_with = Counter(text for found in phrases.values() for text in {one.text for one in found})
    outcomes = Counter(_outcome(mem, space, key, found, files_with) for key, found in phrases.items())
    print(
        f"{len(keys)} files: {len(stored)} stored, {len(unsupported)} of an unsupported kind, "
        f"{len(scanned)} refused as scans without text, {len(lost)} lost"
    )
    print(f"{len(phrases)} with text of their own: " + ", ".join(f"{count} {how}" for how, count in outcomes.items()))
    print(f"Ingest took {seconds[0]:.1f} s, and {seconds[1]:.2f} s again, with {reports[1].unchanged} unchanged")
    return not lost and not outcomes[MISSED] and reports[1].unchanged == len(stored)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds files/")
    folder = parser.parse_args().data / "files"
    with ExitStack() as stack:
        url = token = None
        if "TENURE_URL" not in os.environ:
            store = stack.enter_context(tempfile.TemporaryDirectory(prefix="tenure-files-"))
            url, token = stack.enter_context(serving(stack.enter_context(running(Path(store), Settings.read().cache))))
        return int(not _measure(stack.enter_context(Client(url, token=token)), folder))


if __name__ == "__main__":
    raise SystemExit(main())
