"""What the searches and hops return: just enough of each record to rank it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from tenure.graph.searchables import parse
from tenure.ontology.records import Searchable
from tenure.ontology.times import Instant


@dataclass(frozen=True, slots=True)
class Probe:
    """What candidates are measured against.

    `topic` is the task's vector without the speakers that it names, for their messages. `labels` are the
    conditions on metadata, and `have` the ids that need not be returned again.
    """

    vector: Sequence[float]
    topic: Sequence[float] | None = None
    labels: Sequence[Sequence[str]] = ()
    have: Sequence[str] = ()

    @property
    def parameters(self) -> dict[str, Any]:
        return {"vector": self.vector, "topic": self.topic, "labels": self.labels, "have": self.have}


@dataclass(slots=True, eq=False)
class Candidate:
    """`record` is there for all but passages, which are many and are only loaded if they are chosen."""

    id: str
    similarity: float
    topic_similarity: float
    body: str
    names: Sequence[str]
    at: Instant
    record: Searchable | None = None
    text: str = ""
    title: str | None = None
    thread: str = ""
    position: int = 0
    is_message: bool = False
    speaker: str | None = None
    decision_id: str | None = None
    is_echo: bool = False
    found_by: list[str] = field(default_factory=list)


def candidate(row: list[Any]) -> Candidate:
    """From the `CANDIDATE` macro's list."""
    id, similarity, topic, body, names, at, rest = row
    # Neo4j maps the cosine onto 0 to 1.
    similarity = 0.0 if similarity is None else 2 * similarity - 1
    found = Candidate(id, similarity, similarity if topic is None else 2 * topic - 1, body, names, at)
    if isinstance(rest, dict):
        found.record = parse(rest)
        found.decision_id = rest.get("decision_id")
    else:
        found.text, found.title, found.thread, found.position, source_kind, found.speaker, found.decision_id, kind = (
            rest
        )
        found.is_message, found.is_echo = source_kind == "message", kind == "echo"
    return found
