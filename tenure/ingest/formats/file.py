"""What a reader is given."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

from tenure.errors import InvalidInput
from tenure.ingest.document import Document
from tenure.ontology.rules import Ontology


@dataclass(frozen=True)
class File:
    """`companions` holds, by key, the other files that say how to read this one, such as a table's mapping."""

    key: str
    data: bytes
    companions: Mapping[str, bytes] = field(default_factory=dict)
    ontology: Ontology | None = None


class NotContent(InvalidInput):
    """The file holds nothing to remember, which only its bytes could show. It is skipped, and is no failure."""


Reader: TypeAlias = Callable[[File], Document]
