"""Find the tables on a sheet, each with its title, its header and its footnotes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from tenure.ingest.formats.tables import headers
from tenure.ingest.formats.tables.columns import bare, find
from tenure.ingest.formats.tables.grid import Row, Sheet, Table
from tenure.ingest.formats.tables.mapping import TableMapping

_LOOKED_AT = 12
_LONGEST_PREAMBLE = 100


def find_tables(sheet: Sheet, mappings: Sequence[TableMapping]) -> list[Table]:
    """A row that has a mapping's columns is a header, whatever it looks like."""
    given = {one.header_row for one in mappings if one.header_row is not None}
    wanted = [names for one in mappings if (names := {name for _, name in one.columns()})]
    parts = _side_by_side(sheet.rows)
    if len(parts) > 1:
        tables = [table for rows in parts for table in _Finder(replace(sheet, rows=rows), wanted, given).tables()]
        if all(any(all(find(table.columns, name) for name in names) for table in tables) for names in wanted):
            return tables
    return _Finder(sheet, wanted, given).tables()


def _side_by_side(rows: list[Row]) -> list[list[Row]]:
    """An empty column parts two tables only if their rows do not line up, or their headers are the same."""
    used = sorted({index for row in rows for index in row.cells})
    for cut in [right for left, right in pairwise(used[1:-1]) if right > left + 1][:_LOOKED_AT]:
        sides = _slice(rows, range(cut)), _slice(rows, range(cut, used[-1] + 1))
        left, right = ([row for row in side if len(row.own) > 1] for side in sides)
        if len(left) < 2 or len(right) < 2 or not all(headers.has_labels(side[0], []) for side in (left, right)):
            continue
        solid = right[-1].number - right[0].number == len(right) - 1 and all(cut in row.cells for row in right)
        apart = left[0].number != right[0].number or left[-1].number < right[-1].number
        shorter = left[-1].number > right[-1].number and len(sides[1]) - len(right) <= 1 < len(right) - 1
        same = list(left[0].cells.values()) == list(right[0].cells.values())
        if solid and headers.usual_kinds(right[1:_LOOKED_AT]).get(cut) == "word" and (apart or shorter or same):
            return [sides[0], *_side_by_side(sides[1])]
    return [rows]


def _slice(rows: list[Row], columns: range) -> list[Row]:
    cut = (replace(row, cells={index: one for index, one in row.cells.items() if index in columns}) for row in rows)
    return [row for row in cut if row.own]


class _Finder:
    def __init__(self, sheet: Sheet, wanted: list[set[str]], given: set[int]) -> None:
        self._sheet = sheet
        self._rows = sheet.rows
        self._wanted = [{bare(name) for name in names} for names in wanted]
        self._given = given

    def tables(self) -> list[Table]:
        tables: list[Table] = []
        start = 0
        while start < len(self._rows):
            table, start = self._open(start, first=not tables)
            while start < len(self._rows) and not self._ends(table, start):
                row = self._rows[start]
                if not any(_same(row, one) for one in table.header):
                    table.rows.append(row)
                start += 1
            tables.append(_finish(table))
        return tables

    def _below(self, at: int) -> list[Row]:
        return self._rows[at + 1 : at + 1 + _LOOKED_AT]

    def _block(self, at: int) -> list[Row]:
        """The rows below, as far as the first empty one that ends a table of some size."""
        below = self._below(at)
        gaps = (size for size, (upper, row) in enumerate(pairwise(below), 1) if row.number > upper.number + 1)
        if len(self._rows[at].own) == 1 or not below or below[0].number > self._rows[at].number + 1:
            return below
        return below[: next(gaps, _LOOKED_AT)]

    def _is_named(self, row: Row) -> bool:
        if self._given or not self._wanted:
            return row.number in self._given
        texts = {bare(cell.text[:200]) for cell in row.cells.values()}
        return any(len(names & texts) * 2 > len(names) for names in self._wanted)

    def _open(self, start: int, first: bool) -> tuple[Table, int]:
        """The table that begins at `start`, and where its data begins."""
        rows, table = self._rows, Table(self._sheet.name, epoch=self._sheet.epoch)
        near = range(start, len(rows) if self._given else min(len(rows), start + _LONGEST_PREAMBLE))
        at = next((one for one in near if not headers.is_title(rows[one], self._block(one))), start)
        named = next((one for one in (at, *near) if self._is_named(rows[one])), None)
        # Rows above the named header are a table of their own if they are more than a few lines of details.
        if named is not None and ((first and self._given) or named <= at + 1 or not self._is_table(at, named)):
            at = named
        elif 0 in self._given or not headers.has_labels(rows[at], self._below(at)):
            table.above, table.rows = rows[start:at], [rows[at]]
            return table, at + 1
        top = at - 1 if at > start and not self._given and headers.groups(rows[at - 1], rows[at]) else at
        end = at + 1
        while end < min(len(rows), at + 3) and headers.continues_header(rows[end - 1], rows[end], self._below(end)):
            end += 1
        table.above, table.header = rows[start:top], rows[top:end]
        return table, end

    def _is_table(self, start: int, stop: int) -> bool:
        rows = self._rows[start : stop + 1]
        return any(row.number > upper.number + 1 for upper, row in pairwise(rows[1:]))

    def _ends(self, table: Table, start: int) -> bool:
        """Whether another table, or its title, begins here. An empty row alone ends nothing."""
        rows = self._rows
        if rows[start].number == rows[start - 1].number + 1 or not table.rows or 0 in self._given:
            return False
        near = range(start, min(len(rows), start + 4))
        at = next((one for one in near if not headers.is_title(rows[one], self._block(one))), start)
        row, below = rows[at], self._below(at)
        if any(
            later.number > upper.number + 1 and len(upper.own) > 1 for upper, later in pairwise(rows[start : at + 1])
        ):
            return False
        if any(_same(row, one) for one in table.header):
            return at > start
        if self._is_named(row):
            return True
        if not below or len(row.cells) < 2 or not headers.has_labels(row, below):
            return False
        recent = table.rows[-_LOOKED_AT:]
        filled = {index for one in recent for index in one.cells}
        known = filled.union(*(one.cells for one in table.header))
        always = filled.intersection(*(one.cells for one in recent))
        lower = {index for one in (row, *self._block(at)) for index in one.cells}
        reshaped = not row.cells.keys() <= known or (len(recent) > 1 and row.width != recent[-1].width)
        return (
            (headers.contrasts(row, recent) and (reshaped or at > start or headers.same_case(row, table.header)))
            or (headers.contrasts(row, self._block(at)) and (reshaped or not always <= lower))
            or (reshaped and row.width == below[0].width)
            or (row.bold and not below[0].bold)
            or (at > start and all(len(one.own) == 1 for one in rows[start:at]) and not always <= lower)
        )


def _same(row: Row, other: Row) -> bool:
    return row.cells.keys() == other.cells.keys() and all(
        cell.text.casefold() == other.cells[index].text.casefold() for index, cell in row.cells.items()
    )


def _finish(table: Table) -> Table:
    rows = table.rows
    end = len(rows)
    while end and len(rows[end - 1].own) == 1:
        end -= 1
    # Lone cells at the end are footnotes from the first empty row on.
    end = next((at for at in range(end, len(rows)) if end and rows[at].number > rows[at - 1].number + 1), len(rows))
    table.rows, table.below = rows[:end], rows[end:]
    table.columns = headers.name_columns(table.header, table.rows)
    if table.header and (width := table.header[-1].width) and table.rows:
        usual = Counter(row.width for row in table.rows).most_common(1)[0][0] or width
        whole = sum(row.width == width for row in table.rows) * 2 > len(table.rows)
        for row in table.rows:
            fields = row.width or width
            if max(row.cells) >= width or (fields != width and whole) or fields > max(usual, width):
                fix = "Quote any value that holds the separator" if fields > width else "Add the missing separators"
                row.fault = row.fault or f"it has {fields} field{'s' * (fields > 1)} and the header {width}. {fix}"
    return table
