"""Word documents, as they read once every tracked change is accepted.

The XML is walked here because python-docx shows no footnotes, text boxes, content controls or tracked insertions.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import TYPE_CHECKING

from tenure.errors import InvalidInput
from tenure.ingest.document import Document
from tenure.ingest.formats.blocks import Block, cell, clean, compose, linked, struck, table, unlinked
from tenure.ingest.formats.file import File
from tenure.ingest.formats.markup import words
from tenure.ingest.formats.office import Package, attribute
from tenure.ingest.formats.word_styles import Styles

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

# A `Fallback` repeats its `Choice` for older programs, and `rt` spells out how a word is pronounced.
_LEFT_OUT = frozenset({"del", "moveFrom", "Fallback", "pPr", "rPr", "sdtPr", "rt"})
_SIGNS = {"tab": " ", "ptab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_NOTES = ("footnote", "endnote", "comment")
_LONGEST_BOLD_HEADING = 80


def read_word(file: File) -> Document:
    package = Package(file)
    main = next(iter(package.related("", "officeDocument")), "word/document.xml")
    body = package.part(main).find("body")
    if body is None:
        raise InvalidInput(f"{file.key} is not a Word document. Give it its real suffix.")
    walk = _Walk(package, main, body)
    blocks = _titled([block for block in walk.blocks(body) if block.text.strip()])
    if not blocks and package.targets(main, "image"):
        raise InvalidInput(f"{file.key} is scanned, or holds only pictures: it has no text. Run it through OCR.")
    margins = [package.part(name) for kind in ("header", "footer") for name in package.related(main, kind)]
    lines = dict.fromkeys(unlinked(block.text) for margin in margins for block in walk.blocks(margin))
    blocks.append(Block("", 1, title=""))
    blocks += [Block(line, place="header or footer") for line in lines if re.sub(r"(?i)page|of|[\W\d]", "", line)]
    warnings = ["Content that was pasted in as a file of another kind was left out. Save the document with Word."]
    return compose(blocks, package.properties(), warnings if body.find(".//altChunk") is not None else [])


def _titled(blocks: list[Block]) -> list[Block]:
    """Many give the title the same style as the sections. It shows by having no text, or a status, below it."""
    headings = [block for block in blocks if block.level]
    if not headings or not blocks[0].level or any(heading.level == 1 for heading in headings):
        return blocks
    if len(headings) == 1 or blocks[1].level == blocks[0].level or words(headings[1].text) in ("status", "context"):
        return [replace(blocks[0], level=1), *blocks[1:]]
    return blocks


class _Walk:
    def __init__(self, package: Package, main: str, body: "Element") -> None:
        self._styles = Styles(package, main)
        self._addresses = package.targets(main, "hyperlink")
        self._notes = {
            (f"{kind}Reference", attribute(note, "id")): note
            for kind in _NOTES
            for name in package.related(main, f"{kind}s")
            for note in package.part(name)
        }
        self._numbers = count(1)
        self._has_headings = any(self._styles.level(paragraph) > 1 for paragraph in body.iter("p"))

    def blocks(self, parent: "Element") -> Iterator[Block]:
        """Text boxes, notes, comments and inner tables follow the paragraph or table that they belong to."""
        for element in _within(parent, "p", "tbl"):
            asides: list[Block] = []
            yield from self._block(element, asides)
            yield from asides

    def _block(self, element: "Element", asides: list[Block]) -> Iterator[Block]:
        if element.tag == "p":
            yield from self._paragraph(element, asides)
            return
        rows = [
            [self._cell(one, asides) for one in _within(row, "tc")]
            for row in _within(element, "tr")
            if row.find("trPr/del") is None
        ]
        if all(len(row) == 1 for row in rows):
            # A single column is a frame around ordinary paragraphs.
            yield from (block for row in rows for block in row[0][0])
        else:
            yield Block(table([text for blocks, span in row for text in (cell(blocks), *[""] * span)] for row in rows))

    def _cell(self, element: "Element", asides: list[Block]) -> tuple[list[Block], int]:
        """Its content, and how many more columns it covers."""
        blocks: list[Block] = []
        for child in _within(element, "p", "tbl"):
            content = list(self._block(child, asides))
            (blocks if child.tag == "p" else asides).extend(content)
        return blocks, min(int(attribute(element.find("tcPr/gridSpan")) or 1), 64) - 1

    def _paragraph(self, paragraph: "Element", asides: list[Block]) -> Iterator[Block]:
        text = self._text(paragraph, asides).replace("~~~~", "")
        if not text.strip() or re.fullmatch(r"toc ?(?:\d|heading)", self._styles.name(paragraph)):
            return
        if self._styles.is_code(paragraph):
            yield Block(text, literal=True, item=True)
        elif level := self._styles.level(paragraph):
            yield Block(text.strip(), level)
        elif marker := self._styles.marker(paragraph):
            yield Block(marker + text.strip(), item=True)
        else:
            yield Block(text.strip(), 2 if not self._has_headings and _looks_like_heading(paragraph, text) else 0)

    def _text(self, element: "Element", asides: list[Block]) -> str:
        tag = str(element.tag)
        if tag in _LEFT_OUT or (tag == "r" and _is_on(element, "vanish")):
            return ""
        if tag == "t":
            return clean(element.text or "")
        if tag == "txbxContent":
            asides += [replace(block, level=0) for block in self.blocks(element)]
            return ""
        if tag.endswith("Reference"):
            return self._note(element, asides)
        text = _SIGNS.get(tag, "") + "".join([self._text(child, asides) for child in element])
        if tag == "r" and (_is_on(element, "strike") or _is_on(element, "dstrike")):
            return struck(text)
        address = tag == "hyperlink" and self._addresses.get(attribute(element, "id"))
        return linked(text, address) if address else text

    def _note(self, reference: "Element", asides: list[Block]) -> str:
        note = self._notes.pop((str(reference.tag), attribute(reference, "id")), None)
        if note is None or not (text := cell(self.blocks(note))):
            return ""
        if note.tag == "comment":
            author = clean(attribute(note, "author"))
            asides.append(Block(f"[Comment{f' by {author}' if author else ''}: {text}]"))
            return ""
        mark = f"[^{next(self._numbers)}]"
        asides.append(Block(f"{mark}: {text}"))
        return mark


def _within(parent: "Element", *tags: str) -> Iterator["Element"]:
    """The outermost elements with these tags, through whatever wraps them."""
    for child in parent:
        if child.tag in tags:
            yield child
        elif child.tag not in _LEFT_OUT:
            yield from _within(child, *tags)


def _is_on(run: "Element", effect: str) -> bool:
    setting = run.find(f"rPr/{effect}")
    return setting is not None and attribute(setting) not in ("0", "false", "off")


def _looks_like_heading(paragraph: "Element", text: str) -> bool:
    """A short line in bold, in a document that uses no heading styles."""
    if len(text) > _LONGEST_BOLD_HEADING or re.search(r"\n|[.,;!:]\s*$|^\D+: ", text.strip()):
        return False
    runs = [run for run in _within(paragraph, "r") if (run.findtext("t") or "").strip()]
    in_table = any(True for _ in paragraph.iterancestors("tc"))
    return bool(runs) and not in_table and all(_is_on(run, "b") for run in runs)
