"""Makes the corpus and the tasks from the public data."""

import asyncio
import hashlib
import json
import logging
import random
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from benchmarks.speed import passages
from benchmarks.speed.passages import Passage, findable
from benchmarks.speed.synthetic import Mixer
from benchmarks.speed.timing import Tasks
from tenure.errors import InvalidInput
from tenure.ingest.document import Document, Section
from tenure.ingest.splitting import split
from tenure.models.pool import Models

log = logging.getLogger(__name__)

# In word pieces: what Tenure keeps as one passage.
PASSAGE_SIZE = 200
# Raise it when the same data would give another corpus, so that kept stores are not reused.
_RECIPE = 1


def prepare(data: Path, work: Path, size: int, models: Models) -> Path:
    """A folder of at least `size` passages. Its name changes with the data and with the embedder."""
    files = _files(data, "multihop/*/corpus.jsonl")
    digest = hashlib.sha256(f"{_RECIPE} {models.embedder.fingerprint}".encode())
    for file in files:
        digest.update(file.read_bytes())
    folder = work / "corpus" / digest.hexdigest()[:8]
    if (kept := passages.count(folder)) >= size:
        return folder
    texts = _real_texts(files, models)[:size]
    real = list(passages.read(folder, 0, min(kept, len(texts))))
    while missing := texts[len(real) : len(real) + 1000]:
        log.info("Embedding real passages: %d of %d done", len(real), len(texts))
        real += asyncio.run(_analysed(missing, models))
        passages.write(folder, real)
    if size > len(real):
        log.info("Mixing %d synthetic passages", size - len(real))
        mixtures = Mixer(real, models.embedder.size, PASSAGE_SIZE).passages()
        passages.write(folder, [*real, *islice(mixtures, size - len(real))])
    return folder


def tasks(data: Path, timed: int, warm_up: int) -> Tasks:
    """No task comes twice, so a cache of results would gain nothing."""
    asked = [row["question"] for row in _rows(_files(data, "multihop/*/questions.jsonl"))]
    others = {
        pair["question"]
        for file in _files(data, "locomo/*.json")
        for conversation in json.loads(file.read_bytes())
        for pair in conversation["qa"]
    }
    return Tasks(warm_up=_shuffled(others - set(asked))[:warm_up], timed=_shuffled(set(asked))[:timed])


def _shuffled(texts: set[str]) -> list[str]:
    return random.Random(0).sample(sorted(texts), len(texts))


def _files(data: Path, pattern: str) -> list[Path]:
    if files := sorted(data.glob(pattern)):
        return files
    raise InvalidInput(f"There is no {pattern} in {data}. Name the folder that holds multihop/ and locomo/.")


def _rows(files: Sequence[Path]) -> list[dict[str, str]]:
    return [json.loads(line) for file in files for line in file.read_bytes().splitlines() if line.strip()]


def _real_texts(files: Sequence[Path], models: Models) -> list[tuple[str, str, str]]:
    """Keys, titles and texts. A long text is split here, so that every system holds the same passages."""
    found = []
    for number, row in enumerate(_rows(files)):
        title, text = (" ".join(row[field].split()) for field in ("title", "text"))
        document = Document(text, sections=(Section(0, len(text), ()),))
        for part in split(document, models.embedder.size, PASSAGE_SIZE):
            found.append((f"real-{number}-{part.start}", title, text[part.start : part.end]))
    random.Random(0).shuffle(found)
    return found


async def _analysed(texts: Sequence[tuple[str, str, str]], models: Models) -> list[Passage]:
    vectors = await models.embed([findable(title, text) for _, title, text in texts])
    recognised = await models.recognise([text for _, _, text in texts])
    return [
        Passage(key, title, text, [(span.text, span.type) for span in spans], vector)
        for (key, title, text), spans, vector in zip(texts, recognised, vectors, strict=True)
    ]
