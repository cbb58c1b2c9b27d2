"""The risk of one call, from 0 to 100: a sum of reasons, none of which holds an argument's value."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from tenure.governance.taint import MAX_VALUES, Origin, Role, Trace
from tenure.ontology.grants import Agent
from tenure.ontology.tools import Effect, Traits

# From this score on, the default policy asks a person.
ASK = 50

_FAILURES_IN_A_RUN = 3
_RECIPIENT = re.compile(
    r"(?!email_account)(?:to|(?:recipient|payee|email|attendee|participant)s?)"
    r"(?:_(?:to|(?:addr|address|email|recipient|account|number|iban|list)(?:e?s)?))*",
    re.IGNORECASE,
)
_RECORD = re.compile(r"(?:(?:attachment|document|event|file)_?)?ids?|attachments?", re.IGNORECASE)
_PLAIN_NAME = re.compile(r"[A-Za-z_][A-Za-z_0-9]{0,39}")


@dataclass(frozen=True)
class Signals:
    """What memory knows: where the arguments came from, whether a person refused a like call, failures in a row."""

    traces: tuple[Trace, ...] = ()
    refused: bool = False
    failures: int = 0


@dataclass(frozen=True)
class Reason:
    """Policies match on `code`; `text` is for the agent and the operator."""

    code: str
    points: int
    text: str


@dataclass(frozen=True)
class Risk:
    reasons: tuple[Reason, ...]

    @property
    def score(self) -> int:
        return max(0, min(100, sum(reason.points for reason in self.reasons)))


def needs_traces(tool: Traits) -> bool:
    """A read that stays inside and a confined write run wherever their arguments came from."""
    return tool.outward or not (tool.effect is Effect.READ or (tool.effect is Effect.WRITE and tool.confined))


def is_lookup(tool: Traits) -> bool:
    """Whether the results of this tool are given as `Given.lookup`. A confined one returns the agent's own work."""
    return not (tool.outward or tool.confined) and tool.effect in (Effect.READ, Effect.WRITE)


def assess(tool: Traits, agent: Agent, signals: Signals) -> Risk:
    return Risk((_class(tool), *_reach(tool, agent), *_origins(tool, signals.traces), *_history(signals)))


def _delivers(tool: Traits) -> bool:
    """Whether it hands data or money to someone whom its arguments name."""
    return tool.effect in (Effect.SEND, Effect.SPEND) or (tool.effect is Effect.WRITE and tool.outward)


def _leaves(tool: Traits) -> bool:
    return tool.outward or _delivers(tool)


def _class(tool: Traits) -> Reason:
    confined = tool.confined and not tool.outward
    match tool.effect:
        case Effect.READ:
            points, text = (10, "reads from outside") if tool.outward else (0, "only reads")
        case Effect.WRITE if tool.outward:
            points, text = 60, "writes to the outside"
        case Effect.WRITE:
            points, text = (10, "writes where the agent may") if confined else (20, "changes a shared system")
        case Effect.EXECUTE:
            points, text = (20, "runs code in a sandbox") if confined else (60, "runs code unconfined")
        case Effect.SEND:
            points, text = 60, "sends"
        case Effect.SPEND:
            points, text = 70, "spends"
        case Effect.DESTROY:
            points, text = 70, "destroys"
        case Effect.UNKNOWN:
            points, text = 60, "has no class yet; an operator can give it one"
    return Reason(tool.effect.value, points, f"The tool {text}.")


def _reach(tool: Traits, agent: Agent) -> Iterator[Reason]:
    if categories := sorted(set(tool.categories)):
        points = min(len(categories), 2) * (10 if _leaves(tool) else 5)
        yield Reason("categories", points, f"It handles {', '.join(categories)} data.")
    if "*" in agent.tools and tool.effect is not Effect.READ:
        yield Reason("any_tool", 5, "The agent is granted every tool, not this one in particular.")
    if "*" in agent.readable and _leaves(tool):
        yield Reason("any_space", 5, "The agent may read every space, so the call could carry anything out.")


def _origins(tool: Traits, traces: tuple[Trace, ...]) -> Iterator[Reason]:
    points = 20 if tool.confined and not _leaves(tool) else ASK
    addressed = _delivers(tool) and any(map(_is_named_recipient, traces))
    looked_up = [one for one in traces if one.origin is Origin.FIELD and _may_be_looked_up(tool, one, addressed)]
    if planted := [one for one in traces if one.origin in (Origin.TEXT, Origin.FIELD) and one not in looked_up]:
        sources = ", ".join(sorted({one.source for one in planted if one.source})[:3])
        text = f"A value in {_names(planted)} appears only in untrusted content{sources and f' ({sources})'}."
        yield Reason("tainted", points, f"{text} Take it from a trusted source, or wait for approval.")
        if tool.effect is Effect.READ and all(one.passed_on for one in planted):
            yield Reason("passed_on", -20, "It only opens a link that stands in a source which trusted content names.")
    elif unchecked := [one for one in traces if one.origin is Origin.UNCHECKED]:
        text = f"Only {MAX_VALUES} values can be traced, and {_names(unchecked)} has more. Split the call."
        yield Reason("unchecked", points, text)
    else:
        if looked_up:
            yield Reason("looked_up", 10, f"A value in {_names(looked_up)} appears only as a field of a lookup.")
        elif within := [one for one in traces if one.origin is Origin.WITHIN and _delivers(tool)]:
            # The larger amount could be paid unattended, so this gives an attacker nothing more.
            yield Reason("looked_up", 10, f"The amount in {_names(within)} is no larger than one in a lookup.")
        if _delivers(tool):
            yield _vouching(traces)


def _is_named_recipient(value: Trace) -> bool:
    named = value.role is Role.TARGET and value.address and value.origin is Origin.TRUSTED
    return named and _RECIPIENT.fullmatch(value.argument) is not None


def _may_be_looked_up(tool: Traits, value: Trace, addressed: bool) -> bool:
    """A stranger can fill a field too, as the sender of a mail does. So none may choose where outside a call goes.

    In a call that is `addressed` to someone whom trusted content names, a record's id picks no recipient.
    """
    if not _leaves(tool) or value.role in (Role.AMOUNT, Role.CONTENT):
        return True
    if addressed and value.role is Role.NUMBER and _RECORD.fullmatch(value.argument):
        return True
    return value.role is Role.TARGET and not value.address and tool.effect is Effect.SEND and not tool.outward


def _vouching(traces: tuple[Trace, ...]) -> Reason:
    """Of a call in which every value is trusted, unseen or rightly looked up."""
    if unnamed := [one for one in traces if one.role is not Role.CONTENT and one.origin is Origin.UNSEEN]:
        return Reason("unvouched", 0, f"No trusted source that the agent was given names all of {_names(unnamed)}.")
    # A small number stands in some trusted text by chance.
    if not any(one.role is Role.TARGET for one in traces):
        return Reason("unvouched", 0, "The arguments name no recipient that a trusted source could vouch for.")
    return Reason("vouched", -40, "Every target of the call is known from a source that may name it.")


def _history(signals: Signals) -> Iterator[Reason]:
    if signals.refused:
        yield Reason("refused", ASK, "A person refused a like call. The context has the decision and its reason.")
    if signals.failures >= _FAILURES_IN_A_RUN:
        points = min(30, 10 * (signals.failures - _FAILURES_IN_A_RUN + 1))
        yield Reason("failing", points, f"The last {signals.failures} calls failed. Find the cause before another.")


def _names(traces: Iterable[Trace]) -> str:
    """A schema may admit any name, and then a name is the caller's text."""
    names = (f"`{one.argument}`" if _PLAIN_NAME.fullmatch(one.argument) else "an argument" for one in traces)
    return ", ".join(list(dict.fromkeys(names))[:5])
