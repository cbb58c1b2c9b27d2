"""Cells as values of the ontology's datatypes. The whole column settles what one cell leaves open."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from decimal import Decimal
from functools import cached_property
from typing import TypeVar

from tenure.ingest.document import Json
from tenure.ingest.formats.tables.grid import Cell
from tenure.ingest.formats.tables.mapping import TableMapping
from tenure.ingest.formats.tables.moments import date_readings, is_dotted
from tenure.ingest.formats.tables.numbers import number_readings
from tenure.ontology.names import fold
from tenure.ontology.pack import Datatype

T = TypeVar("T")

_ERROR = re.compile(r"#(?:N/A|NV|[A-ZÀ-Ý/0]+[!?]|#+)|Err:\d{3}")
_ONGOING = {"present", "now", "current", "ongoing", "open"}
_TRUTHS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1", "1.0", "on", "x", "✓", "✔", "✅", "☑"), True),
    **dict.fromkeys(("wahr", "ja", "vrai", "oui", "verdadero", "si", "vero", "sim", "waar"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0", "0.0", "off", "✗", "✘", "❌", "☐"), False),
    **dict.fromkeys(("falsch", "nein", "faux", "non", "falso", "nao", "onwaar", "nee"), False),
}
_LARGEST_INTEGER = 2**63 - 1


class BadValue(Exception):
    """Its text goes on from the quoted value: "is not a number"."""


def text_of(cell: Cell) -> str | None:
    if _ERROR.fullmatch(cell.text):
        raise BadValue("is a spreadsheet's error")
    return None if cell.says_nothing else cell.text


class ColumnValues:
    def __init__(self, cells: Sequence[Cell], mapping: TableMapping, epoch: datetime) -> None:
        self._written = {cell.text for cell in cells if cell.value in (None, (cell.text,))}
        self._mapping = mapping
        self._epoch = epoch

    def value(self, cell: Cell, datatype: Datatype) -> Json:
        """None if the cell gives no value."""
        text = text_of(cell)
        if text is None or datatype == "text":
            return text
        if cell.is_placeholder or text == "NA":
            return None
        if datatype == "date":
            return moment.date().isoformat() if (moment := self.moment(cell)) else None
        if datatype == "boolean":
            if fold(text) not in _TRUTHS:
                raise BadValue("is neither true nor false")
            return _TRUTHS[fold(text)]
        number = self._number(cell, whole=datatype == "integer")
        if number == int(number) and abs(number) <= _LARGEST_INTEGER:
            return int(number)
        if datatype == "integer":
            raise BadValue("is too large" if number == int(number) else "is not a whole number")
        return float(number)

    def moment(self, cell: Cell, *, may_go_on: bool = False) -> datetime | None:
        text = text_of(cell)
        if text is None or cell.is_placeholder or text == "NA" or (may_go_on and text.lower() in _ONGOING):
            return None
        if isinstance(cell.value, datetime):
            return cell.value.replace(tzinfo=UTC)
        if not (readings := self._dates(text)):
            raise BadValue("is not a whole date. Write it as in 2025-03-04")
        orders = self._orders
        # Where dates are written with dots, the day comes first.
        if is_dotted(text) and orders is None:
            orders = {"dmy"}
        return _choose(readings, "date_order", self._mapping.date_order, orders, lambda one: one.date().isoformat())

    def _number(self, cell: Cell, whole: bool) -> Decimal:
        if isinstance(cell.value, int | float) and math.isfinite(cell.value):
            return Decimal(str(cell.value))
        if not (readings := number_readings(cell.text)):
            raise BadValue("is not a number")
        marks = self._marks
        if marks is None and whole:
            marks = self._marks_of_whole_numbers
        return _choose(readings, "decimal_mark", self._mapping.decimal_mark, marks, lambda one: f"{one.normalize():f}")

    def _dates(self, text: str) -> dict[str, datetime]:
        return date_readings(text, self._epoch, self._mapping.date_order)

    @cached_property
    def _orders(self) -> set[str] | None:
        return _agreed([set(self._dates(text)) for text in self._written], {"dmy", "mdy"})

    @cached_property
    def _marks(self) -> set[str] | None:
        return _agreed([set(number_readings(text)) for text in self._written], {".", ","})

    @cached_property
    def _marks_of_whole_numbers(self) -> set[str] | None:
        readings = map(number_readings, self._written)
        return _agreed([{mark for mark, one in each.items() if one == int(one)} for each in readings], {".", ","})


def _agreed(possible: list[set[str]], rivals: set[str]) -> set[str] | None:
    """The conventions that every cell allows: none if cells disagree, and None if no cell rules out a rival."""
    allowed = [one for one in possible if one]
    return None if all(one >= rivals for one in allowed) else set.intersection(*allowed)


def _choose(
    readings: Mapping[str, T], option: str, given: str | None, agreed: set[str] | None, show: Callable[[T], str]
) -> T:
    if given:
        if given not in readings:
            raise BadValue(f'does not fit `{option}: "{given}"`')
        return readings[given]
    left = {name: one for name, one in readings.items() if name in (agreed or ())} or readings
    if len(set(left.values())) > 1:
        choices = " or ".join(f'`{option}: "{name}"` for {show(one)}' for name, one in left.items())
        raise BadValue(f"is ambiguous. In the mapping, write {choices}")
    return next(iter(left.values()))
