"""Labelled values at the head of a document: `Name: value` lines, bold labels, field lists, tables and badges."""

import re
from collections.abc import Iterator
from itertools import groupby
from urllib.parse import parse_qs, unquote, urlsplit

from tenure.ingest.document import Json
from tenure.ingest.formats.markup import words

_LABELLED = re.compile(
    r"[\W_]{0,12}?(?P<open>\*\*|__)?(?P<name>[^\W\d_][\w ()/-]{0,30}?)(?:[*_]{1,2} ?)?"
    r" ?[:：](?::(?= ))?(?!//)(?:[*_]{1,2}(?=\s|$)|(?(open)(?:\*\*|__)|(?!)))?(?P<value>.*)"
)
_BOLD = re.compile(r"\W{0,4}?(?P<open>\*\*)(?P<name>[^\W\d_][\w -]{0,30})\*\*[ \t]+[-–—]?(?P<value>.+)")
_NEXT_LABEL = re.compile(r" [|·•] (?=[*_]{0,2}\w[\w ]{0,20}[*_]{0,2}:)|<br ?/?>(?=\s*\*\*)")
_CELL_EDGE = re.compile(r"(?<!\\)\|(?![^\[\]|]*\]\])")
_TABLE_RULE = re.compile(r"[-:|+= ]+")
_ITEM = re.compile(r"[-*+] +")
_BARE_RULE = re.compile(r" *:?-+:? *(?:\| *:?-+:? *)+")
_COMMON_NAME = re.compile(
    r"status|state|(?:\w+ )?date|created|(?:last )?updated|(?:author|decider|owner|approver)(?:s| s)?|version|id|title"
    r"|supersedes|superseded by"
)
_IMAGE = re.compile(
    r"""(\[)?(?:!\[[^\[\]\n]*\]\(([^\s()]+)[^()\n]*\)|<img\s[^<>]*?src=["']([^"'<>]+)[^<>]*>)"""
    r"(?(1)\]\([^()\n]*\))"
)
_HTML_ROW = re.compile(r"<tr\b[^<>]*>(.{1,1000}?)</tr>", re.DOTALL | re.IGNORECASE)
_HTML_CELL = re.compile(r"<t[hd]\b[^<>]*>(.*?)</t[hd]>", re.DOTALL | re.IGNORECASE)
_DEFINITION = re.compile(r"^(\w[\w ]{0,30})\n: +", re.MULTILINE)


def read_fields(head: str) -> dict[str, str]:
    """Where a name is repeated, its values are joined, one to a line."""
    found: dict[str, list[str]] = {}
    head = _DEFINITION.sub(r"\1: ", _HTML_ROW.sub(_as_row, head.expandtabs(4).replace("\xa0", " ")))
    badges = [badge for image in _IMAGE.finditer(head) if (badge := _badge(image))]
    lines = without_badges(head).splitlines()
    pairs = [*_labelled(lines), *(pair for rows in _tables(lines) for pair in _tabled(rows))]
    named = {words(label) for label, _ in pairs}
    for label, value in (*pairs, *(badge for badge in badges if words(badge[0]) not in named)):
        if name := words(label.replace("(s)", "s")):
            found.setdefault(name, []).append(value.strip())
    return {name: "\n".join(values).strip() for name, values in found.items()}


def without_badges(text: str) -> str:
    """`text` with what each badge says in place of its picture."""
    return _IMAGE.sub(lambda image: badge[1] if (badge := _badge(image)) else image[0], text)


def _badge(image: re.Match[str]) -> tuple[str, str] | None:
    """The label and the message, which shields.io and badgen both take from the address."""
    try:
        address = urlsplit(image[2] or image[3])
    except ValueError:
        return None
    query = parse_qs(address.query)
    if "message" in query:
        return query.get("label", [""])[0], query["message"][0]
    _, found, path = address.path.partition("/badge/")
    pieces = path.split("/") if "/" in path else re.split(r"(?<!-)-(?!-)", path)[:-1]
    said = [unquote(piece).replace("--", "-").replace("_", " ") for piece in pieces[:2]]
    return (said[0] if len(said) > 1 else "", said[-1]) if found and said else None


def _as_row(row: re.Match[str]) -> str:
    return "| " + " | ".join(" ".join(cell.split()) for cell in _HTML_CELL.findall(row[1])) + " |"


def as_fields(metadata: dict[str, Json]) -> dict[str, str]:
    return {words(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)): _text(value) for name, value in metadata.items()}


def _text(value: Json) -> str:
    if isinstance(value, list):
        return "\n".join(map(_text, value))
    if isinstance(value, dict):
        return _text(next((value[name] for name in ("name", "id", "path", "url", "title") if name in value), None))
    return "" if value is None else str(value).strip()


def _labelled(lines: list[str]) -> Iterator[tuple[str, str]]:
    name, value, indent = "", "", 0
    for line in (part for whole in lines for part in _NEXT_LABEL.split(whole)):
        content = line.strip()
        depth = len(line) - len(line.lstrip())
        label = None if content.startswith("|") else _LABELLED.match(content) or _BOLD.match(content)
        item = _ITEM.match(content)
        if name and content and (depth > indent + bool(label) or not (label or (value and not value.endswith(" by")))):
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


def _tables(lines: list[str]) -> Iterator[list[list[str]]]:
    for is_row, group in groupby(lines, lambda line: "|" in line or line.lstrip().startswith("+-")):
        rows = list(group)
        if is_row:
            has_edges = not any(map(_BARE_RULE.fullmatch, rows))
            rows = [row for row in rows if row.lstrip().startswith("|") or not has_edges]
            yield [_cells(row) for row in rows if not _TABLE_RULE.fullmatch(row)]


def _tabled(rows: list[list[str]]) -> Iterator[tuple[str, str]]:
    def names(cells: list[str]) -> int:
        return sum(bool(_COMMON_NAME.fullmatch(words(cell))) for cell in cells)

    rows = [row for row in rows if any(row)]
    if not rows:
        return
    # "| Status | Accepted | Date | … |" has its names in every other cell.
    paired = len(rows[0]) == 4 and names(rows[0][::2]) == 2 and not names(rows[0][1::2])
    if paired:
        yield from (pair for row in rows for pair in zip(row[::2], row[1::2], strict=False))
    elif len(rows) == 2 and (names(rows[0]) > 1 or (names(rows[0]) and len(rows[0]) != 2)):
        yield from zip(rows[0], rows[1], strict=False)
    else:
        # Two names above many rows head a log, and are no field.
        body = rows[1:] if names(rows[0][:2]) == 2 else rows
        yield from ((row[0], row[1]) for row in body if len(row) > 1 and not any(row[2:]))
