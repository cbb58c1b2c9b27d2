"""What began, ended or was put right: in a period, or in the life of one entity."""

from collections.abc import Iterator
from dataclasses import dataclass

from tenure.errors import InvalidInput
from tenure.graph import decisions as stored_decisions
from tenure.graph import facts
from tenure.graph.paging import Page, Slice, page_of
from tenure.graph.view import View
from tenure.memory import Memory, decisions, entities, histories
from tenure.memory.entities import Ref
from tenure.memory.standing import Standing
from tenure.memory.timeline import Period
from tenure.ontology.times import BEGINNING, FOREVER, Instant
from tenure.ontology.vocabulary import ChangeKind, DecisionStatus


@dataclass(frozen=True, slots=True)
class Change:
    """`at` is valid time, except for a correction or a retraction: there it is when that was made."""

    at: Instant
    kind: ChangeKind
    subject: Period | Standing
    reason: str | None = None

    @property
    def record_id(self) -> str:
        return self.subject.fact.id if isinstance(self.subject, Period) else self.subject.version.decision_id


def _of_fact(period: Period) -> Iterator[Change]:
    if retraction := period.retraction:
        kind = ChangeKind.CORRECTED if retraction.replacement_id else ChangeKind.RETRACTED
        yield Change(retraction.known_from, kind, period, retraction.reason or None)
        return
    yield Change(period.fact.valid_from, ChangeKind.BEGAN, period)
    reason = next((one.reason for one in period.amendments if one.ends_at == period.end), None)
    yield Change(period.end, ChangeKind.ENDED, period, reason or None)


def _of_decision(standing: Standing) -> Iterator[Change]:
    version, began = standing.version, False
    for status, at in zip(version.statuses, version.status_times, strict=True):
        if status.was_adopted and not began:
            began = True
            yield Change(at, ChangeKind.BEGAN, standing)
        elif status is DecisionStatus.PROPOSED:
            yield Change(at, ChangeKind.PROPOSED, standing)
        elif status in (DecisionStatus.REJECTED, DecisionStatus.WITHDRAWN):
            yield Change(at, ChangeKind.ENDED if began else ChangeKind.DECLINED, standing)
    if standing.ended_at is not None:
        yield Change(standing.ended_at, ChangeKind.ENDED, standing)


def _page(
    periods: list[Period], standings: list[Standing], since: Instant, until: Instant, wanted: Slice
) -> Page[Change]:
    found = [change for period in periods for change in _of_fact(period)]
    found += [change for standing in standings for change in _of_decision(standing)]
    # At one instant, what ended comes before what followed it.
    entries = {
        (one.at, f"{int(one.kind is not ChangeKind.ENDED)}{one.kind}{one.record_id}"): one
        for one in found
        if since <= one.at < until and one.at not in (BEGINNING, FOREVER)
    }
    return page_of(list(entries.items()), wanted)


async def in_period(memory: Memory, view: View, since: Instant, until: Instant, wanted: Slice) -> Page[Change]:
    """`view.as_of` must be no earlier than `until`, so that decisions stand as they did at its end."""
    if until < since:
        raise InvalidInput("`until` is before `since`.")
    since = max(since, wanted.after[0])
    periods = await histories.lines(memory, memory.store, view, await facts.changing(memory.store, view, since, until))
    ids = await stored_decisions.changing(memory.store, view, since, until)
    return _page(periods, list((await decisions.standings(memory, view, ids)).values()), since, until, wanted)


async def of_entity(memory: Memory, view: View, entity: Ref, wanted: Slice) -> Page[Change]:
    """Up to `view.as_of`, from the facts from and to the entity and the decisions about it."""
    if (id := await entities.find(memory, view, entity)) is None:
        return page_of([], wanted)
    periods = [
        period
        for incoming in (False, True)
        for period in (await histories.of_entities(memory, view, [id], incoming=incoming))[id]
    ]
    standings = [standing for _, standing in await decisions.about(memory, view, [id])]
    return _page(periods, standings, BEGINNING, view.as_of + 1, wanted)
