"""Whether a decision is in force. Worked out from the decisions that a caller may read, and never stored."""

from bisect import bisect_right
from dataclasses import dataclass, replace

from tenure.graph.decisions import Linked, Neighbour
from tenure.ontology.records import Assessment, DecisionVersion
from tenure.ontology.times import FOREVER, Instant, stated
from tenure.ontology.vocabulary import DecisionStatus, Succession, Trust

_NEVER_IN_FORCE = (DecisionStatus.REJECTED, DecisionStatus.WITHDRAWN)
_ENDED = (DecisionStatus.SUPERSEDED, DecisionStatus.DEPRECATED)


@dataclass(frozen=True, slots=True)
class StatusChange:
    status: DecisionStatus
    at: Instant
    author: str
    reason: str
    known_from: Instant


@dataclass(frozen=True, slots=True)
class Standing:
    """`audiences` holds those of every record and link that this answer rests on. `assessments` are oldest first."""

    version: DecisionVersion
    status: DecisionStatus
    decided_at: Instant | None
    ended_at: Instant | None
    superseded_by: tuple[DecisionVersion, ...]
    amended_by: tuple[DecisionVersion, ...]
    supersedes: tuple[DecisionVersion, ...]
    amends: tuple[DecisionVersion, ...]
    audiences: frozenset[str]
    in_force: bool
    history: tuple[StatusChange, ...] = ()
    assessments: tuple[Assessment, ...] = ()

    @property
    def outcome(self) -> Assessment | None:
        """The latest trusted assessment, or else the latest."""
        return max(reversed(self.assessments), key=lambda one: one.trust is Trust.TRUSTED, default=None)


def stated_history(version: DecisionVersion) -> list[StatusChange]:
    """A status that nobody changed afterwards came with the version itself."""
    count = len(version.statuses)
    authors = version.status_authors or (version.author,) * count
    reasons = version.status_reasons or ("",) * count
    known = version.status_known or (version.known_from,) * count
    columns = zip(version.statuses, version.status_times, authors, reasons, known, strict=True)
    return [StatusChange(*entry) for entry in columns]


def standing(linked: Linked, as_of: Instant) -> Standing:
    version = linked.version
    entry = max(0, bisect_right(version.status_times, as_of) - 1)
    history = stated_history(version)[: entry + 1]
    status = version.statuses[entry]
    neighbours = sorted(linked.neighbours, key=lambda other: (other.version.valid_from, other.version.key))
    successors = [other for other in neighbours if other.later and other.relation is Succession.SUPERSEDES]
    end = min((takes_effect(other, version) for other in successors), default=FOREVER)

    decided_at = next((one.at for one in history if one.status is not DecisionStatus.PROPOSED), history[0].at)

    if status is DecisionStatus.SUPERSEDED and end < FOREVER and min(history[-1].at, as_of) < end:
        # The record was edited when its successor came, and kept its own date. Until then it held.
        status, written = DecisionStatus.ACCEPTED, history.pop()
        if not history or history[-1].status is not status:
            history.append(replace(written, status=status))
    if end <= as_of and status not in (*_NEVER_IN_FORCE, *_ENDED):
        status = DecisionStatus.SUPERSEDED
        history.append(_succession(next(one for one in successors if takes_effect(one, version) == end), end))

    ended_at = None
    if status in _ENDED:
        own_end = history[-1].at if len(history) > 1 else FOREVER
        ended_at = stated(min(own_end, end if end <= as_of else FOREVER))

    def counts(other: Neighbour) -> bool:
        """A successor that was never adopted is named only beside a decision that is over anyway."""
        over = status in (*_NEVER_IN_FORCE, *_ENDED) and other.trust.may_displace(version.trust)
        return not other.later or takes_effect(other, version) <= as_of or over

    shown = [other for other in neighbours if other.version.valid_from <= as_of and counts(other)]

    def select(*, later: bool, whole: bool) -> tuple[DecisionVersion, ...]:
        chosen = (
            other.version
            for other in shown
            if other.later == later and (other.relation is Succession.SUPERSEDES) == whole
        )
        return tuple({one.id: one for one in chosen}.values())

    audiences = {id for one in neighbours if one.later for id in (one.audience, one.version.audience, *one.circle)}
    return Standing(
        version=version,
        status=status,
        decided_at=stated(decided_at),
        ended_at=ended_at,
        superseded_by=select(later=True, whole=True),
        amended_by=select(later=True, whole=False),
        supersedes=select(later=False, whole=True),
        amends=select(later=False, whole=False),
        audiences=frozenset({version.audience, *audiences}),
        in_force=status is DecisionStatus.ACCEPTED and version.valid_from <= as_of,
        history=tuple(history),
        assessments=tuple(sorted(linked.assessments, key=lambda one: (one.valid_from, one.known_from))),
    )


def _succession(successor: Neighbour, at: Instant) -> StatusChange:
    """It is the doing of whoever came last: the one who linked the two, or the one who adopted the successor."""
    adoption = next(one for one in stated_history(successor.version) if one.status.was_adopted)
    if successor.version.status_known and adoption.known_from >= successor.known_from:
        return replace(adoption, status=DecisionStatus.SUPERSEDED, at=at, reason="")
    return StatusChange(DecisionStatus.SUPERSEDED, at, successor.author, "", successor.known_from)


def takes_effect(successor: Neighbour, on: DecisionVersion) -> Instant:
    """When the successor was adopted, though never before the decision that it follows began."""
    trusted_enough = successor.trust.may_displace(on.trust) and successor.version.trust.may_displace(on.trust)
    if successor.circle or not trusted_enough:
        return FOREVER
    history = zip(successor.version.statuses, successor.version.status_times, strict=True)
    return max(on.valid_from, next((at for status, at in history if status.was_adopted), FOREVER))
