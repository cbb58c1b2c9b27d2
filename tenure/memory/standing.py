"""Whether a decision is in force. Worked out from the decisions that a caller may read, and never stored."""

from bisect import bisect_right
from dataclasses import dataclass

from tenure.graph.decisions import Linked, Neighbour
from tenure.ontology.records import DecisionVersion
from tenure.ontology.times import FOREVER, Instant, stated
from tenure.ontology.vocabulary import DecisionStatus, Succession

_NEVER_IN_FORCE = (DecisionStatus.REJECTED, DecisionStatus.WITHDRAWN)
_ENDED = (DecisionStatus.SUPERSEDED, DecisionStatus.DEPRECATED)


@dataclass(frozen=True, slots=True)
class Standing:
    """`audiences` holds those of every record and link that this answer rests on."""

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


def standing(linked: Linked, as_of: Instant) -> Standing:
    version = linked.version
    entry = max(0, bisect_right(version.status_times, as_of) - 1)
    history = list(zip(version.statuses, version.status_times, strict=True))[: entry + 1]
    status = version.statuses[entry]
    neighbours = sorted(linked.neighbours, key=lambda other: (other.version.valid_from, other.version.key))
    successors = [other for other in neighbours if other.later and other.relation is Succession.SUPERSEDES]
    end = min((_takes_effect(other, version) for other in successors), default=FOREVER)

    if status is DecisionStatus.SUPERSEDED and as_of < end < FOREVER:
        # The record was edited when its successor came, and kept its own date. Until then it held.
        status = DecisionStatus.ACCEPTED
    elif end <= as_of and status not in (*_NEVER_IN_FORCE, DecisionStatus.DEPRECATED):
        status = DecisionStatus.SUPERSEDED

    ended_at = None
    if status in _ENDED:
        ended_at = stated(end) if end <= as_of else version.status_times[entry] if entry else None

    def counts(other: Neighbour) -> bool:
        """A successor that was never adopted is named only beside a decision that is over anyway."""
        over = status in (*_NEVER_IN_FORCE, *_ENDED) and other.trust.may_displace(version.trust)
        return not other.later or _takes_effect(other, version) <= as_of or over

    shown = [other for other in neighbours if other.version.valid_from <= as_of and counts(other)]

    def select(*, later: bool, whole: bool) -> tuple[DecisionVersion, ...]:
        chosen = (
            other.version
            for other in shown
            if other.later == later and (other.relation is Succession.SUPERSEDES) == whole
        )
        return tuple({one.id: one for one in chosen}.values())

    audiences = {id for other in neighbours if other.later for id in (other.audience, other.version.audience)}
    return Standing(
        version=version,
        status=status,
        decided_at=stated(next((at for was, at in history if was is not DecisionStatus.PROPOSED), history[0][1])),
        ended_at=ended_at,
        superseded_by=select(later=True, whole=True),
        amended_by=select(later=True, whole=False),
        supersedes=select(later=False, whole=True),
        amends=select(later=False, whole=False),
        audiences=frozenset({version.audience, *audiences}),
        in_force=status is DecisionStatus.ACCEPTED and version.valid_from <= as_of,
    )


def _takes_effect(successor: Neighbour, on: DecisionVersion) -> Instant:
    """When the successor was adopted, though never before the decision that it follows began."""
    if not (successor.trust.may_displace(on.trust) and successor.version.trust.may_displace(on.trust)):
        return FOREVER
    history = zip(successor.version.statuses, successor.version.status_times, strict=True)
    return max(on.valid_from, next((at for status, at in history if status.was_adopted), FOREVER))
