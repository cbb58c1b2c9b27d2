"""Scores the patterns on the labelled passages: `python -m benchmarks.extraction DATA`.

A fact is right if its two names and its predicate are labelled; types are not scored. What a passage only implies
(the country behind a town) is right if found, and not missed otherwise. Each passage is read alone, as a note.
"""

import argparse
import asyncio
import hashlib
import json
import random
import time
from collections import Counter
from functools import cache
from pathlib import Path
from typing import Any

from benchmarks.extraction.drawing import Drawn, candidates, texts
from tenure.ingest.patterns import Found, Setting, find
from tenure.models.pool import Models
from tenure.ontology.names import normalise
from tenure.ontology.pack import shipped_packs
from tenure.ontology.rules import Ontology
from tenure.server.assembly import load_models
from tenure.server.settings import Settings

LABELS = [json.loads(line) for line in Path(__file__).with_name("labels.jsonl").read_text("utf-8").splitlines()]
_texts = cache(texts)


def passage(data: Path, one: Drawn) -> tuple[str, str | None]:
    text, speaker = _texts(data, one.path)[one.item]
    return text[one.start : one.end], speaker


async def extract(models: Models, passages: list[tuple[str, str | None]]) -> list[Found]:
    ontology = Ontology(*shipped_packs())
    await asyncio.gather(models.recognise(["Warm up."]), models.parse(["Warm up."]))
    began = time.process_time()
    recognised = await models.recognise([text for text, _ in passages])
    named = time.process_time()
    settings = [
        Setting(text, speaker, (), {normalise(one.text).removeprefix("the "): one.type for one in names if one.type})
        for (text, speaker), names in zip(passages, recognised, strict=True)
    ]
    found = await find(models, ontology, [(setting, True) for setting in settings])
    print(f"{len(passages)} passages. CPU: names {named - began:.2f} s, patterns {time.process_time() - named:.2f} s")
    return found


def _matches(triple: tuple[str, ...], label: list[str]) -> bool:
    return all(normalise(part) in map(normalise, one.split("|")) for part, one in zip(triple, label, strict=True))


def _triples(found: Found) -> set[tuple[str, ...]]:
    return {(one.subject.name, one.predicate or "", one.object.name) for one in found.statements if one.object}


def score(label: dict[str, Any], found: Found) -> Counter[tuple[str, str]]:
    counts: Counter[tuple[str, str]] = Counter()
    for kind, given, stated, allowed, matches in (
        ("facts", _triples(found), label["facts"], label["implied"], _matches),
        ("decisions", found.decisions, label["decisions"], label["arguable"], lambda span, at: span[0] <= at < span[1]),
    ):
        counts[kind, "extracted"], counts[kind, "stated"] = len(given), len(stated)
        counts[kind, "right"] = sum(any(matches(one, other) for other in stated + allowed) for one in given)
        counts[kind, "found"] = sum(any(matches(one, other) for one in given) for other in stated)
    return counts


def report(counts: Counter[tuple[str, str]]) -> None:
    for kinds in (["facts"], ["decisions"], ["facts", "decisions"]):
        right, extracted, found, stated = (
            sum(counts[kind, what] for kind in kinds) for what in ("right", "extracted", "found", "stated")
        )
        print(
            f"{' and '.join(kinds):20} right {right}/{extracted} = {right / max(1, extracted):.0%}"
            f"   found {found}/{stated} = {found / stated:.0%}"
        )


async def main(data: Path, others: int, seed: int) -> None:
    models = load_models(Settings())
    labelled = [Drawn(*(label[name] for name in ("stratum", "path", "item", "start", "end"))) for label in LABELS]
    if others:
        rest = sorted(set(candidates(data)) - set(labelled), key=repr)
        passages = [passage(data, one) for one in random.Random(seed).sample(rest, others)]
        for (text, _), found in zip(passages, await extract(models, passages), strict=True):
            for one in found.statements:
                print(one.subject, one.predicate, one.object, "<-", " ".join(text[one.start : one.end].split()))
            for start, end in found.decisions:
                print("decision <-", " ".join(text[start:end].split()))
        return
    passages = [passage(data, one) for one in labelled]
    for label, (text, _) in zip(LABELS, passages, strict=True):
        if not hashlib.sha256(text.encode()).hexdigest().startswith(label["sha256"]):
            raise SystemExit(f"{label['path']} is not the text that was labelled.")
    report(sum(map(score, LABELS, await extract(models, passages)), Counter()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--others", type=int, default=0, help="list what is found in so many unlabelled passages")
    parser.add_argument("--seed", type=int, default=0, help="for --others")
    given = parser.parse_args()
    asyncio.run(main(given.data, given.others, given.seed))
