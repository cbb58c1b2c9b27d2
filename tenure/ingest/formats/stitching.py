"""One document from many messages."""

from dataclasses import replace

from tenure.ingest.document import Document, Section, Span

_GAP = "\n\n"


class Stitched:
    def __init__(self) -> None:
        self._texts: list[str] = []
        self._size = 0
        self._sections: list[Section] = []
        self._literals: list[Span] = []

    def add(self, text: str, section: Section) -> None:
        """`section` says all about `text` but its offsets."""
        if text := text.strip():
            start = self._append(text)
            self._sections.append(replace(section, start=start, end=start + len(text)))

    def include(self, document: Document, within: Section) -> None:
        """Its sections go below the place and the headings of `within`, and take its time if they have none."""
        shift = self._append(document.text)
        self._literals += [(start + shift, end + shift) for start, end in document.literals]
        self._sections += [
            replace(
                section,
                start=section.start + shift,
                end=section.end + shift,
                headings=(*within.headings, *section.headings),
                place=", ".join(filter(None, (within.place, section.place))),
                at=section.at or within.at,
            )
            for section in document.sections
        ]

    def document(self) -> Document:
        return Document(_GAP.join(self._texts), sections=tuple(self._sections), literals=tuple(self._literals))

    def _append(self, text: str) -> int:
        start = self._size
        self._texts.append(text)
        self._size += len(text) + len(_GAP)
        return start
