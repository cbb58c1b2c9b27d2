"""Sources and their passages."""

from __future__ import annotations

import json

import strawberry

from tenure.api.connections import PAGE, Connection, connect, slice_of
from tenure.api.lens import Lens, all_of, required
from tenure.api.nodes import entities
from tenure.api.nodes.lazy import LazyEntity
from tenure.api.nodes.node import Node, Written
from tenure.api.scalars import JSON, Time
from tenure.graph.paging import page_of
from tenure.ontology import records
from tenure.ontology.times import stated
from tenure.ontology.vocabulary import SourceKind


@strawberry.type(description="One version of a document, note or message. Its id is the same for every version.")
class Source(Node, Written):
    kind: SourceKind
    collection: str
    key: str
    version: int
    title: str | None
    at: Time | None = strawberry.field(description="Its own date, if it has one.")
    url: str | None
    metadata: JSON
    authors: list[str] = strawberry.field(description="The writers or the speaker that it names.")

    @classmethod
    def of(cls, lens: Lens, revision: records.Revision) -> Source:
        return cls(
            id=revision.source_id,
            lens=lens,
            stamp=revision,
            kind=revision.kind,
            collection=revision.collection,
            key=revision.key,
            version=revision.version,
            title=revision.title,
            at=stated(revision.valid_from),
            url=revision.url,
            metadata=json.loads(revision.metadata),
            authors=list(revision.authors),
        )

    @strawberry.field
    async def text(self) -> str:
        return await required(self.lens.text, self.stamp.id)

    @strawberry.field
    async def passages(self, first: int = PAGE, after: str | None = None) -> Connection[Passage]:
        entries = [((one.start, one.id), one) for one in await self.lens.passages.load(self.stamp.id)]
        return connect(page_of(entries, slice_of(first, after)), lambda one: Passage.of(self.lens, one))


@strawberry.type(description="The characters of its source's text from `start` up to `end`.")
class Passage(Node, Written):
    stamp: strawberry.Private[records.Passage]
    text: str
    start: int
    end: int
    headings: list[str]
    place: str | None = strawberry.field(description='Where it is in the file, such as "page 3" or "row 17".')
    speaker: str | None

    @classmethod
    def of(cls, lens: Lens, passage: records.Passage) -> Passage:
        return cls(
            id=passage.id,
            lens=lens,
            stamp=passage,
            text=passage.text,
            start=passage.start,
            end=passage.end,
            headings=list(passage.headings),
            place=passage.place,
            speaker=passage.speaker,
        )

    @strawberry.field(description="The version that it is a part of.")
    async def source(self) -> Source:
        return Source.of(self.lens, await required(self.lens.revision, self.stamp.revision_id))

    @strawberry.field
    async def mentions(self, first: int = PAGE, after: str | None = None) -> Connection[LazyEntity]:
        found = await all_of(self.lens.entity, await self.lens.mentions.load(self.id) or ())
        page = page_of([((0, entity.id), entity) for entity in set(found)], slice_of(first, after))
        return connect(page, lambda entity: entities.Entity.of(self.lens, entity))


async def evidence_for(lens: Lens, record_id: str) -> list[Node]:
    ids = await lens.evidence.load(record_id) or []
    return [
        *(Source.of(lens, revision) for revision in await all_of(lens.revision, ids)),
        *(Passage.of(lens, one) for one in await all_of(lens.searchable, ids) if isinstance(one, records.Passage)),
    ]
