"""What is kept of a forgotten source: salted hashes and ids, and nothing that can be read back."""

from collections.abc import Sequence

from tenure.graph.ids import Ids
from tenure.graph.store import Reader, Transaction
from tenure.graph.view import View
from tenure.ontology.records import Shape


class Tombstone(Shape):
    """Stands for a source, or for the content of a file.

    A source's also lets the erasure be taken up again: `shown` are the ids of its records that contexts showed,
    and `left` those of the records that should have gone with it but were out of reach.
    """

    id: str
    audience: str
    key_digest: str | None = None
    collection_id: str | None = None
    shown: tuple[str, ...] = ()
    left: tuple[str, ...] = ()


def of_source(ids: Ids, source_id: str) -> str:
    return ids.of("tmb", source_id)


def of_content(ids: Ids, audience: str, digest: str) -> str:
    """One for each space, so that forgetting a file in one says nothing to the writers of another."""
    return ids.of("tmb", audience, digest)


async def put(tx: Transaction, tombstones: Sequence[Tombstone]) -> None:
    await tx.column(
        "UNWIND $rows AS row MERGE (t:Tombstone {id: row.id}) SET t = row",
        rows=[tombstone.model_dump() for tombstone in tombstones],
    )


async def standing(graph: Reader, ids: Sequence[str]) -> set[str]:
    return set(await graph.column("MATCH (t:Tombstone) WHERE t.id IN $ids RETURN t.id", ids=ids))


async def with_key(graph: Reader, view: View, key_digest: str) -> list[tuple[str, Tombstone]]:
    """Each beside its space."""
    found = await graph.column(
        """
        MATCH (t:Tombstone {key_digest: $digest}) WHERE READABLE(t)
        MATCH (a:Audience {id: t.audience})
        RETURN [a.space, properties(t)]
        """,
        view,
        digest=key_digest,
    )
    return [(space, Tombstone.model_validate(fields)) for space, fields in found]


async def lift(tx: Transaction, ids: Sequence[str]) -> None:
    await tx.column("MATCH (t:Tombstone) WHERE t.id IN $ids DELETE t", ids=ids)
