"""Draws the passages to label: `python -m benchmarks.extraction.drawing DATA`.

A passage is a paragraph of 20 to 90 words, mostly letters. Few paragraphs state a fact between named things, so
outside the chat and the office files the draw is among those with two or more capitalised names, and for decisions
among those under a heading about a decision or its resolution. No verb or phrase plays a part.
"""

import json
import random
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

SEED = 6
QUOTAS = {"records": 50, "decided": 35, "peps": 25, "resolved": 15, "wikipedia": 50, "files": 15, "chat": 10}
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][\w.]+(?: [A-Z]\w+)*")
_PARAGRAPH = re.compile(r"(?:^[ \t]*\S.*\n?)+", re.MULTILINE)
_HEADING = re.compile(r"#+ .*|.+\n[-=~']{3,}")
_DECIDING = re.compile(r"decision|resolution|pronouncement|acceptance|rejection|withdrawal", re.IGNORECASE)


@dataclass(frozen=True)
class Drawn:
    """`item` is the line of a corpus or the turn of a conversation, where a file holds many texts."""

    stratum: str
    path: str
    item: str
    start: int
    end: int


def texts(data: Path, path: str) -> dict[str, tuple[str, str | None]]:
    """By item, each with its speaker."""
    whole = (data / path).read_text(encoding="utf-8", errors="replace")
    if path.endswith(".jsonl"):
        return {row["id"]: (row["text"], None) for row in map(json.loads, whole.splitlines())}
    if not path.endswith(".json"):
        return {"": (whole, None)}
    return {
        f"{number}/{turn['dia_id']}": (turn["text"], turn["speaker"])
        for number, one in enumerate(json.loads(whole))
        for session in one["conversation"].values()
        if isinstance(session, list)
        for turn in session
    }


def _stratum(path: str, heading: str, paragraph: str) -> str | None:
    folder, named = path.split("/")[0], len(set(_NAME.findall(paragraph))) >= 2
    if folder in ("files", "locomo"):
        return "files" if folder == "files" else "chat"
    if folder == "multihop":
        return "wikipedia" if named else None
    if _DECIDING.search(heading) and not heading.startswith("# "):
        return "resolved" if "/peps/" in path else "decided"
    return ("peps" if "/peps/" in path else "records") if named else None


def candidates(data: Path) -> Iterator[Drawn]:
    kinds = ("decisions/**/*.md", "decisions/**/*.rst", "multihop/*/corpus.jsonl", "locomo/*.json")
    for file in sorted(file for kind in (*kinds, "files/**/*.md", "files/**/*.eml") for file in data.glob(kind)):
        path, heading = file.relative_to(data).as_posix(), ""
        for item, (text, _) in texts(data, path).items() if "LICENSE" not in path else ():
            for match in _PARAGRAPH.finditer(text):
                paragraph = match[0].rstrip()
                if title := _HEADING.match(paragraph):
                    heading = title[0]
                elif _is_prose(paragraph) and (stratum := _stratum(path, heading, paragraph)):
                    yield Drawn(stratum, path, item, match.start(), match.start() + len(paragraph))


def _is_prose(paragraph: str) -> bool:
    return 20 <= len(paragraph.split()) <= 90 and sum(map(str.isalpha, paragraph)) > 0.7 * len(paragraph)


def draw(data: Path) -> list[Drawn]:
    found, chance = list(candidates(data)), random.Random(SEED)
    return [
        one for name, quota in QUOTAS.items() for one in chance.sample([c for c in found if c.stratum == name], quota)
    ]


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    for number, one in enumerate(draw(folder)):
        text, speaker = texts(folder, one.path)[one.item]
        print(number, f"{speaker}:" if speaker else "", " ".join(text[one.start : one.end].split()))
