"""Stores the links among a collection's decision records.

They follow from all the current records together, so the order of arrival does not matter.
"""

from collections.abc import Iterable, Sequence

from tenure.graph import decisions
from tenure.graph.decisions import Referrer
from tenure.graph.sources import Collection
from tenure.graph.store import Transaction
from tenure.ingest.decision_records import Links, resolve_links
from tenure.ontology.records import DecisionVersion, Following, Stamp
from tenure.ontology.vocabulary import Trust


async def relink(tx: Transaction, collection: Collection, stamp: Stamp) -> None:
    """Work out every link again."""
    records = await decisions.references(tx, collection.audience, collection.name)
    await _replace(tx, collection, stamp, await decisions.stated_links(tx, collection.id), _links(records))


async def relink_around(
    tx: Transaction, collection: Collection, stamp: Stamp, changed: Sequence[DecisionVersion]
) -> None:
    """Work out only the links that these versions, just ended or just made, can have changed."""

    async def fetch(handles: set[int], sought: set[int]) -> list[Referrer]:
        if not (handles or sought):
            return []
        return await decisions.references(tx, collection.audience, collection.name, handles, sought)

    # A reference changes its meaning only where its own record changed, or one that it could mean.
    names = {handle for version in changed for handle in version.handles}
    affected = await fetch(names, names)
    seekers: list[Referrer | DecisionVersion] = [*changed, *affected]
    first = {handle for record in seekers for handle in record.sought}
    meant = await fetch(first, set())
    # A link also depends on what the record at its other end says, so those references must resolve too.
    further = await fetch({handle for record in meant for handle in record.sought} - first, set())
    near = {record.decision_id for record in seekers}
    known = near | {record.decision_id for record in meant}

    def settled(links: Iterable[Following]) -> set[Following]:
        return {link for link in links if {link.new, link.old} <= known and {link.new, link.old} & near}

    stored = await decisions.stated_links_of(tx, collection.id, list(near))
    await _replace(tx, collection, stamp, settled(stored), settled(_links([*affected, *meant, *further])))


def _links(records: Sequence[Referrer]) -> set[Following]:
    by_key = {record.key: record for record in records}
    stated = {key: Links.model_validate_json(record.links) for key, record in by_key.items()}
    trusted = {key: links for key, links in stated.items() if by_key[key].trust is Trust.TRUSTED}
    # Trusted records are linked among themselves, so that an untrusted namesake cannot undo a supersession.
    links = [*resolve_links(trusted)]
    if len(trusted) < len(stated):
        links += (link for link in resolve_links(stated) if link.new not in trusted or link.old not in trusted)
    return {
        Following(
            new=by_key[link.new].decision_id,
            old=by_key[link.old].decision_id,
            relation=link.relation,
            # Either record may have stated it, so it is trusted as far as the one that takes effect.
            trust=by_key[link.new].trust,
        )
        for link in links
    }


async def _replace(
    tx: Transaction, collection: Collection, stamp: Stamp, stored: set[Following], wanted: set[Following]
) -> None:
    if stored - wanted:
        await decisions.unlink(tx, stored - wanted, collection.id, stamp["known_from"])
    if wanted - stored:
        await decisions.link(tx, wanted - stored, stamp, collection.id)
