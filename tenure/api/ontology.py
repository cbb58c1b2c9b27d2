"""The fields that read, export and change the ontology."""

import asyncio
import base64
from collections.abc import Sequence
from typing import Annotated

import strawberry

from tenure.api.connections import PAGE, Connection, connect, slice_of
from tenure.api.scalars import ID, Time
from tenure.api.session import Info, request_of
from tenure.errors import InvalidInput
from tenure.graph.ontologies import Version
from tenure.ingest.formats.decoding import decode
from tenure.memory import Memory, evolution
from tenure.ontology import exports, rules
from tenure.ontology.differences import Difference

strawberry.enum(exports.OntologyFormat)

Remove = Annotated[list[str] | None, strawberry.argument(description="The names of packs to take out.")]


@strawberry.input(description="YAML with one pack in each document: either `text`, or a file's bytes as `base64`.")
class PackInput:
    text: str | None = None
    base64: str | None = None
    file: str | None = strawberry.field(default=None, description="What errors call it.")


@strawberry.type
class AttributeType:
    name: str
    datatype: str = strawberry.field(description="text, integer, number, boolean or date.")
    description: str


@strawberry.type(description="Its attributes and keys include those that it inherits.")
class EntityType:
    name: str
    pack: str
    description: str
    parent: str | None
    abstract: bool
    attributes: list[AttributeType]
    keys: list[str]

    @classmethod
    def of(cls, ontology: rules.Ontology, name: str) -> "EntityType":
        type, line = ontology.types[name], ontology.lineage(name)
        attributes = {key: one for owner in reversed(line) for key, one in ontology.types[owner].attributes.items()}
        return cls(
            name=name,
            pack=ontology.pack_of[name],
            description=type.description,
            parent=line[1] if line[1:] else None,
            abstract=type.abstract,
            attributes=[
                AttributeType(name=key, datatype=one.type, description=one.description)
                for key, one in attributes.items()
            ],
            keys=ontology.keys(name),
        )


@strawberry.type
class RelationType:
    name: str
    pack: str
    description: str
    phrase: str
    domain: list[str]
    range: list[str]
    cardinality: str = strawberry.field(description="one (at a time) or many.")

    @classmethod
    def of(cls, ontology: rules.Ontology, name: str) -> "RelationType":
        parts = ontology.relations[name].model_dump(exclude={"was", "phrase"})
        return cls(name=name, pack=ontology.pack_of[name], phrase=ontology.sentence("", name, "").strip(), **parts)


@strawberry.type(description="The types and relations that every space of the store shares.")
class Ontology:
    rules: strawberry.Private[rules.Ontology]
    version: int = strawberry.field(description="0 is the packs that Tenure ships.")

    @classmethod
    def of(cls, memory: Memory) -> "Ontology":
        return cls(rules=memory.ontology, version=memory.ontology_version)

    @strawberry.field
    def packs(self) -> list[str]:
        return [pack.name for pack in self.rules.packs]

    @strawberry.field
    def types(self) -> list[EntityType]:
        return [EntityType.of(self.rules, name) for name in self.rules.types]

    @strawberry.field
    def relations(self) -> list[RelationType]:
        return [RelationType.of(self.rules, name) for name in self.rules.relations]

    @strawberry.field(description="OWL is written as Turtle. YAML is the packs, ready to edit and apply.")
    async def export(self, format: exports.OntologyFormat) -> str:
        return await asyncio.to_thread(exports.export, self.rules, self.version, format)


@strawberry.type
class OntologyDifference:
    action: str = strawberry.field(description="added, removed, renamed or changed.")
    kind: str = strawberry.field(description="pack, type, attribute or relation.")
    name: str
    detail: str


@strawberry.type(description="Stored records that a change would break for one reason.")
class OntologyBreakage:
    reason: str
    count: int
    ids: list[ID] = strawberry.field(description="The first few.")


@strawberry.type(description="What a change would do. It can be applied if `breaks` is empty.")
class OntologyPreview:
    differences: list[OntologyDifference]
    breaks: list[OntologyBreakage]
    migrated_entities: int
    migrated_facts: int


@strawberry.type(description="A change that was applied.")
class OntologyVersion:
    version: int
    author: str
    recorded_at: Time
    reason: str
    differences: list[OntologyDifference]

    @classmethod
    def of(cls, stored: Version) -> "OntologyVersion":
        return cls(
            version=stored.version,
            author=stored.author,
            recorded_at=stored.known_from,
            reason=stored.reason,
            differences=_differences(stored.differences),
        )


@strawberry.type
class OntologyQueries:
    @strawberry.field(description="The current ontology, or an earlier version.")
    async def ontology(self, info: Info, version: int | None = None) -> Ontology:
        return Ontology.of(await evolution.at_version(info.context.memory, version))

    @strawberry.field(description="The changes to the ontology, oldest first.")
    async def ontology_history(
        self, info: Info, first: int = PAGE, after: str | None = None
    ) -> Connection[OntologyVersion]:
        return connect(await evolution.history(info.context.memory, slice_of(first, after)), OntologyVersion.of)

    @strawberry.field(description="What `applyOntology` would do. For operators.")
    async def preview_ontology(
        self, info: Info, packs: list[PackInput] | None = None, remove: Remove = None
    ) -> OntologyPreview:
        session = info.context
        found, effects = await evolution.preview(session.memory, session.agent, _proposal(info, packs, remove))
        return OntologyPreview(
            differences=_differences(found),
            breaks=[OntologyBreakage(reason=one.reason, count=one.count, ids=one.ids) for one in effects.breaks],
            migrated_entities=effects.retyped,
            migrated_facts=len(effects.reworded),
        )


@strawberry.type
class OntologyMutations:
    @strawberry.field(
        description="Add packs, or replace those of the same names. Renames migrate the stored records; a change "
        "that would break any is refused. For operators."
    )
    async def apply_ontology(
        self,
        info: Info,
        packs: list[PackInput] | None = None,
        remove: Remove = None,
        reason: str | None = None,
        idempotency_key: str | None = None,
    ) -> Ontology:
        session, request, proposal = info.context, request_of(info, idempotency_key), _proposal(info, packs, remove)
        version = await evolution.apply(session.memory, session.agent, request, proposal, reason or "")
        applied = await evolution.with_ontology(session.memory, version)
        # The document's later mutations run under the new version.
        if version > session.memory.ontology_version:
            session.memory = applied
        return Ontology.of(applied)


def _differences(found: Sequence[Difference]) -> list[OntologyDifference]:
    return [OntologyDifference(**one.model_dump()) for one in found]


def _proposal(info: Info, packs: list[PackInput] | None, remove: list[str] | None) -> evolution.Proposal:
    evolution.check_may_change(info.context.agent)
    return evolution.Proposal([_file(index, pack) for index, pack in enumerate(packs or ())], remove or ())


def _file(index: int, pack: PackInput) -> tuple[str, str]:
    name = (pack.file or f"packs[{index}]")[:200]
    if (pack.text is None) == (pack.base64 is None):
        raise InvalidInput(f"{name} takes either `text` or `base64`, and not both.")
    try:
        data = base64.b64decode(pack.base64 or "", validate=True)
    except ValueError:
        raise InvalidInput(f"The `base64` of {name} is not base64. Encode the file's bytes, or send `text`.") from None
    return name, decode(name, data) if pack.text is None else pack.text
