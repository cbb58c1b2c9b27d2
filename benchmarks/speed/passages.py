"""The corpus on disk, which Tenure and the peers all load. A smaller corpus is the start of a larger one."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from tenure.models.embedder import Vectors

BATCH = 250
_TEXTS, _VECTORS = "passages.jsonl", "vectors.npy"

Mention = tuple[str, str | None]


@dataclass(frozen=True, slots=True)
class Passage:
    """A mention is a name as the text spells it, and its type."""

    key: str
    title: str
    text: str
    mentions: list[Mention]
    vector: Vectors

    @property
    def findable(self) -> str:
        return findable(self.title, self.text)


def findable(title: str, text: str) -> str:
    return f"{title}: {text}"


def count(folder: Path) -> int:
    if not (folder / _TEXTS).exists():
        return 0
    with (folder / _TEXTS).open("rb") as lines:
        return sum(1 for _ in lines)


def write(folder: Path, passages: Sequence[Passage]) -> None:
    """The texts are replaced last, so that an interrupted write leaves a vector for each."""
    folder.mkdir(parents=True, exist_ok=True)
    draft = folder / "draft"
    with draft.open("wb") as file:
        np.save(file, np.stack([one.vector for one in passages]))
    draft.replace(folder / _VECTORS)
    with draft.open("w", encoding="utf-8") as lines:
        lines.writelines(json.dumps([one.key, one.title, one.text, one.mentions]) + "\n" for one in passages)
    draft.replace(folder / _TEXTS)


def read(folder: Path, start: int, stop: int) -> Iterator[Passage]:
    if start >= stop:
        return
    vectors = np.load(folder / _VECTORS)
    with (folder / _TEXTS).open(encoding="utf-8") as lines:
        for line, vector in zip(islice(lines, start, stop), vectors[start:stop], strict=True):
            key, title, text, mentions = json.loads(line)
            yield Passage(key, title, text, [(name, type) for name, type in mentions], vector)


def batches(folder: Path, start: int, stop: int) -> Iterator[list[Passage]]:
    passages = read(folder, start, stop)
    while batch := list(islice(passages, BATCH)):
        yield batch
