# mypy: disable-error-code="import-not-found,misc"
"""Graphiti's default `search`, with each passage as one fact edge. Its extraction needs an LLM and is not run."""

import asyncio
import uuid
from collections.abc import Iterable, Sequence, Sized
from datetime import UTC, datetime
from typing import NoReturn

from graphiti_core import Graphiti
from graphiti_core.cross_encoder.client import CrossEncoderClient
from graphiti_core.edges import EntityEdge
from graphiti_core.embedder.client import EmbedderClient
from graphiti_core.llm_client.client import LLMClient
from graphiti_core.nodes import EntityNode
from graphiti_core.utils.bulk_utils import add_nodes_and_edges_bulk

from benchmarks.speed.passages import Passage
from tenure.models.embedder import OnnxEmbedder

_GROUP = "main"


class _LocalEmbedder(EmbedderClient):
    def __init__(self, embedder: OnnxEmbedder) -> None:
        self._embedder = embedder

    async def create(self, input_data: str | list[str]) -> list[float]:
        texts = [input_data] if isinstance(input_data, str) else input_data
        vector: list[float] = self._embedder.embed(texts)[0].tolist()
        return vector


# A client that is left out defaults to OpenAI's.
class _NoLLM(LLMClient):
    async def _generate_response(self, *_arguments: object, **_options: object) -> NoReturn:
        raise RuntimeError("Graphiti asked for an LLM, which its default search does not use.")


class _NoReranker(CrossEncoderClient):
    async def rank(self, query: str, passages: list[str]) -> NoReturn:
        raise RuntimeError("Graphiti asked for a reranker, which its default search does not use.")


class GraphitiSearch:
    # It compares the query with every edge, which takes seconds in a large store.
    seconds = 60.0

    def __init__(self, uri: str, auth: tuple[str, str], embedder: OnnxEmbedder) -> None:
        self._loop = asyncio.Runner()
        self._graphiti = Graphiti(
            uri, *auth, llm_client=_NoLLM(None), embedder=_LocalEmbedder(embedder), cross_encoder=_NoReranker()
        )

    def load(self, batches: Iterable[Sequence[Passage]]) -> None:
        graphiti = self._graphiti
        self._loop.run(graphiti.build_indices_and_constraints())
        self._loop.run(graphiti.driver.execute_query("CALL db.awaitIndexes(3600)"))
        for batch in batches:
            ends = [(_node(one.title), _node(one.mentions[-1][0] if one.mentions else one.title)) for one in batch]
            nodes = list({node.uuid: node for pair in ends for node in pair}.values())
            edges = [_edge(one, *pair) for one, pair in zip(batch, ends, strict=True)]
            self._loop.run(add_nodes_and_edges_bulk(graphiti.driver, [], [], nodes, edges, graphiti.embedder))

    def search(self, task: str) -> Sized:
        found: Sized = self._loop.run(self._graphiti.search(task, num_results=10))
        return found

    def close(self) -> None:
        with self._loop:
            self._loop.run(self._graphiti.close())


def _node(name: str) -> EntityNode:
    # The search reads no node's vector, and loading would compute one that is missing.
    return EntityNode(uuid=str(uuid.uuid5(uuid.NAMESPACE_OID, name)), name=name, group_id=_GROUP, name_embedding=[1.0])


def _edge(passage: Passage, source: EntityNode, target: EntityNode) -> EntityEdge:
    return EntityEdge(
        source_node_uuid=source.uuid,
        target_node_uuid=target.uuid,
        group_id=_GROUP,
        name="MENTIONS",
        fact=passage.findable,
        fact_embedding=passage.vector.tolist(),
        created_at=datetime.now(UTC),
    )
