"""The steps of a tool call, each with its payloads and its audit events."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from pydantic import JsonValue

from tenure.errors import InvalidInput
from tenure.graph import calls
from tenure.graph.audiences import Audience
from tenure.graph.calls import Step
from tenure.graph.ids import random_id
from tenure.graph.requests import Request
from tenure.memory import Memory
from tenure.memory.writing import Write, check_same_request, granted, permit
from tenure.ontology.audit import Event, EventKind, event
from tenure.ontology.grants import Agent
from tenure.ontology.records import Call, Payload, PayloadRole, Proposal, Receipt
from tenure.ontology.times import FOREVER, now
from tenure.ontology.vocabulary import CallStatus, Trust

SECOND = 1_000_000
# A running call counts as interrupted once its server has been silent for this long.
LEASE = 15 * SECOND
# The server that commits a step has this long to take the next one before any other does.
HEAD_START = 5 * SECOND
INTERRUPTED = "Its server stopped before the outcome was stored. It may have taken effect: an operator is asked."

_TOOL_NAME = re.compile(r"\w[\w .:/<>-]{0,199}")


@dataclass(frozen=True, slots=True)
class Ending:
    status: CallStatus
    result: JsonValue = None
    error: str | None = None
    duration_ms: float | None = None
    cost: float | None = None


@dataclass(frozen=True, slots=True)
class Called:
    """A call with its current payloads, by role. While it is pending, `call.proposal_id` waits for an answer."""

    call: Call
    payloads: Mapping[str, Payload]

    def after(self, call: Call, step: Step) -> "Called":
        return Called(call, {**self.payloads, **{payload.role: payload for payload in step.payloads}})

    @property
    def arguments(self) -> JsonValue:
        """None once they have been erased."""
        content: JsonValue = json.loads(self.payloads["arguments"].content) if "arguments" in self.payloads else None
        return content

    @property
    def result(self) -> JsonValue:
        return self._part("outcome", "result")

    @property
    def error(self) -> str | None:
        error = self._part("outcome", "error")
        return None if error is None else str(error)

    def _part(self, role: str, name: str) -> JsonValue:
        part: JsonValue = json.loads(self.payloads[role].content).get(name) if role in self.payloads else None
        return part


async def permit_call(
    memory: Memory,
    agent: Agent,
    space: str | None,
    request: Request | None,
    context: str | None,
    among: tuple[Audience, ...] | None = None,
    latest: Receipt | None = None,
) -> Write:
    """`among` are the audiences of all the agent's spaces, and `latest` its last receipt, if they have just been read.

    A run is recorded in its own space whatever it may write, since that is where its starter put it.
    """
    if agent.run:
        space = agent.run.space if space in (None, agent.run.space) else agent.space_to_write(space)
        return await granted(memory, agent, space, agent.trust_to_write(None), request, context, None)
    if not agent.write and space in (None, agent.calls_space):
        agent = agent.model_copy(update={"write": (agent.calls_space,)})
    return await permit(memory, agent, space, None, request, context, among, latest)


def id_for(memory: Memory, request: Request | None) -> str:
    """The call is its own record of the key, so the key never expires and the effect never repeats."""
    return memory.ids.of("call", request.id) if request else random_id("call")


def intent(memory: Memory, write: Write, tool: str, arguments: JsonValue) -> Step:
    """A new call that has been neither ruled on nor started."""
    if not _TOOL_NAME.fullmatch(tool):
        raise InvalidInput(f"{tool!r:.80} is not a tool name. Use up to 200 letters, digits and any of _ - . : /")
    stamp, request, agent = write.stamp(), write.request, write.agent
    # The space for its calls is no part of the scope, whose grants give it its id and so its workspace.
    writable = tuple(space for space in agent.write if space != agent.calls_space)
    call = Call(
        id=id_for(memory, request),
        digest=request.digest if request else "",
        tool=tool,
        status=CallStatus.PENDING,
        valid_from=stamp["known_from"],
        deadline=FOREVER,
        receipt_id=write.receipt_id,
        agent_id=agent.id,
        scope=agent.scope,
        scope_read=agent.read if agent.scope else None,
        scope_write=writable if agent.scope else None,
        run_id=agent.run_id,
        automation=agent.terms,
        arguments_digest=arguments_digest(memory, tool, arguments),
        **stamp,
    )
    sent = payload(call, "arguments", arguments).model_copy(update={"known_from": call.known_from})
    return Step(call, [sent], audience=write.audience, cites=write.receipt_id)


def arguments_digest(memory: Memory, tool: str, arguments: JsonValue) -> str:
    return memory.ids.digest("arguments", tool, arguments)


def payload(call: Call, role: PayloadRole, content: JsonValue) -> Payload:
    return Payload(
        id=random_id("pay"),
        call_id=call.id,
        role=role,
        # Escaped, because a tool may return text that is not valid Unicode.
        content=json.dumps(content),
        space=call.space,
        audience=call.audience,
        author=call.author,
        trust=Trust.UNTRUSTED if role == "outcome" else call.trust,
        known_from=now(),
    )


def audited(act: Call | Proposal) -> dict[str, Any]:
    """As `Agent.audited` was when it acted."""
    return {"run": act.run_id, "automation": act.automation and json.loads(act.automation)}


def event_of(call: Call, kind: EventKind, action: str, actor: str | None = None, /, **details: object) -> Event:
    details |= audited(call)
    return event(kind, action, actor or call.author, subject=call.id, audience=call.audience, tool=call.tool, **details)


def extended(step: Step, changes: Mapping[str, object], *added: Payload | Event) -> Step:
    return replace(
        step,
        call=step.call.model_copy(update=changes),
        payloads=[*step.payloads, *(one for one in added if isinstance(one, Payload))],
        events=[*step.events, *(one for one in added if isinstance(one, Event))],
    )


def started(step: Step) -> Step:
    call, moment = step.call, now()
    changes = {
        "status": CallStatus.RUNNING,
        "started_at": min(call.started_at, moment if call.proposal_id else call.known_from),
        "deadline": moment + LEASE,
        "due": moment + LEASE,
        "attempts": call.attempts + 1,
    }
    details = {"proposal": call.proposal_id, "approved_by": call.approved_by, "attempt": call.attempts + 1}
    return extended(step, changes, event_of(call, EventKind.CALL, "started", receipt=call.receipt_id, **details))


def ended(step: Step, ending: Ending) -> Step:
    call = step.call
    outcome = payload(call, "outcome", {"result": ending.result, "error": ending.error})
    amounts = {"duration_ms": ending.duration_ms, "cost": ending.cost}
    changes = {"status": ending.status, "ended_at": outcome.known_from, "due": outcome.known_from + HEAD_START}
    return extended(step, changes | amounts, outcome, event_of(call, EventKind.OUTCOME, ending.status, **amounts))


def over(memory: Memory, write: Write, tool: str, arguments: JsonValue, ending: Ending, *, reported: bool) -> Step:
    """A call that has already ended. If it is `reported`, the agent ran it itself."""
    if ending.status in (CallStatus.PENDING, CallStatus.RUNNING):
        raise InvalidInput(f"Record a call when it has ended, not while it is {ending.status}.")
    for name, amount in (("duration_ms", ending.duration_ms), ("cost", ending.cost)):
        if amount is not None and not 0 <= amount < math.inf:
            raise InvalidInput(f"{name} must be zero or more, not {amount}.")
    step = intent(memory, write, tool, arguments)
    if reported:
        told = event_of(step.call, EventKind.CALL, "reported", receipt=write.receipt_id)
        step = extended(step, {"reported": True, "started_at": step.call.known_from}, told)
    return ended(step, ending)


async def begin(memory: Memory, step: Step) -> Called | None:
    """Commit a call's first step. None if its idempotency key already did, and the tool must not run again."""
    stored = await calls.begin(memory.store, step)
    check_same_request(stored.digest, step.call.digest)
    return Called(stored, {}).after(stored, step) if stored.known_from == step.call.known_from else None


async def load(memory: Memory, id: str) -> Called | None:
    """Whoever may read it."""
    found = await calls.stored(memory.store, id)
    return Called(*found) if found else None
