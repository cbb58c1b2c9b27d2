"""Changing a decision's status, linking it to an earlier one, and saying how it turned out."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from tenure.errors import Conflict, Forbidden, InvalidInput, NotFound
from tenure.graph import audiences, decisions, verdicts
from tenure.graph.decisions import Linked
from tenure.graph.ids import random_id
from tenure.graph.requests import Request
from tenure.graph.store import Reader, Transaction
from tenure.graph.view import View
from tenure.memory import Memory
from tenure.memory.access import audience_of, view_for
from tenure.memory.chains import without_circles
from tenure.memory.corrections import MAX_REASON
from tenure.memory.standing import StatusChange, standing, stated_history
from tenure.memory.writing import Write, commit, permit
from tenure.ontology.grants import Agent
from tenure.ontology.records import Assessment, DecisionVersion, Following
from tenure.ontology.times import LATEST, Instant, day, now
from tenure.ontology.vocabulary import DecisionStatus, Succession, Trust, Verdict

_OPEN = (DecisionStatus.PROPOSED, DecisionStatus.UNKNOWN)
_COMES_AFTER = {
    DecisionStatus.ACCEPTED: _OPEN,
    DecisionStatus.REJECTED: _OPEN,
    DecisionStatus.WITHDRAWN: _OPEN,
    DecisionStatus.DEPRECATED: (DecisionStatus.ACCEPTED,),
}


async def _load(graph: Reader, view: View, id: str) -> Linked:
    found = await decisions.linked(graph, replace(view, as_of=LATEST), [id])
    if id not in found:
        raise NotFound(f"There is no decision with the id {id!r:.80}.")
    return (await without_circles(graph, view, found))[id]


async def _permit(
    memory: Memory, agent: Agent, request: Request | None, id: str, reason: str, trust: Trust | None = None
) -> Write:
    """A write to the decision's own audience, so that whoever reads it reads what became of it."""
    if len(reason) > MAX_REASON:
        raise InvalidInput(f"The reason is over {MAX_REASON:,} characters.")
    version = (await _load(memory.store, await view_for(memory, agent), id)).version
    write = await permit(memory, agent, version.space, trust, request)
    needs = await audiences.needs(memory.store, [version.audience])
    return replace(write, audience=audience_of(memory, version.space, needs))


async def _under_lock(
    memory: Memory, write: Write, id: str, work: Callable[[Transaction, Linked], Awaitable[None]]
) -> None:
    async def locked(tx: Transaction) -> str:
        await verdicts.lock(tx, [id])
        await work(tx, await _load(tx, write.view, id))
        return id

    await commit(memory, write, locked)


async def change_status(
    memory: Memory,
    agent: Agent,
    request: Request | None,
    id: str,
    status: DecisionStatus,
    at: Instant | None,
    reason: str,
) -> None:
    write = await _permit(memory, agent, request, id, reason)

    async def work(tx: Transaction, linked: Linked) -> None:
        old, known = linked.version, now()
        history = stated_history(old)
        last = history[-1]
        if (last.status, last.author, last.reason) == (status, agent.name, reason) and at in (None, last.at):
            return
        _check_may_change(agent, old, status)
        moment = max(known, last.at) if at is None else at
        _check_follows(standing(linked, max(known, last.at, moment)).history[-1], status)
        if moment < last.at:
            raise InvalidInput(f"The decision was {last.status} on {day(last.at)}. Give a time no earlier than that.")
        history.append(StatusChange(status, moment, agent.name, reason, known))
        update = {
            "id": random_id("dcv"),
            "known_from": known,
            "trust": Trust.TRUSTED if status is DecisionStatus.ACCEPTED else old.trust,
            "statuses": tuple(one.status for one in history),
            "status_times": tuple(one.at for one in history),
            "status_authors": tuple(one.author for one in history),
            "status_reasons": tuple(one.reason for one in history),
            "status_known": tuple(one.known_from for one in history),
            "status_text": status.value,
        }
        new = old.model_copy(update=update)
        await verdicts.revise(tx, old.id, new)
        if new.trust is not old.trust:
            await verdicts.trust_links(tx, write.view, new, agent.name)

    await _under_lock(memory, write, id, work)


def _check_may_change(agent: Agent, version: DecisionVersion, status: DecisionStatus) -> None:
    if version.trust is Trust.TRUSTED:
        if not agent.trusted:
            raise Forbidden(f"{agent.name} is not a trusted agent, so it cannot change a trusted decision.")
        if version.source_id:
            raise Conflict(
                f"This decision is read from the record {version.key!r}. Edit its status there, and ingest it again."
            )
    elif status is DecisionStatus.WITHDRAWN:
        if agent.name != version.author and not agent.operator:
            raise Forbidden(f"Only {version.author}, who proposed this, or an operator can withdraw it.")
    elif not agent.operator:
        raise Forbidden(f"Only an operator can rule on an untrusted proposal, and {agent.name} is not one.")
    elif version.source_id and status is DecisionStatus.ACCEPTED:
        raise Conflict(
            f"This proposal is read from the untrusted record {version.key!r}, which its writer could still edit. "
            "To accept it, ingest that record yourself, with its status as accepted."
        )


def _check_follows(last: StatusChange, status: DecisionStatus) -> None:
    if last.status not in _COMES_AFTER[status]:
        advice = {
            DecisionStatus.ACCEPTED: "It can be deprecated or superseded.",
            **dict.fromkeys(_OPEN, "It can be accepted, rejected or withdrawn."),
        }.get(last.status, "Record a new decision.")
        raise Conflict(f"This decision is {last.status} (per {last.author}), so it cannot be {status} now. {advice}")


async def supersede(memory: Memory, agent: Agent, request: Request | None, old: str, new: str) -> None:
    """The link belongs with the successor, as when `decide` makes it."""
    if old == new:
        raise InvalidInput("A decision cannot supersede itself. Name two decisions.")
    write = await _permit(memory, agent, request, new, "")
    await _load(memory.store, write.view, old)
    if not agent.trusted:
        # Or a proposal could come to replace more between an operator's reading it and accepting it.
        raise Forbidden(f"{agent.name} is not a trusted agent. Propose a decision with `supersedes` instead.")

    async def work(tx: Transaction, linked: Linked) -> None:
        if (status := linked.version.statuses[-1]) in (DecisionStatus.REJECTED, DecisionStatus.WITHDRAWN):
            raise Conflict(f"The successor was {status}, so it cannot supersede anything.")
        if old in await verdicts.superseded(tx, write.view, [new]):
            return
        await _check_no_circle(tx, write.view, old, new)
        link = Following(new=new, old=old, relation=Succession.SUPERSEDES, trust=write.trust)
        await decisions.link(tx, [link], write.stamp(), stated_by=linked.version.id)

    await _under_lock(memory, write, new, work)


async def _check_no_circle(tx: Transaction, view: View, old: str, new: str) -> None:
    """Each decision is locked before its links are read, so writers who would close a circle together meet."""
    seen, frontier = {old}, {old}
    while frontier:
        await verdicts.lock(tx, list(frontier))
        frontier = set(await verdicts.superseded(tx, view, list(frontier))) - seen
        if new in frontier:
            raise Conflict(f"{old} already supersedes {new}, directly or through others. Record a new decision.")
        seen |= frontier


async def record_outcome(
    memory: Memory,
    agent: Agent,
    request: Request | None,
    id: str,
    verdict: Verdict,
    reason: str,
    at: Instant | None,
    trust: Trust | None,
) -> None:
    write = await _permit(memory, agent, request, id, reason, trust)

    async def work(tx: Transaction, linked: Linked) -> None:
        stamp, began = write.stamp(), linked.version.valid_from
        moment = stamp["known_from"] if at is None else at
        if moment > stamp["known_from"]:
            raise InvalidInput(f"An outcome cannot be dated {day(moment)}, in the future. Leave `at` out for now.")
        if moment < began:
            raise InvalidInput(f"The decision dates from {day(began)}, so it had no outcome before that.")
        own = [one for one in linked.assessments if (one.author, one.trust) == (agent.name, write.trust)]
        rivals = own[:1] if at is None else [one for one in own if one.valid_from == at][:1]
        if not any((one.verdict, one.reason) == (verdict, reason) for one in rivals):
            new = Assessment(
                id=random_id("asm"), decision_id=id, verdict=verdict, reason=reason, valid_from=moment, **stamp
            )
            await verdicts.assess(tx, new)

    await _under_lock(memory, write, id, work)
