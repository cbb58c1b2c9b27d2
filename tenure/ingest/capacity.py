"""How much one transaction can hold. A source is stored whole or not at all, and Neo4j keeps all of it in its heap."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from weakref import WeakKeyDictionary

from tenure.errors import InvalidInput
from tenure.graph.migrations import transaction_memory
from tenure.graph.store import Store
from tenure.ingest.document import Document
from tenure.memory import Memory

# What a row or a fact takes until its commit, with a new name, a few edges and its entries in the indexes. Neo4j
# counted 34 kB for a passage of 120 characters and 48 kB for one of 770, so long text counts as more passages.
_RECORD_BYTES = 36_000
_PASSAGE_CHARACTERS = 550
# What Neo4j allows with a heap of 1 GB.
_USUAL_BYTES = 700 * 2**20
_known: WeakKeyDictionary[Store, int] = WeakKeyDictionary()


@dataclass(frozen=True, slots=True)
class Capacity:
    records: int

    def check(self, key: str, document: Document) -> None:
        """Before any splitting or embedding, so that a refusal is quick."""
        if (size := _records(document)) > self.records:
            heap = math.ceil(size * _RECORD_BYTES / _USUAL_BYTES)
            raise InvalidInput(
                f"{key} would make about {size:,} passages and facts, and Neo4j has the memory to store "
                f"{self.records:,} at once. Split the file, or give Neo4j a heap of {heap} GB: "
                f"TENURE_NEO4J_HEAP={heap}g."
            )

    def fitting(self, documents: Sequence[Document]) -> int:
        """How many of the first ones can share a transaction, and leave room for other writers."""
        return max(1, sum(total <= self.records // 4 for total in accumulate(map(_records, documents))))


async def of(memory: Memory) -> Capacity:
    if memory.store not in _known:
        _known[memory.store] = await transaction_memory(memory.store) or _USUAL_BYTES
    return Capacity(_known[memory.store] // _RECORD_BYTES)


def _records(document: Document) -> int:
    passages = sum(max(1.0, (one.end - one.start) / _PASSAGE_CHARACTERS) for one in document.sections)
    return round(passages) + sum(one.predicate is not None for one in document.statements)
