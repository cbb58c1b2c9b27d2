"""The facts and decisions that a source states in its prose."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from tenure.ingest.analysis import Analysed
from tenure.ingest.document import Span, Statement
from tenure.memory import Memory


@dataclass(slots=True)
class Prose:
    statements: list[Statement] = field(default_factory=list)
    decisions: list[Span] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


async def read_prose(memory: Memory, sources: Sequence[Analysed]) -> list[Prose]:
    return [Prose() for _ in sources]
