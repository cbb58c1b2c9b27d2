"""The fields that bring text in."""

import asyncio
from typing import Annotated

import strawberry

from tenure.api.ingest_types import (
    CompanionInput,
    DocumentInput,
    FileDigest,
    FileInput,
    IngestPlan,
    IngestReport,
    MessageInput,
    file_drafts,
)
from tenure.api.nodes.sources import Source
from tenure.api.scalars import JSON, Time
from tenure.api.session import Info, write_of
from tenure.errors import NotFound
from tenure.graph import sources
from tenure.graph.ids import random_id
from tenure.ingest import drafts, pipeline, planning
from tenure.ingest.formats import SUFFIXES
from tenure.ontology.vocabulary import SourceKind, Trust

Force = Annotated[bool | None, strawberry.argument(description="Also take the files that were forgotten.")]
Missing = Annotated[
    list[str] | None, strawberry.argument(description="Stored keys whose files are gone. One may have been renamed.")
]


@strawberry.type
class IngestQueries:
    @strawberry.field(description="The suffixes of the files that can be ingested.")
    def file_types(self) -> list[str]:
        return sorted(SUFFIXES)

    @strawberry.field(
        description="Which files to upload. The collection is the first of `collections` that no other `origin` has."
    )
    async def plan_ingest(
        self,
        info: Info,
        files: list[FileDigest],
        collections: list[str],
        origin: str | None = None,
        space: str | None = None,
        trust: Trust | None = None,
        force: Force = None,
    ) -> IngestPlan:
        write = await write_of(info, space, trust, None)
        digests = {file.key: file.sha256 for file in files}
        plan = await planning.plan(info.context.memory, write, collections, origin, digests, force=bool(force))
        return IngestPlan.of(plan)

    @strawberry.field(description="Those of `keys` that a collection neither holds nor has forgotten.")
    async def new_keys(
        self, info: Info, collection: str, keys: list[str], space: str | None = None, force: Force = None
    ) -> list[str]:
        write = await write_of(info, space, None, None)
        return await planning.new_keys(info.context.memory, write, collection, keys, force=bool(force))


@strawberry.type
class IngestMutations:
    @strawberry.field(description="Store a note. Without a key, equal texts are one note.")
    async def remember(
        self,
        info: Info,
        text: str,
        key: str | None = None,
        at: Time | None = None,
        metadata: JSON | None = None,
        space: str | None = None,
        trust: Trust | None = None,
        idempotency_key: str | None = None,
    ) -> Source:
        write = await write_of(info, space, trust, idempotency_key)
        id = await pipeline.remember(info.context.memory, write, text, key, at, metadata)
        lens = info.context.lens_after(write, at)
        if revision := await lens.source.load(id):
            return Source.of(lens, revision)
        # A retry may come after the note was retired or forgotten.
        if not await sources.heads(lens.memory.store, lens.view, [id]):
            raise NotFound("This note was stored, and has been forgotten since.")
        return Source.of(lens, await sources.latest(lens.memory.store, lens.view, id))

    @strawberry.field(description="Add or update documents by key.")
    async def add_documents(
        self,
        info: Info,
        documents: list[DocumentInput],
        collection: str | None = None,
        space: str | None = None,
        trust: Trust | None = None,
        idempotency_key: str | None = None,
    ) -> IngestReport:
        memory, write = info.context.memory, await write_of(info, space, trust, idempotency_key)
        given = [
            drafts.from_text(
                memory.ids,
                SourceKind.DOCUMENT,
                one.key,
                one.text,
                title=one.title,
                at=one.at,
                url=one.url,
                metadata=one.metadata,
                places=[(place.start, place.name) for place in one.places or ()],
            )
            for one in documents
        ]
        into = pipeline.collection_named(memory, write, pipeline.DOCUMENTS if collection is None else collection)
        return IngestReport.of(await pipeline.store(memory, write, into, given))

    @strawberry.field(description="Add or update a conversation's messages by key. None is ever removed.")
    async def add_conversation(
        self,
        info: Info,
        key: str,
        messages: list[MessageInput],
        space: str | None = None,
        trust: Trust | None = None,
        idempotency_key: str | None = None,
    ) -> IngestReport:
        memory, write = info.context.memory, await write_of(info, space, trust, idempotency_key)
        batch = write.request.id if write.request else random_id("req")
        given = [
            drafts.from_text(
                memory.ids,
                SourceKind.MESSAGE,
                memory.ids.digest(batch, index)[:12] if one.key is None else one.key,
                one.text,
                at=one.at,
                speaker=one.speaker,
                metadata=one.metadata,
            )
            for index, one in enumerate(messages)
        ]
        return IngestReport.of(
            await pipeline.store(memory, write, pipeline.collection_named(memory, write, key), given)
        )

    @strawberry.field(description="Add or update files by key. The suffix of a key says how to read the file.")
    async def ingest_files(
        self,
        info: Info,
        collection: str,
        files: list[FileInput],
        companions: list[CompanionInput] | None = None,
        missing: Missing = None,
        origin: str | None = None,
        space: str | None = None,
        trust: Trust | None = None,
        force: Force = None,
        idempotency_key: str | None = None,
    ) -> IngestReport:
        memory, write = info.context.memory, await write_of(info, space, trust, idempotency_key)
        given = await asyncio.to_thread(file_drafts, memory, files, companions or [], frozenset(missing or ()))
        into = pipeline.collection_named(memory, write, collection, origin)
        report = await pipeline.store(memory, write, into, given, force=bool(force))
        barred = report.get("barred", ())
        return IngestReport.of(
            report, [one.key for one in given if pipeline.source_id(memory, into, one.key) in barred]
        )

    @strawberry.field(description="Leave sources out of answers from now on. `knownAt` still finds them.")
    async def retire_sources(
        self,
        info: Info,
        collection: str,
        keys: list[str],
        space: str | None = None,
        idempotency_key: str | None = None,
    ) -> IngestReport:
        memory, write = info.context.memory, await write_of(info, space, None, idempotency_key)
        within = pipeline.collection_named(memory, write, collection)
        return IngestReport.of(await pipeline.retire(memory, write, within, keys))
