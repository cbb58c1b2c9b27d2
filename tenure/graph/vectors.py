"""Replaces a store's vectors with another model's, and keeps the two models' vectors apart meanwhile.

Each re-embedding raises the store's generation before it touches a vector. Whoever opened an earlier
generation, be it a server or another re-embedding, is refused from then on.
"""

import time
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeVar

from tenure.errors import Conflict, Unavailable
from tenure.graph import searchables
from tenure.graph.migrations import VECTOR_INDEX, StoreInfo
from tenure.graph.searchables import ECHO
from tenure.graph.store import Reader, Store, Transaction
from tenure.graph.view import View
from tenure.ontology.records import Searchable
from tenure.runtime.neo4j_server import Endpoint

T = TypeVar("T")

# For this many seconds after it has seen its generation, a server reads without looking again.
LEASE = 3.0

_GENERATION = "MATCH (s:Store {id: 'tenure'}) RETURN coalesce(s.generation, 0)"


class FencedStore(Store):
    """A store that refuses all work once it has left the generation that it is held to."""

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        self._generation: int | None = None
        self._leased_until = 0.0

    def hold_to(self, generation: int) -> None:
        self._generation, self._leased_until = generation, 0.0

    async def renew(self) -> None:
        """Done often enough in the background, it spares reads the round trip."""
        asked = time.monotonic()
        self._check(await super().column(_GENERATION))
        self._leased_until = asked + LEASE

    async def column(self, statement: str, view: View | None = None, /, **parameters: object) -> list[Any]:
        if self._generation is not None and time.monotonic() > self._leased_until:
            await self.renew()
        return await super().column(statement, view, **parameters)

    async def transact(self, work: Callable[[Transaction], Awaitable[T]]) -> T:
        async def fenced(tx: Transaction) -> T:
            result = await work(tx)
            # Last, and without a lock: a write that passes holds a lock on the label of its records by now, so
            # `drop_index` waits for its commit, and the re-embedding then finds those records.
            if self._generation is not None:
                self._check(await tx.column(_GENERATION))
            return result

        return await super().transact(fenced)

    def _check(self, found: list[int]) -> None:
        if found != [self._generation]:
            self._leased_until = 0.0
            raise Unavailable(
                "`tenure reembed` has changed this store's embedder since the server started. "
                "When it has finished, start the server again with the same TENURE_EMBEDDER."
            )


async def begin(store: Store, wanted: StoreInfo, *, resume: bool) -> StoreInfo:
    """Take the store over for the model in `wanted`, unless another re-embedding has since that was read."""

    async def work(tx: Transaction) -> StoreInfo:
        await _lock(tx, wanted)
        [found] = await tx.column(
            """
            MATCH (s:Store {id: 'tenure'})
            SET s += $model, s.generation = $generation,
                s.reembedded_to = CASE WHEN $resume THEN coalesce(s.reembedded_to, '') ELSE '' END
            RETURN properties(s)
            """,
            model=wanted.model_dump(include={"embedder", "fingerprint", "dimensions", "probe"}),
            generation=wanted.generation + 1,
            resume=resume,
        )
        return StoreInfo.model_validate(found)

    return await store.transact(work)


async def drop_index(store: Store, info: StoreInfo) -> None:
    async def under_lock(lock: Transaction) -> None:
        await _lock(lock, info)
        await store.column("DROP INDEX searchable_vector IF EXISTS")

    await store.transact(under_lock)


async def count(graph: Reader, after: str, *, lacking: bool) -> int:
    [found] = await graph.column(
        "MATCH (n:Searchable) WHERE n.id > $after AND n.kind <> $echo AND (NOT $lacking OR n.vector IS NULL) "
        "RETURN count(n)",
        after=after,
        echo=ECHO,
        lacking=lacking,
    )
    return int(found)


async def following(graph: Reader, after: str, limit: int, *, lacking: bool) -> list[Searchable]:
    """The next records, by id, that should have a vector. With `lacking`, only those that have none."""
    found = await graph.column(
        """
        MATCH (n:Searchable) WHERE n.id > $after AND n.kind <> $echo AND (NOT $lacking OR n.vector IS NULL)
        WITH n ORDER BY n.id LIMIT $limit
        RETURN FIELDS(n)
        """,
        after=after,
        echo=ECHO,
        lacking=lacking,
        limit=limit,
    )
    return [searchables.parse(fields) for fields in found]


async def replace(store: Store, info: StoreInfo, rows: Sequence[tuple[str, list[float]]]) -> None:
    """Commit the vectors, which are in the order of their ids, together with the place to resume from."""

    async def work(tx: Transaction) -> None:
        await _lock(tx, info)
        await tx.column(
            """
            MATCH (s:Store {id: 'tenure'})
            SET s.reembedded_to = CASE WHEN s.reembedded_to IS NOT NULL THEN $rows[-1][0] END
            WITH s
            UNWIND $rows AS row
            MATCH (n:Searchable {id: row[0]})
            CALL db.create.setNodeVectorProperty(n, 'vector', row[1])
            """,
            rows=rows,
        )

    await store.transact(work)


async def finish(store: Store, info: StoreInfo) -> None:
    async def under_lock(lock: Transaction) -> None:
        await _lock(lock, info)
        await store.column(VECTOR_INDEX, dimensions=info.dimensions)
        await store.column("CALL db.awaitIndex('searchable_vector', 86400)")
        await lock.column("MATCH (s:Store {id: 'tenure'}) REMOVE s.reembedded_to")

    await store.transact(under_lock)


async def _lock(tx: Transaction, info: StoreInfo) -> None:
    found = await tx.column("MATCH (s:Store {id: 'tenure'}) SET s.id = s.id RETURN coalesce(s.generation, 0)")
    if found != [info.generation]:
        raise Conflict("Another `tenure reembed` has taken this store over. Let that one finish.")
