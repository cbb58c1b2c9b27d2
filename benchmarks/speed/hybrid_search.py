# mypy: disable-error-code="import-not-found,misc"
"""neo4j-graphrag's `HybridRetriever`, on indexes with that library's defaults."""

import math
import re
from collections.abc import Iterable, Sequence, Sized
from functools import cached_property

from neo4j import GraphDatabase
from neo4j_graphrag.embeddings.base import Embedder
from neo4j_graphrag.indexes import create_fulltext_index, create_vector_index
from neo4j_graphrag.retrievers import HybridRetriever

from benchmarks.speed.passages import Passage
from tenure.models.embedder import OnnxEmbedder

# The retriever hands its query to Lucene's parser as it is.
_LUCENE_SYNTAX = re.compile(r'[-+&|!(){}\[\]^"~*?:\\/]|\b(?:AND|OR|NOT)\b')


class _LocalEmbedder(Embedder):
    def __init__(self, embedder: OnnxEmbedder) -> None:
        super().__init__()
        self._embedder = embedder

    def embed_query(self, text: str) -> list[float]:
        vector: list[float] = self._embedder.embed([text])[0].tolist()
        return vector


class HybridSearch:
    seconds = math.inf

    def __init__(self, uri: str, auth: tuple[str, str], embedder: OnnxEmbedder) -> None:
        self._driver = GraphDatabase.driver(uri, auth=auth, telemetry_disabled=True, notifications_min_severity="OFF")
        self._embedder = embedder

    @cached_property
    def _retriever(self) -> HybridRetriever:
        embedder = _LocalEmbedder(self._embedder)
        return HybridRetriever(self._driver, "vectors", "texts", embedder, ["key", "text"], neo4j_database="neo4j")

    def load(self, batches: Iterable[Sequence[Passage]]) -> None:
        create_vector_index(self._driver, "vectors", "Chunk", "vector", self._embedder.dimensions, "cosine")
        create_fulltext_index(self._driver, "texts", "Chunk", ["text"])
        self._driver.execute_query("CALL db.awaitIndexes(3600)")
        for batch in batches:
            self._driver.execute_query(
                """
                UNWIND $rows AS row
                CREATE (n:Chunk {key: row.key, text: row.text})
                WITH n, row CALL db.create.setNodeVectorProperty(n, 'vector', row.vector)
                """,
                rows=[{"key": one.key, "text": one.findable, "vector": one.vector.tolist()} for one in batch],
            )

    def search(self, task: str) -> Sized:
        found: Sized = self._retriever.search(query_text=_LUCENE_SYNTAX.sub(" ", task), top_k=10).items
        return found

    def close(self) -> None:
        self._driver.close()
