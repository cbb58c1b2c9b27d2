"""Where in a source a fact or decision was read."""

from __future__ import annotations

import strawberry

from tenure.api.lens import Lens, required
from tenure.api.nodes import sources
from tenure.ontology import records


@strawberry.type(description="The words that a record was first read from: characters of a passage's text.")
class Span:
    lens: strawberry.Private[Lens]
    passage_id: strawberry.Private[str]
    start: int
    end: int

    @classmethod
    def of(cls, lens: Lens, record: records.Fact | records.DecisionVersion) -> Span | None:
        if record.passage_id is None:
            return None
        return cls(lens=lens, passage_id=record.passage_id, start=record.span[0], end=record.span[1])

    async def _passage(self) -> records.Passage:
        passage = await required(self.lens.searchable, self.passage_id)
        assert isinstance(passage, records.Passage)
        return passage

    @strawberry.field
    async def passage(self) -> sources.Passage:
        return sources.Passage.of(self.lens, await self._passage())

    @strawberry.field
    async def text(self) -> str:
        return (await self._passage()).text[self.start : self.end]
