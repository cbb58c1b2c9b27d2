"""The rows that sum up others, and so stand for no entity."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal

from tenure.ingest.formats.tables.grid import Cell, Row
from tenure.ingest.formats.tables.headers import kind
from tenure.ingest.formats.tables.numbers import number_readings
from tenure.ontology.names import fold

_WORD = (
    r"(?:(?:grand|sub|sous)[- ]?)?tota(?:ls?|al|le|lt|ux)(?: general)?|(?:gesamt|zwischen)?summe|(?:ins)?gesamt"
    r"|sum|summa|suma|somme|average|razem|итого|всего|合計|合计|总计|합계"
)
_LONGEST_GROUP = 1000
_HINT = re.compile(_WORD)
_EXACT = re.compile(rf"(?:{_WORD})\W*")
_WITHIN = re.compile(rf"(?:{_WORD})\b.*|.*\b(?:{_WORD})\W*")


def totals(rows: Sequence[Row]) -> Iterator[tuple[Row, bool]]:
    """Each with whether that is certain. A company can be called Total, so the word alone is not enough."""
    start = 0
    for at, row in enumerate(rows):
        if not any(_HINT.search(fold(cell.text[:100])) for cell in row.cells.values()):
            continue
        labels = [cell for cell in row.own.values() if not cell.says_nothing and kind(cell) == "word"]
        if len(labels) != 1 or not _WITHIN.fullmatch(text := fold(labels[0].text[:100])):
            continue
        if _EXACT.fullmatch(text):
            yield row, len(row.own) == 1 or at == start > 0 or _adds_up(row, rows[start:at])
            start = at + 1
        elif 1 < at - start < _LONGEST_GROUP and _adds_up(row, rows[start:at]):
            yield row, True
            start = at + 1


def _adds_up(row: Row, above: Sequence[Row]) -> bool:
    for index, cell in row.own.items():
        for mark, total in _readings(cell).items():
            terms = (_readings(one.cells[index]).get(mark, Decimal()) for one in above if index in one.cells)
            if total and abs(sum(terms) - total) < Decimal("0.01"):
                return True
    return False


def _readings(cell: Cell) -> dict[str, Decimal]:
    return number_readings(f"{cell.value:.6f}" if isinstance(cell.value, int | float) else cell.text)
