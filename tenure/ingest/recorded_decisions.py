"""Keeps a collection's decisions in step with its decision records."""

from collections.abc import Sequence

from tenure.graph import decisions, lineage
from tenure.graph.searchables import Indexed
from tenure.graph.sources import Collection
from tenure.graph.store import Transaction
from tenure.ingest.analysis import Analysed
from tenure.ingest.decision_records import Links, resolve_links
from tenure.memory import Memory
from tenure.memory.decisions import permitted_status
from tenure.ontology.records import DecisionVersion, Following, Revision, Stamp
from tenure.ontology.times import from_datetime
from tenure.ontology.vocabulary import DecisionStatus, Trust


def decision_id(memory: Memory, source_id: str) -> str:
    return memory.ids.of("dec", source_id)


async def update(
    memory: Memory,
    tx: Transaction,
    collection: Collection,
    stamp: Stamp,
    replaced: Sequence[str],
    revised: Sequence[tuple[Revision, Analysed]],
) -> None:
    """`replaced` names the sources whose last revision has just ended. The collection must be locked."""
    ids = [decision_id(memory, source_id) for source_id in replaced]
    earlier = await decisions.close(tx, ids, stamp["known_from"]) if ids else {}
    versions = [
        (version, revision)
        for revision, analysed in revised
        if (version := _version(memory, stamp, revision, analysed, earlier))
    ]
    if versions:
        await decisions.create(tx, [version for version, _ in versions])
        await lineage.add_evidence(tx, [(version.record.id, revision.id) for version, revision in versions])
    if versions or earlier:
        await relink(tx, collection, stamp)


def _version(
    memory: Memory, stamp: Stamp, revision: Revision, analysed: Analysed, earlier: dict[str, DecisionVersion]
) -> Indexed[DecisionVersion] | None:
    if analysed.decision is None:
        return None
    record, piece = analysed.decision
    id = decision_id(memory, revision.source_id)
    at = from_datetime(record.at) if record.at else revision.valid_from
    history = []
    if before := earlier.get(id):
        history = [entry for entry in zip(before.status_times, before.statuses, strict=True) if entry[0] < at]
    if not history and revision.valid_from < at:
        history = [(revision.valid_from, DecisionStatus.PROPOSED)]
    status = permitted_status(stamp["trust"], record.status)
    if not history or history[-1][1] is not status:
        history.append((at, status))
    version = DecisionVersion(
        id=memory.ids.of("dcv", revision.id),
        decision_id=id,
        key=revision.key,
        collection=revision.collection,
        source_id=revision.source_id,
        title=record.title,
        label=record.label,
        rationale=record.summary,
        alternatives=record.alternatives,
        authors=record.authors,
        deciders=record.deciders,
        statuses=tuple(status for _, status in history),
        status_times=tuple(since for since, _ in history),
        status_text=record.status_text,
        valid_from=history[0][0],
        about=tuple(dict.fromkeys(name.entity_id for name in piece.names if name.stated and name.entity_id)),
        names=tuple(dict.fromkeys(name.norm for name in piece.names)),
        links=record.links.model_dump_json(exclude_defaults=True),
        **stamp,
    )
    return piece.indexed(version)


async def relink(tx: Transaction, collection: Collection, stamp: Stamp) -> None:
    """The links follow from all the current records together, so their order of arrival does not matter."""
    records = await decisions.references(tx, collection.audience, collection.name)
    by_key = {record.key: record for record in records}
    stated = {record.key: Links.model_validate_json(record.links) for record in records}
    trusted = {key: links for key, links in stated.items() if by_key[key].trust is Trust.TRUSTED}
    # Trusted records are linked among themselves, so that an untrusted namesake cannot undo a supersession.
    links = [*resolve_links(trusted)]
    if len(trusted) < len(stated):
        links += (link for link in resolve_links(stated) if link.new not in trusted or link.old not in trusted)
    wanted = {
        Following(
            new=by_key[link.new].decision_id,
            old=by_key[link.old].decision_id,
            relation=link.relation,
            # Either record may have stated it, so it is trusted as far as the one that takes effect.
            trust=by_key[link.new].trust,
        )
        for link in links
    }
    stored = await decisions.stated_links(tx, collection.id)
    if stored - wanted:
        await decisions.unlink(tx, stored - wanted, collection.id, stamp["known_from"])
    if wanted - stored:
        await decisions.link(tx, wanted - stored, stamp, collection.id)
