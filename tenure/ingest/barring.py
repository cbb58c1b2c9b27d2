"""Keeps a forgotten file from being ingested again, under its old key or with its old content."""

from collections.abc import Mapping

from tenure.errors import Forbidden
from tenure.graph import tombstones
from tenure.graph.sources import Collection
from tenure.graph.store import Reader
from tenure.memory import Memory
from tenure.memory.writing import Write

FORGOTTEN = "It was forgotten. To bring it back, ingest it with force."


def check_force(write: Write, force: bool) -> None:
    if force and not write.agent.trusted:
        raise Forbidden(f"{write.agent.name} is not a trusted agent, so it cannot bring back what was forgotten.")


async def bars(memory: Memory, graph: Reader, collection: Collection, files: Mapping[str, str]) -> dict[str, set[str]]:
    """`files` maps source ids to digests. Returns the tombstones in the way of each file that has any."""
    if not files:
        return {}
    possible = {
        id: {tombstones.of_source(memory.ids, id), tombstones.of_content(memory.ids, collection.audience, digest)}
        for id, digest in files.items()
    }
    standing = await tombstones.standing(graph, [stone for stones in possible.values() for stone in stones])
    return {id: stones & standing for id, stones in possible.items() if stones & standing}
