"""Stores a batch of drafts in one transaction, and retires sources."""

import json
from collections import Counter
from collections.abc import Sequence
from typing import NotRequired, TypedDict

from pydantic import JsonValue

from tenure.errors import Conflict, Forbidden, InvalidInput
from tenure.graph import names, sources, tombstones
from tenure.graph.searchables import Indexed
from tenure.graph.sources import Collection, Head
from tenure.graph.store import Transaction
from tenure.ingest import barring, recorded_decisions
from tenure.ingest.analysis import Analysed, analyse
from tenure.ingest.drafts import Draft, check_key, from_text
from tenure.memory import Memory
from tenure.memory.writing import Write, commit
from tenure.ontology.records import Passage, Revision, Stamp
from tenure.ontology.times import BEGINNING, Instant
from tenure.ontology.vocabulary import SourceKind, Trust

MAX_BATCH = 1000
NOTES, DOCUMENTS = "notes", "documents"
_PROTECTED = "A trusted source has this key, and an untrusted writer cannot change it. Use another key."


class Report(TypedDict):
    """`failed`, `skipped` and `warnings` are by key. `barred` holds the ids, never the keys, of forgotten files."""

    added: int
    updated: int
    unchanged: int
    retired: int
    failed: dict[str, str]
    skipped: dict[str, str]
    warnings: dict[str, list[str]]
    barred: NotRequired[list[str]]


def _report(*, unchanged: int = 0, retired: int = 0, failed: dict[str, str], skipped: dict[str, str]) -> Report:
    return Report(
        added=0, updated=0, unchanged=unchanged, retired=retired, failed={**failed}, skipped={**skipped}, warnings={}
    )


def collection_named(memory: Memory, write: Write, name: str, origin: str | None = None) -> Collection:
    space = write.audience.space
    id = memory.ids.of("col", space, check_key(name, "A collection's name"))
    return Collection(id=id, space=space, audience=write.audience.id, name=name, origin=origin)


def source_id(memory: Memory, collection: Collection, key: str) -> str:
    return memory.ids.of("src", collection.id, key)


def is_unchanged(write: Write, head: Head | None, digest: str) -> bool:
    """A change of trust is a change, though only a trusted writer can make one."""
    if head is None or head.retired or head.digest != digest:
        return False
    return head.trust is write.for_source(inbound=head.inbound).trust or not write.agent.trusted


def _is_protected(write: Write, head: Head | None) -> bool:
    return head is not None and not head.retired and head.trust is Trust.TRUSTED and not write.agent.trusted


async def store(
    memory: Memory, write: Write, collection: Collection, drafts: Sequence[Draft], *, force: bool = False
) -> Report:
    """`force` also stores the files that were forgotten."""
    barring.check_force(write, force)
    drafts = _distinct(drafts)
    ids = {draft.key: source_id(memory, collection, draft.key) for draft in drafts}
    seen = await sources.heads(memory.store, write.view, list(ids.values()))
    changed = [draft for draft in drafts if not is_unchanged(write, seen.get(ids[draft.key]), draft.digest)]
    batch = await analyse(memory, write, changed)
    analysed, unreadable = batch.analysed, batch.failed

    async def work(tx: Transaction) -> Report:
        locked = await sources.lock_collection(tx, collection)
        if collection.origin and locked.origin and locked.origin != collection.origin:
            raise Conflict(f"Another folder has just taken the name {collection.name!r}. Run the ingest again.")
        heads = await sources.heads(tx, write.view, [ids[one.draft.key] for one in analysed])
        report = _report(unchanged=len(drafts) - len(changed), failed=unreadable, skipped=batch.skipped)
        files = {ids[draft.key]: draft.digest for draft in changed if draft.from_file}
        bars = await barring.bars(memory, tx, collection, files)
        if bars and not force:
            report["barred"] = list(bars)
            report["failed"] = {key: reason for key, reason in unreadable.items() if ids[key] not in bars}
        accepted = []
        for one in (one for one in analysed if force or ids[one.draft.key] not in bars):
            head = heads.get(ids[one.draft.key])
            if is_unchanged(write, head, one.draft.digest):
                report["unchanged"] += 1
            elif _is_protected(write, head):
                report["failed"][one.draft.key] = _PROTECTED
            else:
                report["updated" if head and not head.retired else "added"] += 1
                accepted.append((one, head))
                if warnings := one.warnings:
                    report["warnings"][one.draft.key] = warnings
        if accepted:
            report["retired"] += await _revise(memory, tx, write, locked, accepted)
        if lifted := [id for one, _ in accepted for id in bars.get(ids[one.draft.key], ())]:
            await tombstones.lift(tx, lifted)
        return report

    return await commit(memory, write, work)


async def remember(
    memory: Memory, write: Write, text: str, key: str | None, at: Instant | None, metadata: JsonValue
) -> str:
    """Store a note and return its source's id."""
    key = memory.ids.digest(text, at, metadata or {})[:12] if key is None else key
    draft = from_text(memory.ids, SourceKind.NOTE, key, text, at=at, metadata=metadata)
    notes = collection_named(memory, write, NOTES)
    for reason in (await store(memory, write, notes, [draft]))["failed"].values():
        raise Forbidden(reason) if reason == _PROTECTED else InvalidInput(reason)
    return source_id(memory, notes, key)


def _distinct(drafts: Sequence[Draft]) -> list[Draft]:
    if len(drafts) > MAX_BATCH:
        raise InvalidInput(f"A request takes up to {MAX_BATCH} sources, not {len(drafts)}. Send them in batches.")
    distinct = list({(draft.key, draft.digest): draft for draft in drafts}.values())
    for key, count in Counter(draft.key for draft in distinct).items():
        if count > 1:
            raise InvalidInput(f"The key {key!r:.80} is given {count} times with different content.")
    return distinct


async def _revise(
    memory: Memory,
    tx: Transaction,
    write: Write,
    collection: Collection,
    accepted: list[tuple[Analysed, Head | None]],
) -> int:
    """Returns how many sources were retired, because their records were renamed."""
    pieces = [piece for one, _ in accepted for piece in one.pieces]
    await names.claim(tx, (name for piece in pieces for name in (*piece.names, *piece.titles, *piece.speakers)))
    stamp, length = write.stamp(), collection.length
    revised = []
    for one, head in accepted:
        position = head.position if head else None
        if position is None and one.draft.kind is SourceKind.MESSAGE:
            position, length = length, length + len(one.passages)
        revised.append((_revision(memory, stamp, collection, one, head, position), one))
    if length != collection.length:
        await sources.set_length(tx, collection.id, length)
    replaced = [(head.source_id, one.at) for one, head in accepted if head and not head.retired]
    placed = await recorded_decisions.place(memory, tx, write, collection, [one for one, _ in accepted])
    replaced += [(id, BEGINNING) for id in placed.moved_from]
    if replaced:
        await sources.close(tx, replaced, stamp["known_from"])
    passages = [
        passage
        for revision, one in revised
        for passage in _passages(memory, stamp, collection, revision, one, placed.ids.get(revision.key))
    ]
    await sources.create(tx, [revision for revision, _ in revised], passages)
    await recorded_decisions.update(memory, tx, collection, stamp, [id for id, _ in replaced], revised, placed)
    return len(placed.moved_from)


def _with_trust(stamp: Stamp, one: Analysed) -> Stamp:
    return {**stamp, "trust": one.write.trust}


def _revision(
    memory: Memory,
    stamp: Stamp,
    collection: Collection,
    one: Analysed,
    head: Head | None,
    position: int | None,
) -> Revision:
    draft, document = one.draft, one.document
    id, version = source_id(memory, collection, draft.key), head.version + 1 if head else 1
    return Revision(
        id=memory.ids.of("rev", id, stamp["known_from"]),
        source_id=id,
        kind=draft.kind,
        collection=collection.name,
        key=draft.key,
        version=version,
        digest=draft.digest,
        text=document.text,
        title=document.title,
        url=draft.url,
        metadata=json.dumps(document.metadata, ensure_ascii=False),
        authors=(draft.speaker,) if draft.speaker else document.authors,
        position=position,
        from_file=draft.from_file,
        inbound=document.inbound,
        valid_from=one.at,
        **_with_trust(stamp, one),
    )


def _passages(
    memory: Memory, stamp: Stamp, collection: Collection, revision: Revision, one: Analysed, decision_id: str | None
) -> list[Indexed[Passage]]:
    return [
        piece.indexed(
            Passage(
                id=memory.ids.of("psg", revision.id, index),
                revision_id=revision.id,
                source_id=revision.source_id,
                source_kind=revision.kind,
                collection=revision.collection,
                key=revision.key,
                title=revision.title,
                headings=section.headings,
                place=section.place,
                speaker=section.speaker or one.draft.speaker,
                dated=section.at is not None,
                text=piece.text,
                echo=piece.echo,
                start=section.start,
                end=section.end,
                thread=revision.id if revision.position is None else collection.id,
                position=(revision.position or 0) + index,
                decision_id=decision_id,
                names=tuple(dict.fromkeys(name.norm for name in piece.names)),
                valid_from=one.date_of(section),
                **_with_trust(stamp, one),
            )
        )
        for index, (section, piece) in enumerate(one.passages)
    ]


async def retire(memory: Memory, write: Write, collection: Collection, keys: Sequence[str]) -> Report:
    """A retired source is in no answer from now on, and still in those asked as known before."""

    async def work(tx: Transaction) -> Report:
        await sources.lock_collection(tx, collection)
        heads = await sources.heads(tx, write.view, [source_id(memory, collection, key) for key in keys])
        failed = {head.key: _PROTECTED for head in heads.values() if _is_protected(write, head)}
        ids = [id for id, head in heads.items() if not head.retired and head.key not in failed]
        stamp = write.stamp()
        await sources.close(tx, [(id, BEGINNING) for id in ids], stamp["known_from"])
        await recorded_decisions.update(memory, tx, collection, stamp, ids, [])
        return _report(retired=len(ids), failed=failed, skipped={})

    return await commit(memory, write, work)
