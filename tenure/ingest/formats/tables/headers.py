"""Tell a header from a title and from a row of data, by the kinds of cell in it and below it."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import Literal, TypeAlias

from tenure.ingest.formats.tables.grid import Cell, Column, Row, letters
from tenure.ingest.formats.tables.numbers import number_readings

Kind: TypeAlias = Literal["word", "period", "value"]

_PERIOD = re.compile(r"(?:19|20)\d\d|\d{1,4}[-/.]\d\d?[-/.]\d{1,4}(?:[T ].*)?|\d\d?[- ]\w{3}[- ]\d{2,4}")
_VALUE = re.compile(r"true|false|[^@\s]+@[^@\s]+\.\w+|https?://\S+", re.IGNORECASE)
_LONGEST_LABEL = 300
_COVERED = 0.7


def kind(cell: Cell) -> Kind:
    if len(cell.text) > _LONGEST_LABEL:
        return "value"
    if isinstance(cell.value, datetime) or _PERIOD.fullmatch(cell.text):
        return "period"
    return "value" if cell.value is not None or _VALUE.fullmatch(cell.text) or number_readings(cell.text) else "word"


def usual_kinds(rows: Sequence[Row]) -> dict[int, Kind]:
    counts: dict[int, Counter[Kind]] = {}
    for row in rows:
        for index, cell in row.own.items():
            if not cell.is_placeholder:
                counts.setdefault(index, Counter())[kind(cell)] += 1
    return {index: count.most_common(1)[0][0] for index, count in counts.items()}


def has_labels(row: Row, below: Sequence[Row]) -> bool:
    """Years and dates are labels too, unless the column goes on with more of them."""
    kinds = {index: kind(cell) for index, cell in row.cells.items()}
    if row.fault or "value" in kinds.values():
        return False
    usual = usual_kinds(below) if "period" in kinds.values() else {}
    return not any(one == "period" == usual.get(index) for index, one in kinds.items())


def is_title(row: Row, below: Sequence[Row]) -> bool:
    """Whether it is too narrow to be the header, or the first row, of what follows."""
    own = len(row.own)
    if not below:
        return False
    widths = sorted(len(one.own) for one in below)
    if own == 1 and (len(row.cells) > 1 or widths[len(widths) // 2] > 1 or len(below[0].own) > 1):
        # In a list of one column, a stray comma makes no header of the row that has it.
        return widths[len(widths) // 2] > 1 or has_labels(below[0], below[1:])
    # The corner above a column of row labels is often empty.
    corner = min(row.cells) > min(min(one.cells) for one in below)
    return len(row.cells) + corner < _COVERED * widths[-2:][0]


def contrasts(row: Row, others: Sequence[Row]) -> bool:
    """Whether it has labels in all the columns where the others have numbers or dates, of which there is one."""
    usual = usual_kinds(others)
    cells = [(cell, usual[index]) for index, cell in row.cells.items() if usual.get(index, "word") != "word"]
    return bool(cells) and all(kind(cell) != other and not cell.is_placeholder for cell, other in cells)


def same_case(row: Row, header: Sequence[Row]) -> bool:
    """One author's headers begin alike, with capitals or without. A row that says "not yet" for a number does not."""
    styles = {cell.text[0].islower() for one in header[-1:] for cell in one.cells.values()}
    return not styles or {cell.text[0].islower() for cell in row.cells.values()} <= styles


def continues_header(upper: Row, row: Row, below: Sequence[Row]) -> bool:
    """Whether it is a further row of the header: the names under merged groups, or units."""
    if row.number != upper.number + 1 or not below or not has_labels(row, below):
        return False
    if any(cell.spread and index in row.own for index, cell in upper.cells.items()):
        first = min(upper.cells)
        if row.bold or row.cells.get(first, upper.cells[first]) == upper.cells[first]:
            return True
    texts = [cell.text for cell in upper.cells.values()]
    grouped = len(set(texts)) < len(texts) or not upper.cells.keys() >= row.cells.keys()
    units = min(row.cells) > min(upper.cells) or all(cell.text[0] in "([" for cell in row.cells.values())
    return (grouped or units) and contrasts(row, below)


def groups(upper: Row, header: Row) -> bool:
    """Whether the row above a header names groups of its columns."""
    if upper.number + 1 != header.number or not upper.own or not has_labels(upper, []):
        return False
    starts = sorted(upper.own)
    beside = starts == [min(header.cells), min(header.cells) + 1]
    # A caption is often set flush right, where a group would have one column.
    flush_right = starts[-1] >= max(header.cells) and max(header.cells) - 1 not in starts
    merged = len(starts) < len(upper.cells)
    return starts[-1] > min(header.cells) and (merged or not (beside or flush_right))


def name_columns(header: Sequence[Row], rows: Sequence[Row]) -> dict[int, Column]:
    indexes = sorted({index for row in (*header, *rows) for index in row.cells})
    parts: dict[int, list[str]] = {index: [] for index in indexes}
    for row, lower in zip(header, [*header[1:], None], strict=False):
        # A group's name stands over its first column only, unless cells are merged or the row below is of units.
        runs_on = lower is not None and len(row.own) == len(row.cells) < len(lower.cells)
        text = None
        for index in indexes:
            text = row.cells[index].text if index in row.cells else text if runs_on else None
            if text:
                parts[index].append(" ".join(text.split()))
            if lower and index not in lower.cells:
                text = None
    return {
        index: Column(" ".join(dict.fromkeys(names)), tuple(names) or (letters(index),))
        for index, names in parts.items()
    }
