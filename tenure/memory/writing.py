"""What every write shares: its grant, its trust, its audience and its idempotency key."""

import json
import random
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar, cast

from tenure.errors import Conflict, NotFound, Unavailable
from tenure.graph import audiences, lineage, ontologies, requests
from tenure.graph.audiences import Audience
from tenure.graph.requests import Request
from tenure.graph.store import Transaction
from tenure.graph.view import View
from tenure.memory import Memory, drawing, mentions
from tenure.memory.access import audience_of, view_for
from tenure.ontology.grants import Agent
from tenure.ontology.records import EntityName, Receipt, Stamp
from tenure.ontology.rules import CHANGED
from tenure.ontology.times import DAY, now
from tenure.ontology.vocabulary import Trust

T = TypeVar("T")

KEY_LIFETIME = 7 * DAY


@dataclass(frozen=True, slots=True)
class Write:
    """A permitted write. `view` is all that the writer may read, and `receipt` the context it cites."""

    agent: Agent
    audience: Audience
    trust: Trust
    view: View
    # The audiences that every reader of this write also holds.
    open_to_readers: tuple[str, ...]
    request: Request | None = None
    receipt: Receipt | None = None
    # An operator asked for trust in so many words.
    vouched: bool = False

    @property
    def receipt_id(self) -> str | None:
        return self.receipt.id if self.receipt else None

    @property
    def own_view(self) -> View:
        """Of its own audience alone."""
        return replace(self.view, audiences=(self.audience.id,))

    def for_source(self, *, inbound: bool) -> "Write":
        """What anyone outside could have written is untrusted, whoever hands it in, unless an operator vouches."""
        return replace(self, trust=Trust.UNTRUSTED) if inbound and not self.vouched else self

    async def open_space(self, tx: Transaction) -> None:
        await audiences.ensure(tx, self.audience)

    def stamp(self) -> Stamp:
        """Take it after the locks, so that `known_from` follows the order in which writers held them."""
        return Stamp(
            space=self.audience.space,
            audience=self.audience.id,
            author=self.agent.name,
            trust=self.trust,
            known_from=now(),
        )


def request_for(memory: Memory, agent: Agent, key: str | None, arguments: object) -> Request | None:
    if key is None:
        return None
    return Request(id=memory.ids.of("req", agent.id, key), digest=memory.ids.digest(arguments), at=now())


async def permit(
    memory: Memory,
    agent: Agent,
    space: str | None,
    trust: Trust | None = None,
    request: Request | None = None,
    context: str | None = None,
    among: Sequence[Audience] | None = None,
    latest: Receipt | None = None,
) -> Write:
    vouched = agent.operator and trust is Trust.TRUSTED
    space, trust = agent.space_to_write(space), agent.trust_to_write(trust)
    return replace(await granted(memory, agent, space, trust, request, context, among, latest), vouched=vouched)


async def granted(
    memory: Memory,
    agent: Agent,
    space: str,
    trust: Trust,
    request: Request | None,
    context: str | None,
    among: Sequence[Audience] | None,
    latest: Receipt | None = None,
) -> Write:
    """A write whose space and trust have been checked. In a run, it needs every space that the run has drawn on."""
    view = await view_for(memory, agent, among=among)
    receipt, needs = None, []
    if context is not None:
        receipt = await _cited(memory, agent, view, context, latest)
        if among is None or view.audiences is None:
            needs = await audiences.needs(memory.store, receipt.drew_on)
        else:
            needs = [need for one in among if one.id in receipt.drew_on for need in one.needs]
    if agent.run:
        needs += (await drawing.draw_on(memory, agent.run.id, receipt.drew_on if receipt else ())).needs
    audience = audience_of(memory, space, needs)
    if view.audiences is not None:
        view = replace(view, audiences=(*view.audiences, audience.id))
    open_to_readers = (audience.id, *(audience_of(memory, need).id for need in audience.needs))
    return Write(agent, audience, trust, view, tuple(set(open_to_readers)), request, receipt)


async def _cited(memory: Memory, agent: Agent, view: View, id: str, latest: Receipt | None) -> Receipt:
    # A scope or a run has its token's name, and may cite less.
    own = latest if latest and latest.author == agent.name and not (agent.scope or agent.run) else None
    if own and own.id == id and (view.audiences is None or set(own.drew_on) <= set(view.audiences)):
        return own
    receipt = (await lineage.receipts(memory.store, view, agent, [id])).get(id)
    if receipt is None:
        # That module writes through this one.
        from tenure.memory.restoring import recall

        if await recall(memory, agent, view, [id]):
            receipt = (await lineage.receipts(memory.store, view, agent, [id])).get(id)
    if receipt is None:
        raise NotFound(f"There is no context {id!r:.80} that {agent.name} may cite.")
    return receipt


def check_same_request(first_digest: str, digest: str) -> None:
    if first_digest != digest:
        raise Conflict("This idempotency key was first used with other arguments. Use a new key for a new write.")


async def once(
    memory: Memory, request: Request | None, work: Callable[[Transaction], Awaitable[T]], *, alone: bool = False
) -> T:
    """Commit `work`, or give the answer that it gave under this key before. It answers in JSON's types.

    A write holds one gate, and a change of the ontology is `alone`: it holds them all. So a write either
    commits before the change looks at the records, or sees the new version and is sent again.
    """
    gate = random.choice([one for one in ontologies.GATES if one not in memory.busy_gates] or ontologies.GATES)

    async def guarded(tx: Transaction) -> T:
        if await ontologies.hold(tx, ontologies.GATES if alone else [gate]) != memory.ontology_version:
            raise Unavailable(CHANGED)
        if request is None:
            return await work(tx)
        first = await requests.claim(tx, request)
        check_same_request(first.digest, request.digest)
        if first.answer is not None:
            return cast(T, json.loads(first.answer))
        answer = await work(tx)
        await requests.answer(tx, request.id, json.dumps(answer))
        return answer

    memory.busy_gates.add(gate)
    try:
        return await memory.store.transact(guarded)
    finally:
        memory.busy_gates.discard(gate)


class _Unanswered(Exception):
    """Rolls back the claim of a key."""


async def earlier_answer(memory: Memory, request: Request | None) -> Any:
    """The answer that this idempotency key was given, or None. The key then stays free."""

    async def unanswered(_: Transaction) -> Any:
        raise _Unanswered

    try:
        return await once(memory, request, unanswered)
    except _Unanswered:
        return None


async def commit(memory: Memory, write: Write, work: Callable[[Transaction], Awaitable[T]]) -> T:
    learned: list[EntityName] = []

    async def in_space(tx: Transaction) -> T:
        await write.open_space(tx)
        answer = await work(tx)
        learned[:] = tx.learned
        return answer

    answer = await once(memory, write.request, in_space)
    await mentions.link_new(memory, learned)
    return answer


async def expire_keys(memory: Memory) -> None:
    await requests.expire(memory.store, now() - KEY_LIFETIME)
