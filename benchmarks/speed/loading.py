"""Loads the corpus through Tenure's own pipeline, with the models' answers prepared."""

import asyncio
import logging
import secrets
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from benchmarks.speed import passages
from benchmarks.speed.passages import Passage
from tenure.errors import TenureError
from tenure.governance.identities import admit_owner
from tenure.ingest import drafts, pipeline
from tenure.memory.writing import permit
from tenure.models.embedder import Vectors
from tenure.models.parser import Word
from tenure.models.pool import Models
from tenure.models.recogniser import Recognised
from tenure.ontology.vocabulary import SourceKind
from tenure.runtime.neo4j_server import Endpoint
from tenure.server.assembly import open_memory
from tenure.server.settings import Settings

T = TypeVar("T")
log = logging.getLogger(__name__)

SPACE = "main"


class PreparedModels(Models):
    """Knows the answers for one batch. Any other text goes to the real models, and is counted in `unknown`."""

    def __init__(self, real: Models, batch: Sequence[Passage]) -> None:
        super().__init__(real.embedder, spacy_model="")
        self._real = real
        self._known = {text: one for one in batch for text in (one.text, one.findable)}
        self.unknown = 0

    async def embed(self, texts: Sequence[str]) -> list[Vectors]:
        return await self._answers(texts, lambda one: one.vector, self._real.embed)

    async def recognise(self, texts: Sequence[str]) -> list[list[Recognised]]:
        return await self._answers(
            texts, lambda one: [Recognised(*pair) for pair in one.mentions], self._real.recognise
        )

    async def parse(self, sentences: Sequence[str]) -> list[list[Word]]:
        """Nothing is extracted, so that every system holds the same records."""
        return [[] for _ in sentences]

    async def _answers(
        self, texts: Sequence[str], prepared: Callable[[Passage], T], model: Callable[[list[str]], Awaitable[list[T]]]
    ) -> list[T]:
        found = [self._passage(text) for text in texts]
        unknown = [text for text, one in zip(texts, found, strict=True) if one is None]
        self.unknown += len(unknown)
        computed = iter(await model(unknown))
        return [next(computed) if one is None else prepared(one) for one in found]

    def _passage(self, text: str) -> Passage | None:
        """Whatever header ingest puts before a passage's text, it is that passage."""
        return self._known.get(text) or next((one for one in self._known.values() if text.endswith(one.text)), None)


def load(settings: Settings, models: Models, corpus: Path, endpoint: Endpoint, start: int, stop: int) -> None:
    asyncio.run(_load(settings, models, endpoint, passages.batches(corpus, start, stop)))


async def _load(settings: Settings, models: Models, endpoint: Endpoint, batches: Iterator[list[Passage]]) -> None:
    added = unknown = 0
    async with open_memory(settings, endpoint, models) as memory:
        owner = await admit_owner(memory, secrets.token_urlsafe(32), "loader")
        # One at a time: a second writer would only wait for the first one's locks, and could time out.
        for batch in batches:
            write = await permit(memory, owner, SPACE)
            collection = pipeline.collection_named(memory, write, pipeline.DOCUMENTS)
            given = [drafts.from_text(memory.ids, SourceKind.DOCUMENT, p.key, p.text, title=p.title) for p in batch]
            prepared = PreparedModels(models, batch)
            report = await pipeline.store(replace(memory, models=prepared), write, collection, given)
            prepared.close()
            if report["added"] != len(batch):
                raise TenureError(f"Tenure did not add every passage of a batch: {report}")
            added, unknown = added + len(batch), unknown + prepared.unknown
            if added % 5000 < len(batch):
                log.info("  %d added; %d texts needed a real model", added, unknown)
    log.info("%d texts in all needed a real model", unknown)
