"""What a Word paragraph's formatting means: a heading, a list item or code."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from tenure.ingest.formats.office import Package, attribute

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

_BODY_TEXT = 9
_CODE = re.compile(r"(?:source ?)?code(?: ?block)?|html ?preformatted|macro")


class Styles:
    def __init__(self, package: Package, main: str) -> None:
        parts = [package.part(name) for kind in ("styles", "numbering") for name in package.related(main, kind)]
        self._styles = {attribute(style, "styleId"): style for part in parts for style in part.findall("style")}
        kinds = {attribute(kind, "abstractNumId"): kind for part in parts for kind in part.findall("abstractNum")}
        self._levels = {
            (attribute(numbered, "numId"), attribute(level, "ilvl")): level
            for part in parts
            for numbered in part.findall("num")
            if (kind := kinds.get(attribute(numbered.find("abstractNumId")))) is not None
            for level in kind.findall("lvl")
        }
        self._counts: dict[str, dict[int, int]] = {}

    def name(self, paragraph: "Element") -> str:
        """Word stores a built-in style's name in English, whatever language it shows it in."""
        style = attribute(paragraph.find("pPr/pStyle"))
        return (attribute(self._styles[style].find("name")) if style in self._styles else style).casefold()

    def is_code(self, paragraph: "Element") -> bool:
        return _CODE.fullmatch(self.name(paragraph)) is not None

    def level(self, paragraph: "Element") -> int:
        """1 for the title, 2 for the outermost heading, 0 for body text."""
        name = self.name(paragraph)
        if name == "title":
            return 1
        if heading := re.fullmatch(r"heading ?([1-9])", name):
            return int(heading[1]) + 1
        outline = self._inherited(paragraph, "pPr/outlineLvl")
        return int(outline) + 2 if outline.isdecimal() and int(outline) < _BODY_TEXT else 0

    def marker(self, paragraph: "Element") -> str:
        """What begins a list item. Each call counts one item."""
        numbered = self._inherited(paragraph, "pPr/numPr/numId")
        if numbered in ("", "0"):
            return ""
        depth = int(self._inherited(paragraph, "pPr/numPr/ilvl") or 0)
        level = self._levels.get((numbered, str(depth)))
        counts = {above: count for above, count in self._counts.get(numbered, {}).items() if above <= depth}
        self._counts[numbered] = counts
        if level is None or attribute(level.find("numFmt")) in ("bullet", "none"):
            return "  " * depth + "- "
        counts[depth] = counts[depth] + 1 if depth in counts else int(attribute(level.find("start")) or 1)
        return "  " * depth + f"{counts[depth]}. "

    def _inherited(self, paragraph: "Element", path: str) -> str:
        return next((value for holder in self._lineage(paragraph) if (value := attribute(holder.find(path)))), "")

    def _lineage(self, paragraph: "Element") -> Iterator["Element"]:
        yield paragraph
        seen, style = set(), attribute(paragraph.find("pPr/pStyle"))
        while style in self._styles and style not in seen:
            seen.add(style)
            yield self._styles[style]
            style = attribute(self._styles[style].find("basedOn"))
