"""Cells, rows and tables, whichever kind of file held them."""

import re
import unicodedata
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from tenure.errors import InvalidInput

MAX_ROWS = 100_000
MAX_CELLS = 3_000_000
#: Day 0 of a spreadsheet's serial numbers.
EPOCH = datetime.fromisoformat("1899-12-30")

_UNSEEN = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1b\x7f\xad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_NOTHING = re.compile(r"[-–—?]*|n/a|n\.a\.|null|nan|\\n", re.IGNORECASE)


class Cell(NamedTuple):
    text: str
    #: What the file itself says that the text stands for: a number, a time or the items of a list.
    value: int | float | datetime | tuple[str, ...] | None = None
    #: It belongs to a merged range that begins further left, and repeats the text of that.
    spread: bool = False

    @property
    def says_nothing(self) -> bool:
        return bool(_NOTHING.fullmatch(self.text))

    @property
    def is_placeholder(self) -> bool:
        """It stands for a missing number, date or name, though as text it may mean something."""
        return self.says_nothing or self.text.lower() in ("none", "unknown", "tbd", "tba", "unassigned")


@dataclass(slots=True)
class Row:
    number: int
    place: str
    #: By column, from left to right, without the empty ones.
    cells: dict[int, Cell]
    #: How many fields it was written with, where a stray separator can shift them.
    width: int | None = None
    #: Why its cells may not be in their columns.
    fault: str | None = None
    bold: bool = False

    @property
    def own(self) -> dict[int, Cell]:
        return {index: cell for index, cell in self.cells.items() if not cell.spread}


@dataclass(frozen=True)
class Sheet:
    name: str | None
    #: Without the empty ones.
    rows: list[Row]
    epoch: datetime = EPOCH


class Column(NamedTuple):
    #: Empty if it has no header.
    label: str
    #: What else a mapping may call it.
    aliases: tuple[str, ...] = ()


@dataclass
class Table:
    sheet: str | None
    columns: dict[int, Column] = field(default_factory=dict)
    rows: list[Row] = field(default_factory=list)
    header: list[Row] = field(default_factory=list)
    #: Titles and remarks, before and after the rows.
    above: list[Row] = field(default_factory=list)
    below: list[Row] = field(default_factory=list)
    epoch: datetime = EPOCH


class Allowance:
    """Refuses a file as soon as it passes a limit."""

    def __init__(self, key: str) -> None:
        self._key = key
        self._rows = self._cells = 0

    def count(self, row: Row) -> Row:
        self._rows += 1
        self._cells += len(row.cells)
        if self._rows > MAX_ROWS or self._cells > MAX_CELLS:
            limit = f"{MAX_ROWS:,} rows" if self._rows > MAX_ROWS else f"{MAX_CELLS:,} filled cells"
            raise InvalidInput(f"{self._key} has more than {limit}, the limit for one file. Split it, or leave it out.")
        return row


def tidy(text: str) -> str:
    """Without what the eye cannot tell apart: kinds and runs of space, hidden characters, decomposed accents."""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", _SURROGATE.sub("\ufffd", _UNSEEN.sub("", text)))
    return "\n".join(filter(None, (" ".join(line.split()) for line in text.splitlines())))


def letters(index: int) -> str:
    """A column's name in a spreadsheet: A for 0, AA for 26."""
    return (letters(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)
