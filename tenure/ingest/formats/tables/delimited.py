"""CSV and TSV files as a sheet."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from tenure.ingest.formats.tables.grid import Allowance, Cell, Row, Sheet, tidy

# Of two that fit equally well the earlier wins, because commas also occur in numbers and names.
_SEPARATORS = "\t;|,"
_DECLARED = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE)
_FENCE = re.compile(r"```\w*\s*")
_DECIMAL = re.compile(r"-?[\d.]+(?:,\d+)?")
_NO_SEPARATOR = "\x1f"
_SAMPLE_LINES = 500
_MAX_FIELD = 2**31 - 1


def read_delimited(key: str, text: str, separator: str | None) -> Sheet:
    """Rows are numbered as a spreadsheet would: empty ones count, and a quoted line break starts none."""
    csv.field_size_limit(_MAX_FIELD)
    lines = io.StringIO(text, newline=None).readlines()
    if lines and (declared := _DECLARED.fullmatch(lines[0])) and declared[1] != '"':
        separator = separator or declared[1]
        del lines[0]
    if lines and _FENCE.fullmatch(lines[0]):
        lines = ["\n" if _FENCE.fullmatch(line) else line for line in lines]
    separator = separator or _separator(lines[:_SAMPLE_LINES])
    allowance, rows = Allowance(key), []
    for number, (fields, fault) in enumerate(_records(lines, separator), 1):
        if cells := {index: Cell(tidied) for index, one in enumerate(fields) if (tidied := tidy(one))}:
            rows.append(allowance.count(Row(number, f"row {number}", cells, len(fields), fault)))
    return Sheet(None, rows)


def _records(lines: list[str], separator: str) -> Iterator[tuple[list[str], str | None]]:
    """A quote that is never closed spoils its own line, where `csv` alone would let it swallow those below."""
    start = 0
    while start < len(lines):
        rest = (lines[index] for index in range(start, len(lines)))
        reader, done = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True), 0
        try:
            for fields in reader:
                done = reader.line_num
                yield fields, None
            return
        except csv.Error:
            line = lines[start + done]
            start += done + 1
        if line.count('"') % 2:
            yield line.split(separator), 'it opens a quote (") that is not closed'
        else:
            yield next(csv.reader([line], delimiter=separator, skipinitialspace=True)), None


def _separator(lines: list[str]) -> str:
    """The one that gives most rows the same number of fields. `csv.Sniffer` is misled by titles and ragged rows."""

    def fit(separator: str) -> tuple[int, int]:
        records = [fields for fields, _ in islice(_records(lines, separator), 100) if "".join(fields).strip()]
        widths = Counter(len(fields) for fields in records if len(fields) > 1)
        width, rows = max(widths.items(), key=lambda pair: pair[::-1], default=(1, 0))
        if not records:
            # Nothing but separators is an empty table.
            return 1, 0
        return (0, 0) if not rows or _is_one_column(records, separator) else (rows + widths.total(), width)

    fits = {separator: fit(separator) for separator in _SEPARATORS}
    best = max(fits, key=fits.__getitem__)
    return best if fits[best][0] else _NO_SEPARATOR


def _is_one_column(records: list[list[str]], separator: str) -> bool:
    """Under a header of one field, whether the separator only occurs within some of the values."""
    if len(records[0]) > 1:
        return False
    split = [len(fields) > 1 for fields in records]
    rest = split[split.index(True) :]
    amounts = all(_DECIMAL.fullmatch(separator.join(fields)) for fields in records[1:])
    return amounts or (rest.count(False) >= rest.count(True) and not all(rest[:2]))
