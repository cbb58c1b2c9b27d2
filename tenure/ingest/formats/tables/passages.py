"""Tables as text: a section for each row, so that a citation can name it."""

import re
from collections.abc import Iterable

from tenure.ingest.document import Section, Span
from tenure.ingest.formats.tables.grid import Column, Row, Table
from tenure.ingest.formats.tables.headers import kind

_UNNAMED_SHEET = re.compile(r"(?:sheet|tabelle|feuil|hoja|blad|foglio|planilha|лист) ?\d*", re.IGNORECASE)
_LONGEST_CAPTION = 120


class Passages:
    def __init__(self, tables: Iterable[Table]) -> None:
        self.sections: list[Section] = []
        self._lines: list[str] = []
        self._length = 0
        self._spans: dict[int, Span] = {}
        for table in tables:
            headings = _headings(table)
            # A header is repeated in the rows, except where they leave it nothing to name.
            used = {index for row in table.rows if not row.fault for index in row.cells}
            for row in (*table.above, *(() if used else table.header)):
                self._add(row, {}, ())
            for row in table.rows:
                self._add(row, {} if row.fault else table.columns, headings)
            for row in table.below:
                self._add(row, {}, headings)

    @property
    def text(self) -> str:
        return "\n\n".join(self._lines)

    def span(self, row: Row) -> Span:
        return self._spans[id(row)]

    def _add(self, row: Row, columns: dict[int, Column], headings: tuple[str, ...]) -> None:
        labels = {index: columns[index].label.rstrip(":") for index in row.cells if index in columns}
        parts = (f"{labels[index]}: {one.text}" if labels.get(index) else one.text for index, one in row.own.items())
        line = "; ".join(parts)
        span = self._spans[id(row)] = (self._length, self._length + len(line))
        self._lines.append(line)
        self._length += len(line) + len("\n\n")
        if line:
            self.sections.append(Section(*span, headings, row.place))


def _headings(table: Table) -> tuple[str, ...]:
    """The nearest titles, which say what the rows are about. Details of the export, such as its date, are not."""
    titles = [
        " ".join("; ".join(cell.text for cell in row.own.values()).split())
        for row in table.above
        if all(kind(cell) == "word" for cell in row.cells.values())
    ]
    if short := [title for title in titles if len(title) <= _LONGEST_CAPTION]:
        return tuple(short[-2:])
    return (table.sheet,) if table.sheet and table.header and not _UNNAMED_SHEET.fullmatch(table.sheet) else ()
