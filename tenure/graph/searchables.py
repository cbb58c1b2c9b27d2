"""Writes the records that a context can show, with what the indexes need, and reads them by id."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from tenure.graph.store import Reader, Transaction
from tenure.graph.view import View
from tenure.ontology.records import DecisionVersion, Fact, Outcome, Passage, Searchable
from tenure.ontology.terms import index_terms

S = TypeVar("S", bound=Searchable, covariant=True)

SHAPES: dict[str, type[Searchable]] = {shape.kind: shape for shape in (Passage, Fact, DecisionVersion, Outcome)}
# The last word of `tags` until the record is replaced or retired.
LIVE = "live"


@dataclass(frozen=True, slots=True)
class Indexed(Generic[S]):
    """A record, the text and vector to find it by, and the ids of the names that it mentions."""

    record: S
    text: str
    vector: Sequence[float] | None
    name_ids: Sequence[str] = ()


async def create(tx: Transaction, entries: Sequence[Indexed[Searchable]]) -> None:
    """The names must exist. Each kind's module adds the edges that are its own."""
    await tx.column(
        """
        UNWIND $rows AS row
        CREATE (n:Searchable) SET n = row.properties, n:$(row.label)
        CALL (n, row) { FILTER row.vector IS NOT NULL CALL db.create.setNodeVectorProperty(n, 'vector', row.vector) }
        UNWIND row.name_ids AS name_id
        MATCH (name:Name {id: name_id})
        CREATE (n)-[:MENTIONS]->(name)
        """,
        rows=[_row(entry) for entry in entries],
    )


def _row(entry: Indexed[Searchable]) -> dict[str, object]:
    record = entry.record
    kind = record.kind
    indexed = {"kind": kind, "body": index_terms(entry.text), "tags": f"{record.audience} {kind} {LIVE}"}
    return {
        "label": type(record).__name__,
        "properties": record.model_dump() | indexed,
        "vector": entry.vector,
        "name_ids": list(dict.fromkeys(entry.name_ids)),
    }


def parse(fields: dict[str, Any]) -> Searchable:
    return SHAPES[fields["kind"]].model_validate(fields)


async def load(graph: Reader, view: View, ids: Sequence[str]) -> dict[str, Searchable]:
    """An id names one version, so time does not matter here."""
    [found] = await graph.column(
        "MATCH (n:Searchable) WHERE n.id IN $ids AND READABLE(n) RETURN collect(FIELDS(n))", view, ids=ids
    )
    return {fields["id"]: parse(fields) for fields in found}
