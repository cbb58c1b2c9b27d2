"""Labelled values at the head of a document: `Name: value` lines, bold labels, field lists and tables."""

import re
from collections.abc import Iterator

from tenure.ingest.document import Json
from tenure.ingest.formats.markup import words

_LABELLED = re.compile(
    r"[\W_]{0,12}?(?P<open>\*\*|__)?(?P<name>[^\W\d_][\w ()/-]{0,30}?)(?:[*_]{1,2} ?)?"
    r"[:：](?!//)(?:[*_]{1,2}(?=\s|$)|(?(open)(?:\*\*|__)|(?!)))?(?P<value>.*)"
)
_BOLD = re.compile(r"\W{0,4}?(?P<open>\*\*)(?P<name>[^\W\d_][\w -]{0,30})\*\*[ \t]+[-–—]?(?P<value>.+)")
_NEXT_LABEL = re.compile(r" [|·•] (?=[*_]{0,2}\w[\w ]{0,20}[*_]{0,2}:)|<br ?/?>(?=\s*\*\*)")
_CELL_EDGE = re.compile(r"(?<!\\)\|(?![^\[\]|]*\]\])")
_TABLE_RULE = re.compile(r"[-:|+= ]+")
_ITEM = re.compile(r"[-*+] +")
_COMMON_NAMES = frozenset({"status", "date", "author", "authors", "deciders", "owner"})


def read_fields(head: str) -> dict[str, str]:
    """Where a name is repeated, its values are joined, one to a line."""
    found: dict[str, list[str]] = {}
    lines = head.expandtabs(4).replace("\xa0", " ").splitlines()
    rows = [_cells(line) for line in lines if line.lstrip().startswith("|") and not _TABLE_RULE.fullmatch(line)]
    for label, value in (*_labelled(lines), *_tabled(rows)):
        if name := words(label.replace("(s)", "s")):
            found.setdefault(name, []).append(value.strip())
    return {name: "\n".join(values).strip() for name, values in found.items()}


def as_fields(metadata: dict[str, Json]) -> dict[str, str]:
    return {words(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)): _text(value) for name, value in metadata.items()}


def _text(value: Json) -> str:
    if isinstance(value, list):
        return "\n".join(map(_text, value))
    if isinstance(value, dict):
        return _text(value.get("name"))
    return "" if value is None else str(value).strip()


def _labelled(lines: list[str]) -> Iterator[tuple[str, str]]:
    name, value, indent = "", "", 0
    for line in (part for whole in lines for part in _NEXT_LABEL.split(whole)):
        content = line.strip()
        depth = len(line) - len(line.lstrip())
        label = None if content.startswith("|") else _LABELLED.match(content) or _BOLD.match(content)
        item = _ITEM.match(content)
        if name and content and (depth > indent + bool(label) or not (value or label)):
            value += f"\n{content[item.end() :]}" if item else f" {content}"
            indent = min(indent, depth - 1) if item else indent
            continue
        if name:
            yield name, value
        name, value, indent = (label["name"], label["value"].strip(), depth) if label else ("", "", 0)
        if label and label["open"] and value.count(label["open"]) == 1:
            value = value.replace(label["open"], "")
    if name:
        yield name, value


def _cells(row: str) -> list[str]:
    return [cell.strip() for cell in _CELL_EDGE.split(row.strip().removeprefix("|").removesuffix("|"))]


def _tabled(rows: list[list[str]]) -> Iterator[tuple[str, str]]:
    if len(rows) == 2 and len(_COMMON_NAMES.intersection(map(words, rows[0]))) > 1:
        yield from zip(rows[0], rows[1], strict=False)
    else:
        yield from ((row[0], row[1]) for row in rows if len(row) > 1 and not any(row[2:]))
