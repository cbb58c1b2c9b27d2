"""The sheets of an XLSX workbook."""

import io
import re
import warnings
from collections.abc import Collection
from datetime import date, datetime, time, timedelta
from typing import Any

import openpyxl
from openpyxl.utils import range_boundaries

from tenure.errors import InvalidInput
from tenure.ingest.formats.archives import open_zip, read_member
from tenure.ingest.formats.file import File
from tenure.ingest.formats.tables.grid import MAX_CELLS, Allowance, Cell, Row, Sheet, tidy

# Streaming keeps a large sheet out of memory, but then openpyxl tells neither of these.
_MERGED = re.compile(rb"<(?:\w+:)?mergeCell ref=\"([A-Z]{1,3}\d+:[A-Z]{1,3}\d+)\"")
_UNCALCULATED = re.compile(
    rb"<c r=\"(\w+)\"(?![^<>]*t=\"str\")[^<>]*>\s*<f\b[^<>]*(?:/>|>[^<]*</f>)\s*(?:<v ?/>|<v></v>)?\s*</c>"
)
_LITERAL = re.compile(r'"[^"]*"|\\.|[_*].|\[[^\]]*\]')
_CURRENCY = re.compile(r"\[\$([^-\]]+)|(?<!\[)([$€£¥₹])")
_ESCAPE = re.compile(r"_x(00[01][0-9A-F])_")


def read_workbook(file: File, wanted: Collection[str], remarks: list[str]) -> list[Sheet]:
    """A hidden sheet is read only if its name, in lower case, is `wanted`."""
    with open_zip(file) as archive, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")
        allowance, sheets = Allowance(file.key), []
        try:
            book = openpyxl.load_workbook(io.BytesIO(file.data), read_only=True, data_only=True, keep_links=False)
            sheet: Any
            for sheet in book.worksheets:
                name = tidy(sheet.title)
                if sheet.sheet_state != "visible" and name.casefold() not in wanted:
                    remarks.append(f"Sheet {name} is hidden, so it was left out.")
                    continue
                markup = read_member(file, archive, sheet._worksheet_path)
                rows = _rows(sheet, name, allowance)
                _spread(rows, [found.decode() for found in _MERGED.findall(markup)])
                sheets.append(Sheet(name, list(rows.values()), book.epoch))
                if cells := _UNCALCULATED.findall(markup):
                    remarks.append(
                        f"Sheet {name} has formulas with no saved result ({len(cells):,}, from {cells[0].decode()}), "
                        "which were read as empty. Open the file in a spreadsheet program and save it."
                    )
        except (InvalidInput, MemoryError):
            raise
        # openpyxl has no error of its own for damage: it lets through whatever its parsers raise.
        except Exception as error:
            raise InvalidInput(f"{file.key} is corrupt, or no workbook ({error!s:.150}). Save it again.") from error
    return sheets


def _rows(sheet: Any, name: str, allowance: Allowance) -> dict[int, Row]:
    # Many programs state a wrong size, at which reading would stop.
    sheet.reset_dimensions()
    rows = {}
    for number, found in enumerate(sheet.iter_rows(), 1):
        filled = [one for one in found if one.value is not None]
        cells = {one.column - 1: cell for one in filled if (cell := _cell(one.value, one.number_format or "")).text}
        if cells:
            bold = all(one.font.b for one in filled)
            rows[number] = allowance.count(Row(number, f"sheet {name}, row {number}", cells, bold=bold))
    return rows


def _spread(rows: dict[int, Row], ranges: list[str]) -> None:
    """Give every cell of a merged range the value of its first."""
    last_row, left_over = max(rows, default=0), MAX_CELLS
    last_column = max((max(row.cells) for row in rows.values()), default=0)
    for merged in ranges:
        left, top, right, bottom = (bound or 0 for bound in range_boundaries(merged))
        if top not in rows or not (first := rows[top].cells.get(left - 1)):
            continue
        columns, numbers = range(left - 1, min(right, last_column + 1)), range(top, min(bottom, last_row) + 1)
        if (left_over := left_over - len(columns) * len(numbers)) < 0:
            raise ValueError(f"its merged ranges cover more than {MAX_CELLS:,} cells")
        for row in (rows[number] for number in numbers if number in rows):
            row.cells |= {index: first._replace(spread=index >= left) for index in columns}
    if ranges:
        for row in rows.values():
            row.cells = dict(sorted(row.cells.items()))


def _cell(value: object, style: str) -> Cell:
    match value:
        case bool():
            return Cell(str(value).lower())
        case int() | float():
            return _number(value, style.split(";")[0])
        case datetime():
            return Cell(value.isoformat(" ", "seconds").removesuffix(" 00:00:00").removesuffix(":00"), value)
        case date() | time():
            return Cell(value.isoformat())
        case timedelta():
            minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
            return Cell(f"{'-' * (value.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}")
    return Cell(tidy(_ESCAPE.sub(lambda found: chr(int(found[1], 16)), str(value))))


def _number(value: float, style: str) -> Cell:
    """The text keeps what the format adds to the meaning: a percent sign, a currency, leading and final zeros."""
    if isinstance(value, float):
        # A spreadsheet has 15 digits. Those beyond are the noise of binary arithmetic.
        value = float(f"{value:.15g}")
    digits = _LITERAL.sub("", style)
    percent = "%" * ("%" in digits)
    shown = value * 100 if percent else value
    text = str(shown) if isinstance(shown, int) else f"{shown:.15g}"
    places = len(found[1]) if (found := re.search(r"\.(0+)", digits)) else 0
    decimals = len(text.partition(".")[2])
    if "e" not in text and (decimals < places or (decimals > 6 and "0" in digits and abs(shown) >= 0.1)):
        text = f"{shown:.{places or 2}f}"
    if re.fullmatch("0+", digits):
        text = text.zfill(len(digits))
    currency = "".join(found.groups("")) if (found := _CURRENCY.search(style)) else ""
    return Cell(f"{currency}{' ' * currency.isalpha()}{text}{percent}", value)
