"""Changes to facts and decisions."""

from __future__ import annotations

import strawberry

from tenure.api.lens import Lens
from tenure.api.nodes import decisions, facts
from tenure.api.nodes.lazy import LazyDecision, LazyFact
from tenure.api.scalars import Time
from tenure.memory import changes
from tenure.memory.timeline import Period
from tenure.ontology.vocabulary import ChangeKind


@strawberry.type(description="Something that happened to either a fact or a decision.")
class Change:
    kind: ChangeKind
    at: Time = strawberry.field(
        description="When it began or ended; for a correction or retraction, when that was made."
    )
    text: str = strawberry.field(description="The fact's sentence, or the decision's title.")
    reason: str | None
    fact: LazyFact | None
    decision: LazyDecision | None

    @classmethod
    def of(cls, lens: Lens, change: changes.Change) -> Change:
        subject = change.subject
        return cls(
            kind=change.kind,
            at=change.at,
            text=subject.fact.text if isinstance(subject, Period) else subject.version.title,
            reason=change.reason,
            fact=facts.Fact.of(lens, subject) if isinstance(subject, Period) else None,
            decision=None if isinstance(subject, Period) else decisions.Decision.of(lens, subject),
        )
