"""Runs the models off the event loop."""

import asyncio
import logging
import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import TypeVar

from tenure import admission
from tenure.errors import TenureError
from tenure.models.embedder import Embedder, Vectors, normalised
from tenure.models.llm import LanguageModel
from tenure.models.parser import Parser, Word
from tenure.models.recogniser import Recognised, Recogniser

T = TypeVar("T")
log = logging.getLogger(__name__)

_SLICE = 64
_MOST_CHUNKS = 4
# The model's own marks at both ends take two places.
_MARKS = 2


class Models:
    """Bulk work takes turns on one thread a model, in slices, so that a large ingest holds up no one for long."""

    def __init__(self, embedder: Embedder, spacy_model: str, extractor: LanguageModel | None = None) -> None:
        """`extractor` is the language model that ingest may send passages to."""
        self.embedder, self.extractor = embedder, extractor
        self._spacy_model = spacy_model
        self._bulk = {model: ThreadPoolExecutor(1, model) for model in ("embedder", "NLP pipeline")}
        self._quick = ThreadPoolExecutor(embedder.concurrency, "quick")

    @cached_property
    def _recogniser(self) -> Recogniser:
        return Recogniser(self._spacy_model)

    @cached_property
    def _parser(self) -> Parser:
        return Parser(self._spacy_model)

    async def embed_one(self, text: str) -> list[float]:
        vector: list[float] = (await self.embed_now([text]))[0].tolist()
        return vector

    async def embed_now(self, texts: Sequence[str]) -> list[Vectors]:
        """For a few short texts that a request waits for. They do not queue behind an ingest."""
        return list(await _run(self._quick, "embedder", self.embedder.embed, texts)) if texts else []

    async def embed_query(self, text: str) -> list[float]:
        """A text that is longer than the model reads gets the mean of a few chunks from all over it."""

        def in_chunks() -> Vectors:
            return normalised(self.embedder.embed_queries(_chunks(self.embedder, text)).mean(axis=0))

        # No piece is shorter than a byte.
        short = len(text.encode(errors="replace")) <= self.embedder.reads - _MARKS
        embed = _guarded("embedder", self.embedder.prepared, text) if short else in_chunks
        # Handing over to a thread and back adds a sixth, and is of use only if another request could go on meanwhile.
        here = short and self.embedder.is_brisk and admission.is_alone()
        found = _guarded("embedder", embed) if here else await _run(self._quick, "embedder", embed)
        vector: list[float] = found.tolist()
        return vector

    async def embed(self, texts: Sequence[str]) -> list[Vectors]:
        if len(texts) == 1:
            return await self.embed_now(texts)
        return await self._in_slices("embedder", lambda part: list(self.embedder.embed(part)), texts)

    async def recognise(self, texts: Sequence[str]) -> list[list[Recognised]]:
        return await self._in_slices("NLP pipeline", lambda part: self._recogniser.recognise(part), texts)

    async def parse(self, sentences: Sequence[str]) -> list[list[Word]]:
        return await self._in_slices("NLP pipeline", lambda part: self._parser.parse(part), sentences)

    async def _in_slices(self, model: str, work: Callable[[Sequence[str]], list[T]], texts: Sequence[str]) -> list[T]:
        results: list[T] = []
        for start in range(0, len(texts), _SLICE):
            results += await _run(self._bulk[model], model, work, texts[start : start + _SLICE])
        return results

    def close(self) -> None:
        for threads in (*self._bulk.values(), self._quick):
            threads.shutdown(wait=False, cancel_futures=True)


def _chunks(embedder: Embedder, text: str) -> list[str]:
    lengths = embedder.size(text) / max(1, embedder.reads - _MARKS)
    if lengths <= 1:
        return [text]
    count, width = min(_MOST_CHUNKS, math.ceil(lengths)), math.ceil(len(text) / lengths)
    starts = [(len(text) - width) * index // (count - 1) for index in range(count)]
    return [text[start : start + width] for start in starts]


def _run(threads: ThreadPoolExecutor, model: str, work: Callable[..., T], *arguments: object) -> asyncio.Future[T]:
    return asyncio.get_running_loop().run_in_executor(threads, _guarded, model, work, *arguments)


def _guarded(model: str, work: Callable[..., T], *arguments: object) -> T:
    try:
        return work(*arguments)
    except TenureError:
        raise
    except Exception as error:
        log.exception("The %s failed", model)
        raise TenureError(
            f"The {model} failed ({type(error).__name__}), so nothing was stored. The server's log has the cause."
        ) from error
