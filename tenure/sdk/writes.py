"""The methods that write one record."""

from typing import Any

from tenure.errors import InvalidInput
from tenure.sdk import arguments as take
from tenure.sdk import queries
from tenure.sdk.arguments import EntityRef, EntityRefs, Ref, Refs, Strings, Time
from tenure.sdk.enums import DecisionStatus
from tenure.sdk.exchange import LONG_TIMEOUT, fetch_one
from tenure.sdk.operation import Operation, Steps
from tenure.sdk.results import Decision, Entity, Fact, Source


class Writes:
    @Operation
    def remember(
        self,
        text: str,
        *,
        key: str | None = None,
        at: Time | None = None,
        metadata: dict[str, Any] | None = None,
        space: str | None = None,
        trust: str | None = None,
        idempotency_key: str | None = None,
    ) -> Steps[Source]:
        """Store a note. Another text under the same `key` becomes its next version."""
        return fetch_one(
            queries.REMEMBER,
            LONG_TIMEOUT,
            text=text,
            key=key,
            at=take.time("at", at),
            metadata=metadata,
            idempotency_key=idempotency_key,
            **take.write(space, trust),
        )

    @Operation
    def add_entity(
        self,
        type: str,
        name: str,
        key: str | None = None,
        attributes: dict[str, Any] | None = None,
        *,
        aliases: Strings | None = None,
        space: str | None = None,
        trust: str | None = None,
        idempotency_key: str | None = None,
    ) -> Steps[Entity]:
        """Add an entity, or find the one that has this name or identifying attribute. `key` tells namesakes apart."""
        return fetch_one(
            queries.ADD_ENTITY,
            type=type,
            name=name,
            key=key,
            attributes=attributes,
            aliases=take.listed(aliases),
            idempotency_key=idempotency_key,
            **take.write(space, trust),
        )

    @Operation
    def assert_fact(
        self,
        subject: EntityRef,
        predicate: str,
        object: Any = None,
        *,
        value: Any = None,
        valid_from: Time | None = None,
        valid_to: Time | None = None,
        evidence: Refs | None = None,
        context: Ref | None = None,
        space: str | None = None,
        trust: str | None = None,
        idempotency_key: str | None = None,
    ) -> Steps[Fact]:
        """State a fact, true from `valid_from` or else from now.

        `object` is an entity if it is a (type, name) tuple, an `Entity` or an entity's id; anything else is
        a value. `value=` is always a value. `evidence` names sources or passages.
        """
        if (object is None) == (value is None):
            raise InvalidInput("assert_fact needs either a third argument or value=, and not both.")
        return fetch_one(
            queries.ASSERT_FACT,
            subject=take.entity("subject", subject),
            predicate=predicate,
            valid_from=take.time("valid_from", valid_from),
            valid_to=take.time("valid_to", valid_to),
            evidence=take.record_ids("evidence", evidence),
            context=take.record_id("context", context),
            idempotency_key=idempotency_key,
            **take.object_or_value(object, value),
            **take.write(space, trust),
        )

    @Operation
    def decide(
        self,
        title: str,
        rationale: str | None = None,
        *,
        about: EntityRefs | None = None,
        alternatives: Strings | None = None,
        deciders: EntityRefs | None = None,
        status: str | None = None,
        decided_at: Time | None = None,
        supersedes: Refs | None = None,
        amends: Refs | None = None,
        evidence: Refs | None = None,
        context: Ref | None = None,
        space: str | None = None,
        trust: str | None = None,
        idempotency_key: str | None = None,
    ) -> Steps[Decision]:
        """Record a decision. `alternatives` are those rejected; a plain name in `deciders` is a person's."""
        return fetch_one(
            queries.DECIDE,
            title=title,
            rationale=rationale,
            about=take.entities("about", about),
            alternatives=take.listed(alternatives),
            deciders=take.deciders(deciders),
            status=take.word("status", DecisionStatus, status),
            decided_at=take.time("decided_at", decided_at),
            supersedes=take.record_ids("supersedes", supersedes),
            amends=take.record_ids("amends", amends),
            evidence=take.record_ids("evidence", evidence),
            context=take.record_id("context", context),
            idempotency_key=idempotency_key,
            **take.write(space, trust),
        )
