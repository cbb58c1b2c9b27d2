"""What the fields that bring text in take and give."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import replace

import strawberry

from tenure.api.scalars import JSON, Time
from tenure.errors import InvalidInput
from tenure.ingest import barring, drafts, pipeline, planning
from tenure.memory import Memory


@strawberry.input(description="A part of a text that citations name. It ends where the next begins.")
class PlaceInput:
    start: int = strawberry.field(description="An offset in code points.")
    name: str = strawberry.field(description='Such as "page 3".')


@strawberry.input
class DocumentInput:
    key: str
    text: str = strawberry.field(description="Read as Markdown.")
    title: str | None = None
    at: Time | None = None
    url: str | None = None
    metadata: JSON | None = None
    places: list[PlaceInput] | None = None


@strawberry.input
class MessageInput:
    text: str
    key: str | None = strawberry.field(default=None, description="A message without one is appended.")
    speaker: str | None = None
    at: Time | None = None
    metadata: JSON | None = None


@strawberry.input(description="A file that says how to read another, such as a table's mapping. It is not stored.")
class CompanionInput:
    key: str
    content: str = strawberry.field(description="The file's bytes, in base64.")


@strawberry.input
class FileInput:
    key: str
    content: str = strawberry.field(description="The file's bytes, in base64.")
    companions: list[str] | None = strawberry.field(default=None, description="Keys of the request's `companions`.")
    renamed_from: str | None = strawberry.field(default=None, description="Its former key, which is retired.")
    committed_at: Time | None = strawberry.field(default=None, description="The time of its first commit.")
    committed_by: str | None = strawberry.field(default=None, description="The author of its first commit.")


def file_drafts(
    memory: Memory, files: Sequence[FileInput], companions: Sequence[CompanionInput], missing: frozenset[str]
) -> list[drafts.Draft]:
    sent = {one.key: _decoded(one) for one in companions}

    def draft(file: FileInput) -> drafts.Draft:
        if absent := [key for key in file.companions or () if key not in sent]:
            raise InvalidInput(f"{file.key!r:.80} needs {absent[0]!r:.80}, which is not among the `companions`.")
        if file.renamed_from == file.key:
            raise InvalidInput(f"{file.key!r:.80} cannot have been renamed from its own key.")
        needed = {key: sent[key] for key in file.companions or ()}
        return replace(
            drafts.from_file(memory.ids, file.key, _decoded(file), needed, memory.ontology),
            committed_at=file.committed_at,
            committed_by=" ".join((file.committed_by or "").split())[: drafts.MAX_KEY] or None,
            renamed_from=file.renamed_from,
            missing=missing,
        )

    return [draft(file) for file in files]


def _decoded(file: FileInput | CompanionInput) -> bytes:
    try:
        return base64.b64decode(file.content, validate=True)
    except ValueError:
        raise InvalidInput(f"The content of {file.key!r:.80} is not base64.") from None


@strawberry.input
class FileDigest:
    key: str
    sha256: str


@strawberry.type
class Problem:
    key: str
    reason: str


def _problems(reasons: Mapping[str, str]) -> list[Problem]:
    return [Problem(key=key, reason=reason) for key, reason in reasons.items()]


@strawberry.type
class IngestReport:
    added: int
    updated: int
    unchanged: int
    retired: int
    failed: list[Problem]
    skipped: list[Problem] = strawberry.field(description="Files that hold nothing to remember, or were forgotten.")
    warnings: list[Problem] = strawberry.field(description="What was left out of a stored source, such as a bad row.")

    @classmethod
    def of(cls, report: pipeline.Report, barred: Sequence[str] = ()) -> "IngestReport":
        return cls(
            added=report["added"],
            updated=report["updated"],
            unchanged=report["unchanged"],
            retired=report["retired"],
            failed=_problems(report["failed"]),
            skipped=_problems(report["skipped"] | dict.fromkeys(barred, barring.FORGOTTEN)),
            warnings=[Problem(key=key, reason=one) for key, reasons in report["warnings"].items() for one in reasons],
        )


@strawberry.type
class PlannedUpload:
    key: str
    companions: list[str] = strawberry.field(description="The files to send with it.")
    renamed_from: str | None = strawberry.field(description="The missing key that had its content.")


@strawberry.type(description="How a folder differs from what is stored, by key.")
class IngestPlan:
    space: str
    collection: str
    added: list[str]
    updated: list[str]
    unchanged: list[str]
    missing: list[str] = strawberry.field(description="Stored, but not among the files.")
    skipped: list[Problem]
    uploads: list[PlannedUpload] = strawberry.field(description="The added and the updated files.")
    awaiting_commit: list[str] = strawberry.field(description="Unchanged, but worth sending with a `committedAt`.")

    @classmethod
    def of(cls, plan: planning.Plan) -> "IngestPlan":
        return cls(
            space=plan.collection.space,
            collection=plan.collection.name,
            added=plan.added,
            updated=plan.updated,
            unchanged=plan.unchanged,
            missing=plan.missing,
            skipped=_problems(plan.skipped),
            awaiting_commit=plan.awaiting_commit,
            uploads=[
                PlannedUpload(key=key, companions=companions, renamed_from=plan.renamed.get(key))
                for key, companions in plan.companions.items()
            ],
        )
