"""Idempotency keys, each with the answer that its first use gave."""

from tenure.graph.store import Store, Transaction
from tenure.ontology.records import Shape
from tenure.ontology.times import Instant


class Request(Shape):
    id: str
    digest: str
    at: Instant
    answer: str | None = None


async def claim(tx: Transaction, request: Request) -> Request:
    """Create the request, or wait for whoever is creating it and return what they committed."""
    [found] = await tx.column(
        "MERGE (r:Request {id: $new.id}) ON CREATE SET r = $new RETURN properties(r)",
        new=request.model_dump(),
    )
    return Request.model_validate(found)


async def answer(tx: Transaction, id: str, answer: str) -> None:
    await tx.column("MATCH (r:Request {id: $id}) SET r.answer = $answer", id=id, answer=answer)


async def expire(store: Store, before: Instant) -> None:
    await store.column("MATCH (r:Request) WHERE r.at < $before CALL (r) { DELETE r } IN TRANSACTIONS", before=before)
