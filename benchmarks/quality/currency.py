"""Checks, from the data's own labels and not from Tenure's, that no ended decision is shown as current."""

import json
import re
from functools import cache
from pathlib import Path

from tenure import Context

_OVER = re.compile(r"^Status: +(Rejected|Withdrawn|Superseded)\b", re.MULTILINE)
_ADOPTED = ("Accepted", "Active", "Final", "Superseded")
_WARNING = re.compile(r"\[(SUPERSEDED|REJECTED|WITHDRAWN|DEPRECATED)\b")


@cache
def _over(folder: Path) -> set[str]:
    gold = folder / "gold.jsonl"
    pairs = [json.loads(line) for line in gold.read_text(encoding="utf-8").splitlines()] if gold.exists() else []
    ended = {
        one["old"] for one in pairs if one["relation"] == "supersedes" and one.get("new_status", "Final") in _ADOPTED
    }
    by_header = (folder / "records").glob("*.rst")
    return ended | {file.name for file in by_header if _OVER.search(file.read_text(encoding="utf-8")[:3000])}


def shown_as_current(data: Path, space: str, context: Context) -> list[str]:
    """The keys of the ended records whose text stands in the prompt with no warning over it."""
    if not space.startswith("decisions/"):
        return []
    wrong = []
    for number, item in enumerate(context.items, 1):
        if item.key in _over(data / space):
            start = rf"^\[{number}\] .*" if item.kind == "decision" else rf"^## .*{re.escape(item.key)}\), .*"
            marks = re.findall(start, context.prompt, re.MULTILINE)
            if item.status == "accepted" or not any(_WARNING.search(mark) for mark in marks):
                wrong.append(item.key)
    return wrong
