"""Ending, retracting and correcting facts, and settling a conflict. Each adds a record and changes none."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import replace

from tenure.errors import Conflict, Forbidden, InvalidInput, NotFound
from tenure.graph import audiences, facts, lineage, names, reliance, searchables
from tenure.graph.ids import random_id
from tenure.graph.requests import Request
from tenure.graph.store import Transaction
from tenure.memory import Memory, histories, matching
from tenure.memory.access import audience_of, view_for
from tenure.memory.facts import Assertion, prepare, store
from tenure.memory.timeline import Period
from tenure.memory.writing import Write, commit, permit
from tenure.ontology.grants import Agent
from tenure.ontology.records import Amendment, Fact
from tenure.ontology.times import Instant, day, now, stated

MAX_REASON = 10_000


async def _permit(memory: Memory, agent: Agent, request: Request | None, id: str, reason: str) -> tuple[Write, Fact]:
    """A write to the fact's own audience, so that whoever reads the fact reads what became of it."""
    if len(reason) > MAX_REASON:
        raise InvalidInput(f"The reason is over {MAX_REASON:,} characters.")
    fact = (await searchables.load(memory.store, await view_for(memory, agent), [id])).get(id)
    if not isinstance(fact, Fact):
        raise NotFound(f"There is no fact with the id {id!r:.80}.")
    write = await permit(memory, agent, fact.space, None, request)
    _check_may_change(write, fact)
    needs = await audiences.needs(memory.store, [fact.audience])
    return replace(write, audience=audience_of(memory, fact.space, needs)), fact


def _check_may_change(write: Write, fact: Fact) -> None:
    write.agent.space_to_write(fact.space)
    if not write.trust.may_displace(fact.trust):
        raise Forbidden(
            f"{write.agent.name} is not a trusted agent, so it cannot change a trusted fact. Assert another."
        )


async def _under_lock(
    memory: Memory, write: Write, fact: Fact, work: Callable[[Transaction, Period], Awaitable[str]]
) -> str:
    async def locked(tx: Transaction) -> str:
        await names.claim(tx, [], also_lock=[fact.subject_id])
        line = await histories.lines(memory, tx, write.view, [(fact.subject_id, fact.predicate)])
        for period in line:
            if period.fact.id == fact.id:
                return await work(tx, period)
        raise NotFound(f"The fact {fact.id} has just been forgotten.")

    return await commit(memory, write, locked)


async def _amend(tx: Transaction, write: Write, fact: Fact, reason: str, ends_at: Instant | None) -> None:
    stamp = write.stamp()
    stamp["space"], stamp["audience"] = fact.space, fact.audience
    await facts.amend(tx, Amendment(id=random_id("amd"), fact_id=fact.id, ends_at=ends_at, reason=reason, **stamp))


def _check_stands(period: Period) -> None:
    if period.retraction:
        raise Conflict("This fact has been retracted or corrected. Assert a new one, or change its replacement.")


async def end(memory: Memory, agent: Agent, request: Request | None, id: str, at: Instant | None, reason: str) -> str:
    """The fact was true, and stopped being so."""
    write, fact = await _permit(memory, agent, request, id, reason)

    async def work(tx: Transaction, period: Period) -> str:
        _check_stands(period)
        moment = now() if at is None else at
        if moment <= fact.valid_from:
            raise InvalidInput(
                f"The fact began on {day(fact.valid_from)}, so it cannot end on or before that. Retract it."
            )
        if at is not None and at > period.stated_end:
            raise Conflict(f"The fact already ends on {day(period.stated_end)}. To move that later, correct the fact.")
        if moment < period.stated_end:
            await _amend(tx, write, fact, reason, moment)
        return id

    return await _under_lock(memory, write, fact, work)


async def retract(memory: Memory, agent: Agent, request: Request | None, id: str, reason: str) -> str:
    """The fact was never true. What it had closed holds again."""
    write, fact = await _permit(memory, agent, request, id, reason)

    async def work(tx: Transaction, period: Period) -> str:
        if not period.retraction:
            await _amend(tx, write, fact, reason, None)
        return id

    return await _under_lock(memory, write, fact, work)


async def correct(
    memory: Memory, agent: Agent, request: Request | None, id: str, changes: Assertion, reason: str
) -> str:
    """Retract the fact, and state it again with the parts that `changes` gives. Returns the new one's id."""
    write, fact = await _permit(memory, agent, request, id, reason)
    if all(part is None for part in (changes.object, changes.value, changes.valid_from, changes.valid_to)):
        raise InvalidInput("Give what is to change: the object, the value, valid_from or valid_to.")
    said = changes if changes.object is not None or changes.value is not None else _as_asserted(fact)
    assertion = replace(_as_asserted(fact), object=said.object, value=said.value, evidence=changes.evidence)
    if said is not changes:
        # What it says is still its first author's word, on the same grounds.
        cited = await lineage.receipts(memory.store, write.view, agent, [fact.receipt_id] if fact.receipt_id else [])
        write = replace(write, trust=fact.trust, receipt=next(iter(cited.values()), None))
    statement = await prepare(memory, write, assertion)

    async def work(tx: Transaction, period: Period) -> str:
        _check_stands(period)
        start = fact.valid_from if changes.valid_from is None else changes.valid_from
        end = stated(period.stated_end) if changes.valid_to is None else changes.valid_to
        await matching.claim(tx, write, statement.names, statement.newcomers)
        # One instant for both, so that no `known_at` sees the two together, or neither.
        stamp = write.stamp()
        new = await store(memory, tx, write, statement, start, end, stamp)
        if new != id:
            if said is not changes:
                await reliance.inherit_grounds(tx, new, id, stamp["known_from"])
            await facts.amend(
                tx, Amendment(id=random_id("amd"), fact_id=id, reason=reason, replacement_id=new, **stamp)
            )
        return new

    return await _under_lock(memory, write, fact, work)


def _as_asserted(fact: Fact) -> Assertion:
    return Assertion(fact.subject_id, fact.predicate, fact.object_id, json.loads(fact.value or "null"))


async def settle(memory: Memory, agent: Agent, request: Request | None, id: str, reason: str) -> str:
    """This fact is the right one. A rival that began earlier ends where it begins, and any other is retracted."""
    write, fact = await _permit(memory, agent, request, id, reason)

    async def work(tx: Transaction, period: Period) -> str:
        _check_stands(period)
        for rival in period.rivals:
            _check_may_change(write, rival.fact)
            began_earlier = rival.fact.valid_from < fact.valid_from
            await _amend(tx, write, rival.fact, reason, fact.valid_from if began_earlier else None)
        return id

    if not agent.trusted:
        raise Forbidden(f"{agent.name} is not a trusted agent, so it cannot settle a conflict.")
    return await _under_lock(memory, write, fact, work)
