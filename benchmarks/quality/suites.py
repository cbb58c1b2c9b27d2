"""The data sets: how each is stored, what is asked of it, and how an answer is scored."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from tenure import Client

TASKS = Path(__file__).parents[1] / "decision_tasks.jsonl"


class Shown(Protocol):
    """What the SDK's items and the builder's have in common."""

    @property
    def key(self) -> str | None: ...
    @property
    def kind(self) -> str: ...


@dataclass(frozen=True)
class Question:
    """`score` takes the prompt and its items. No weight was chosen with sight of a `held_out` question."""

    suite: str
    space: str
    text: str
    budget: int
    score: Callable[[str, Sequence[Shown]], float]
    held_out: bool = False


def _lines(file: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()]


def _evidence_recall(texts: list[str], prompt: str, _: Sequence[Shown]) -> float:
    return sum(text in prompt for text in texts) / len(texts)


def _recall_at_5(gold: list[str], _: str, items: Sequence[Shown]) -> float:
    return len(set(gold).intersection(list(dict.fromkeys(item.key for item in items))[:5])) / len(gold)


def _governing_shown(keys: list[str], _: str, items: Sequence[Shown]) -> float:
    return float(any(item.key in keys for item in items))


def locomo(mem: Client, data: Path) -> Iterator[Question]:
    for number, sample in enumerate(json.loads((data / "locomo/locomo5.json").read_text(encoding="utf-8"))):
        space, conversation, texts = f"locomo/{number}", sample["conversation"], {}
        for name, turns in conversation.items():
            if isinstance(turns, list):
                at = datetime.strptime(conversation[f"{name}_date_time"], "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
                for turn in turns:
                    photo = f" [photo: {turn['blip_caption']}]" if turn.get("blip_caption") else ""
                    texts[turn["dia_id"]] = turn["text"] + photo
                messages = [
                    {"key": turn["dia_id"], "speaker": turn["speaker"], "text": texts[turn["dia_id"]], "at": at}
                    for turn in turns
                ]
                _stored(mem.add_conversation(name, messages, space=space))
        for asked in sample["qa"]:
            ids = {f"D{int(a)}:{int(b)}" for a, b in re.findall(r"D(\d+):(\d+)", " ".join(asked["evidence"]))}
            if asked["category"] <= 4 and (evidence := [texts[id] for id in ids if id in texts]):
                yield Question("LoCoMo", space, asked["question"], 1000, partial(_evidence_recall, evidence))


def multihop(suite: str, mem: Client, data: Path) -> Iterator[Question]:
    space = suite.lower()
    corpus = _lines(data / "multihop" / space / "corpus.jsonl")
    _stored(mem.add_documents([{"key": p["id"], "title": p["title"], "text": p["text"]} for p in corpus], space=space))
    for asked in _lines(data / "multihop" / space / "questions.jsonl"):
        yield Question(suite, space, asked["question"], 4000, partial(_recall_at_5, asked["gold"]))


def decisions(mem: Client, data: Path) -> Iterator[Question]:
    tasks = _lines(TASKS)
    for name in dict.fromkeys(task["collection"] for task in tasks):
        _stored(mem.ingest(data / "decisions" / name / "records", space=f"decisions/{name}", collection=name))
    for task in tasks:
        score = partial(_governing_shown, task["governing"])
        yield Question("Decisions", f"decisions/{task['collection']}", task["task"], 1000, score, task["half"] == "b")


def _stored(report: Any) -> None:
    if report.failed:
        raise SystemExit(f"Not everything was stored: {report.failed}")


SUITES: dict[str, Callable[[Client, Path], Iterator[Question]]] = {
    "LoCoMo": locomo,
    "2Wiki": partial(multihop, "2Wiki"),
    "HotpotQA": partial(multihop, "HotpotQA"),
    "MuSiQue": partial(multihop, "MuSiQue"),
    "Decisions": decisions,
}
