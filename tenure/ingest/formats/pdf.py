"""PDF, through PDFium, which is not thread-safe: it is only ever called in the worker process."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import groupby, pairwise
from typing import TYPE_CHECKING

from tenure.errors import InvalidInput
from tenure.ingest.document import Document
from tenure.ingest.formats import pdf_lines
from tenure.ingest.formats.blocks import Block, clean, compose
from tenure.ingest.formats.file import File
from tenure.ingest.formats.markup import words
from tenure.ingest.formats.pdf_lines import BROKEN, Line
from tenure.ingest.formats.properties import Properties, believable

if TYPE_CHECKING:
    from pypdfium2 import PdfDocument, PdfPage

_SCANNED = "scanned, with no text to read"
_GARBLED = "set in a font that does not say which letters it draws"
_DAMAGED = "corrupt"
# A scanner's stamp, or a page number, is not the page's text.
_LONGEST_STAMP = 30
_UNMAPPED = re.compile("[\x00-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")
_SPELLED_OUT = str.maketrans(
    {"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "\x02": BROKEN, "\x7f": "•", "\uf0b7": "•", "\uf0a7": "•"}
)
_DATE = re.compile(r"(?:D:)?(\d{8})(\d{0,6})(?:([+-]\d\d)'?(\d\d)?)?")


@dataclass(frozen=True)
class _Bookmark:
    title: str
    level: int
    y: float | None


def read_pdf(file: File) -> Document:
    with closing(_open(file)) as pdf:
        read = [_page(pdf, index) for index in range(len(pdf))]
        bookmarks, properties = _bookmarks(pdf), _properties(pdf)
    faults = {number: fault for number, (_, fault) in enumerate(read, 1) if fault}
    if not any(lines and not fault for lines, fault in read):
        cause = next(iter(faults.values()), "blank, or its letters are drawn as shapes")
        raise InvalidInput(f"{file.key} is {cause}. {_remedy(cause)}")
    pages = pdf_lines.without_running_lines([lines for lines, _ in read])
    known = pdf_lines.vocabulary(pages)
    blocks = [
        replace(block, text=clean(pdf_lines.mended(block.text, known)), place=f"page {index + 1}")
        for index, page in enumerate(pages)
        for block in _blocks(page, bookmarks.get(index, []))
    ]
    opens_large = pages[0] and pages[0][0].size > 1.25 * pdf_lines.body_size(pages)
    if opens_large and not properties.title and not blocks[0].level:
        blocks[0] = replace(blocks[0], level=1)
    return compose(blocks, properties, list(_warnings(faults)))


def _open(file: File) -> "PdfDocument":
    import pypdfium2 as pdfium

    try:
        return pdfium.PdfDocument(file.data)
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
            raise InvalidInput(f"{file.key} is encrypted. Save a copy without the password.") from error
        cause = "it is cut short or damaged" if b"%PDF-" in file.data[:1024] else "it is not a PDF"
        raise InvalidInput(f"{file.key} is corrupt: {cause if file.data else 'it is empty'}. Save it again.") from error


def _page(pdf: "PdfDocument", index: int) -> tuple[list[Line], str | None]:
    """The page's lines, and what is wrong with it."""
    import pypdfium2 as pdfium

    try:
        with closing(pdf[index]) as page:
            lines = pdf_lines.whole_lines(_lines(page))
            text = "".join(line.text for line in lines)
            if len(_UNMAPPED.findall(text)) > max(_LONGEST_STAMP, len(text)) / 3:
                return [], _GARBLED
            if len(text) >= _LONGEST_STAMP:
                return lines, None
            boxes = [image.get_bounds() for image in page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE])]
            covered = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
            is_picture = covered > page.get_width() * page.get_height() / 2 or (boxes and not text)
            return lines, _SCANNED if is_picture else None
    except pdfium.PdfiumError:
        return [], _DAMAGED


def _lines(page: "PdfPage") -> Iterator[Line]:
    import pypdfium2 as pdfium

    _, foot, _, head = page.get_bbox()
    with closing(page.get_textpage()) as text:
        # Asked one at a time, characters keep the indexes that their boxes have. A range of text does not.
        codes = (pdfium.raw.FPDFText_GetUnicode(text.raw, index) for index in range(text.count_chars()))
        characters = "".join([chr(code) if code < 0x110000 else "\ufffd" for code in codes])
        for found in re.finditer(r"\S(?:[^\r\n]*\S)?", characters):
            first, middle, last = (
                text.get_charbox(index, loose=True)
                for index in (found.start(), (found.start() + found.end()) // 2, found.end() - 1)
            )
            size = sorted(round(box[3] - box[1], 1) for box in (first, middle, last))[1]
            written = found[0].encode("utf-16", "surrogatepass").decode("utf-16", "replace").translate(_SPELLED_OUT)
            altitude = (first[1] - foot) / (head - foot or 1)
            yield Line(" ".join(written.split()), first[0], last[2], first[1], last[1], size, altitude)


def _bookmarks(pdf: "PdfDocument") -> dict[int, list[_Bookmark]]:
    import pypdfium2 as pdfium

    found: dict[int, list[_Bookmark]] = defaultdict(list)
    for entry in pdf.get_toc():
        target = entry.get_dest()
        with suppress(UnicodeDecodeError):
            if target and (index := target.get_index()) is not None:
                mode, view = target.get_view()
                heights = {pdfium.raw.PDFDEST_VIEW_XYZ: view[1:2], pdfium.raw.PDFDEST_VIEW_FITH: view[:1]}.get(mode)
                found[index].append(
                    _Bookmark(clean(entry.get_title()), entry.level + 2, heights[0] if heights else None)
                )
    return found


def _blocks(lines: Sequence[Line], bookmarks: Sequence[_Bookmark]) -> Iterator[Block]:
    marks = sorted(((*_locate(mark, lines), mark) for mark in bookmarks), key=lambda placed: placed[:2])
    at = 0
    for start, end, mark in marks:
        yield from (Block(pdf_lines.joined(group)) for group in pdf_lines.paragraphs(lines[at:start]))
        yield Block(" ".join(line.text for line in lines[max(at, start) : end]), mark.level, mark.title)
        at = max(at, end)
    yield from (Block(pdf_lines.joined(group)) for group in pdf_lines.paragraphs(lines[at:]))


def _locate(mark: _Bookmark, lines: Sequence[Line]) -> tuple[int, int]:
    """The lines that print the bookmark's title, or else none, at the height that it points to."""
    printed = re.compile(rf"(?:(?:\d+|\w) )*{re.escape(words(mark.title))}")
    texts = [words(line.text) for line in lines]
    spans = [(index, index + 1) for index, text in enumerate(texts) if printed.fullmatch(text)]
    spans = spans or [
        (index, index + 2) for index, two in enumerate(pairwise(texts)) if printed.fullmatch(" ".join(two))
    ]
    if spans:
        return min(spans, key=lambda span: abs(lines[span[0]].y - mark.y) if mark.y else 0)
    below = next((index for index, line in enumerate(lines) if not mark.y or line.y <= mark.y), len(lines))
    return below, below


def _properties(pdf: "PdfDocument") -> Properties:
    stated = dict.fromkeys(("Title", "Author", "CreationDate", "ModDate"), "")
    for name in stated:
        with suppress(UnicodeDecodeError):
            stated[name] = clean(pdf.get_metadata_value(name))
    # A PDF is created when it is exported. It is modified when someone signs or stamps it.
    return believable(stated["Title"], [stated["Author"]], _date(stated["CreationDate"] or stated["ModDate"]), None)


def _date(value: str) -> datetime | None:
    if found := _DATE.match(value):
        with suppress(ValueError, OverflowError):
            stamp = f"{found[1]}T{found[2]:0<6}{found[3] or '+00'}{found[4] or '00'}"
            return datetime.fromisoformat(stamp).astimezone(UTC)
    return None


def _remedy(fault: str) -> str:
    return "Save the file again." if fault == _DAMAGED else "Run the file through OCR."


def _warnings(faults: dict[int, str]) -> Iterator[str]:
    for fault in dict.fromkeys(faults.values()):
        numbers = [number for number in faults if faults[number] == fault]
        runs = [[number for _, number in run] for _, run in groupby(enumerate(numbers), lambda at: at[1] - at[0])]
        listed = ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)
        yield f"{f'Pages {listed} are' if numbers[1:] else f'Page {listed} is'} {fault}. {_remedy(fault)}"
