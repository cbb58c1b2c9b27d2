"""What the searches and hops return."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, TypeAlias

from tenure.graph.searchables import ECHO, parse
from tenure.ontology.records import Searchable
from tenure.ontology.times import Instant

Labels: TypeAlias = Sequence[Sequence[str]]


@dataclass(frozen=True, slots=True)
class Probe:
    """What candidates are measured against.

    `topic` is the task's vector without the speakers that it names, for their messages. `labels` are the
    conditions on metadata, and `have` the ids that need not be returned again.
    """

    vector: Sequence[float]
    topic: Sequence[float] | None = None
    labels: Labels = ()
    have: Sequence[str] = ()

    @property
    def parameters(self) -> dict[str, Any]:
        return {"vector": self.vector, "topic": self.topic, "labels": self.labels, "have": self.have}


class Candidate:
    """A record as ranking needs it. Most are never shown, so `record` is only parsed when it is asked for."""

    def __init__(self, row: list[Any], found_by: Sequence[str] = ()) -> None:
        """`row` is the `CANDIDATE` macro's."""
        similarity, topic, fields = row
        self._fields = fields
        self.measured(similarity, topic)
        self.id: str = fields["id"]
        self.is_echo: bool = fields["kind"] == ECHO
        self.is_episode: bool = fields["kind"] == "episode"
        self.is_passage: bool = self.is_echo or self.is_episode or fields["kind"] == "passage"
        self.is_message: bool = fields.get("source_kind") == "message" or "turn" in fields
        self.body: str = fields["body"]
        self.names: Sequence[str] = fields["names"]
        self.at: Instant = fields["valid_from"]
        self.source_id: str | None = fields.get("source_id")
        self.decision_id: str | None = fields.get("decision_id")
        self.text: str = fields["text"] if self.is_passage else ""
        self.title: str | None = fields.get("title") if self.is_passage else None
        self.thread: str = fields.get("thread", "")
        self.position: int = fields.get("position", 0)
        self.speaker: str | None = fields.get("speaker")
        self.anchors: Sequence[str] = fields.get("anchors", ())
        self.refers_to: Sequence[str] = fields.get("refers_to", ())
        self.found_by = list(found_by)

    def measured(self, similarity: float | None, topic: float | None) -> Self:
        # Neo4j maps the cosine onto 0 to 1.
        self.similarity = 0.0 if similarity is None else 2 * similarity - 1
        self.topic_similarity = self.similarity if topic is None else 2 * topic - 1
        return self

    @cached_property
    def record(self) -> Searchable:
        return parse(self._fields)

    @property
    def stated(self) -> Searchable | None:
        """The record, unless it is a passage."""
        return None if self.is_passage else self.record
