"""Prints data. What users wrote is never markup, and cannot steer the terminal."""

import json
import re
import sys
from collections.abc import Sequence
from dataclasses import asdict, is_dataclass
from datetime import datetime
from typing import Any

from tenure.sdk.launch import ERROR_PREFIX

CELL_CHARS = 200
# C0 and C1 controls except tab and newline, and the marks that override the direction of text.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def harmless(text: str) -> str:
    """`text` with each control character spelt out, such as `\\x1b`."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def say(text: str) -> None:
    """Print text on stdout."""
    print(harmless(text))


def note(text: str) -> None:
    """Print one line on stderr, apart from the data."""
    print(harmless(re.sub(r"\s*\n\s*", " ", text.strip())), file=sys.stderr)


def complain(text: str) -> None:
    """Say why the command failed."""
    note(ERROR_PREFIX + text)


def show_json(data: object) -> None:
    """Print results as JSON. It is ASCII, so it holds no control character and suits any encoding."""
    print(json.dumps(data, indent=2, default=_plain))


def show_record(record: Any) -> None:
    """Print the fields of a result that have a value, one to a line."""
    width = max(map(len, vars(record))) + 2
    for name, value in vars(record).items():
        if text := _words(value):
            say(f"{name:<{width}}" + text.replace("\n", "\n" + " " * width))


def show_one(record: object, as_json: bool) -> None:
    (show_json if as_json else show_record)(record)


def show_list(rows: Sequence[object], fields: str, as_json: bool) -> None:
    """Print results as a table of the named fields, or whole as JSON."""
    if as_json:
        return show_json(rows)
    if not rows:
        return note("Nothing found.")
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = fields.split()
    headings = (Column(name, overflow="fold", no_wrap=name == "id") for name in columns)
    table = Table(*headings, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(_cell(getattr(row, name))) for name in columns))
    # In a pipe each row stays on one line, for grep.
    return Console(width=None if sys.stdout.isatty() else 10_000).print(table)


def _cell(value: object) -> str:
    text = " ".join(_words(value).split())
    return harmless(text if len(text) <= CELL_CHARS else text[: CELL_CHARS - 1] + "…")


def _words(value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case datetime():
            return value.isoformat(timespec="seconds").replace("+00:00", "Z")
        case list():
            return "\n".join(map(_words, value))
        case dict():
            return json.dumps(value, ensure_ascii=False) if value else ""
    if is_dataclass(value):
        fields = vars(value)
        label = next(filter(None, map(fields.get, ("name", "citation", "title", "status", "verdict", "text"))), "")
        return f"{fields.get('id', '')}  {label}".strip()
    return str(value)


def _plain(value: object) -> object:
    if isinstance(value, datetime):
        return value.isoformat()
    return asdict(value) if is_dataclass(value) and not isinstance(value, type) else str(value)
