"""Compares a folder's digests with what is stored, so that an unchanged file is never uploaded."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from tenure.errors import Conflict, InvalidInput
from tenure.graph import sources
from tenure.graph.sources import Collection
from tenure.ingest import barring
from tenure.ingest.drafts import file_digest, unsupported
from tenure.ingest.pipeline import collection_named, is_unchanged, source_id
from tenure.memory import Memory
from tenure.memory.writing import Write


@dataclass(frozen=True, slots=True)
class Plan:
    """Keys. `missing` are stored but not in the folder; `skipped` maps a key to the reason."""

    collection: Collection
    missing: list[str]
    skipped: dict[str, str]
    added: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)


async def plan(
    memory: Memory,
    write: Write,
    names: Sequence[str],
    origin: str | None,
    files: Mapping[str, str],
    *,
    force: bool = False,
) -> Plan:
    """`files` maps a key to the SHA-256 of its bytes."""
    barring.check_force(write, force)
    collection = await _free_name(memory, write, names, origin)
    stored = await sources.file_keys(memory.store, collection.audience, collection.name)
    skipped = {key: reason for key in files if (reason := unsupported(key))}
    planned = Plan(collection, sorted(set(stored) - set(files)), skipped)
    ids = {key: source_id(memory, collection, key) for key in files if key not in skipped}
    heads = await sources.heads(memory.store, write.view, list(ids.values()))
    digests = {id: file_digest(memory.ids, files[key]) for key, id in ids.items()}
    barred = {} if force else await barring.bars(memory, memory.store, collection, digests)
    for key, id in ids.items():
        head = heads.get(id)
        if is_unchanged(write, head, digests[id]):
            planned.unchanged.append(key)
        elif id in barred:
            planned.skipped[key] = barring.FORGOTTEN
        else:
            (planned.updated if head and not head.retired else planned.added).append(key)
    return planned


async def _free_name(memory: Memory, write: Write, names: Sequence[str], origin: str | None) -> Collection:
    if not names:
        raise InvalidInput("Give at least one name for the collection.")
    candidates = [collection_named(memory, write, name, origin) for name in names]
    if origin is None:
        return candidates[0]
    taken = await sources.collections(memory.store, write.view, [candidate.id for candidate in candidates])
    ours = [stored for stored in taken.values() if stored.origin == origin]
    for candidate in (*ours, *(candidate for candidate in candidates if candidate.id not in taken)):
        return candidate
    raise Conflict(f"Other folders have taken every name up to {names[-1]!r}. Name the collection yourself.")
