"""Puts the parts together around a running Neo4j."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from tenure.errors import SetupError, Unavailable
from tenure.graph.ids import Ids
from tenure.graph.migrations import migrate
from tenure.graph.store import Store
from tenure.memory import Memory
from tenure.models.embedder import MODEL_FILES, OnnxEmbedder
from tenure.models.pool import Models
from tenure.ontology.pack import shipped_pack
from tenure.ontology.rules import Ontology
from tenure.runtime.model_files import hub_files, spacy_model
from tenure.runtime.neo4j_server import Endpoint
from tenure.server.settings import Settings

log = logging.getLogger(__name__)


def load_models(settings: Settings) -> Models:
    """Fetches every model, so that the first start is the last to need the network."""
    folder = hub_files(settings.embedder, MODEL_FILES, settings.cache, log.info)
    return Models(OnnxEmbedder(folder), spacy_model(settings.cache, log.info))


@asynccontextmanager
async def open_memory(settings: Settings, endpoint: Endpoint, models: Models) -> AsyncIterator[Memory]:
    store, embedder = Store(endpoint), models.embedder
    try:
        try:
            info = await migrate(
                store,
                embedder=settings.embedder,
                fingerprint=embedder.fingerprint,
                dimensions=embedder.dimensions,
            )
        except Unavailable as error:
            raise SetupError(
                f"Neo4j does not answer at {endpoint.uri}. Start it, or correct TENURE_NEO4J_URI."
            ) from error
        if info.fingerprint != embedder.fingerprint:
            raise SetupError(
                f"This store's vectors were made by {info.embedder}, and {settings.embedder} is another model. "
                f"Vectors of two models cannot be compared: set TENURE_EMBEDDER={info.embedder}."
            )
        yield Memory(store, Ids(info.salt), Ontology(shipped_pack("core")), models)
    finally:
        await store.close()
