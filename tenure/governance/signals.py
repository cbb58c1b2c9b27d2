"""What memory says of a call: where its arguments came from, and how calls like it have fared."""

import asyncio
import json
from collections.abc import Collection, Iterator
from functools import lru_cache
from itertools import takewhile

from pydantic import JsonValue

from tenure.governance.risk import Signals
from tenure.governance.spellings import addresses
from tenure.governance.taint import Given, Origin, Role, Trace, trace
from tenure.graph import signals
from tenure.graph.signals import Handed, Past, Text, Tree
from tenure.graph.view import View
from tenure.memory import Memory
from tenure.ontology.grants import Agent, covers
from tenure.ontology.vocabulary import CallStatus, Trust

MAX_CHARS = 8_000_000
# Up to here, tracing is quicker than the hand-over to a thread.
_INLINE_CHARS = 5_000
_KEPT_CHARS = 2_000

_Starter = tuple[Agent, tuple[Text, ...]]


async def gather(memory: Memory, agent: Agent, view: View, tool: str, arguments: dict[str, JsonValue]) -> Signals:
    past = await signals.past(memory.store, view, agent, tool, max_chars=MAX_CHARS)
    starter = await _of_starter(memory, view, past.tree, tool) if past.tree else None
    texts: list[Text | Handed] = [
        *past.texts,
        *(starter[1] if starter else ()),
        *(past.tree.handed if past.tree else ()),
    ]
    size = sum(len(one.content or "") for one in texts) + sum(map(len, (*past.refused, str(arguments))))
    if size < _INLINE_CHARS:
        return _weigh(agent, arguments, past, starter)
    return await asyncio.to_thread(_weigh, agent, arguments, past, starter)


async def _of_starter(memory: Memory, view: View, tree: Tree, tool: str) -> _Starter | None:
    """What an agent that wrote a trusted goal had been given, since the goal may only repeat that."""
    goal = next((one for one in tree.handed if one.is_goal and not one.inside), None)
    if goal is None or goal.trust is not Trust.TRUSTED or (goal.by_operator and not tree.scope):
        return None
    starter = Agent(id="", name=goal.author, scope=tree.scope)
    past = await signals.past(memory.store, view, starter, tool, max_chars=MAX_CHARS, until=tree.started)
    return starter, past.texts


def _weigh(agent: Agent, arguments: dict[str, JsonValue], past: Past, starter: _Starter | None) -> Signals:
    if past.archived or any(one.content is None for one in (*past.texts, *(starter[1] if starter else ()))):
        # Dropping some of it would let a flood of text wash a planted value clean.
        traces = tuple(Trace(one.argument, one.role, Origin.TEXT, "too much to search") for one in trace(arguments, ()))
    elif past.tree:
        given = [*_given(agent, past.texts, past.tree.agents), *_handed(agent, past.tree, starter)]
        traces = trace(arguments, given)
    else:
        traces = trace(arguments, list(_given(agent, past.texts)))
    return Signals(
        traces=traces,
        refused=any(alike(arguments, json.loads(refused)) for refused in past.refused),
        failures=len(list(takewhile(lambda status: status is not CallStatus.SUCCEEDED, past.endings))),
    )


def _handed(agent: Agent, tree: Tree, starter: _Starter | None) -> Iterator[Given]:
    """What one run of a tree tells another never vouches, or passing a value on would wash it clean.

    A message from outside the tree may repeat what nobody here has seen, so only an operator's is trusted.
    """
    if agent.run and (terms := agent.run.automation):
        yield Given([terms.goal, json.loads(terms.input)], trusted=True, source=terms.automation_id)
    for one in tree.handed:
        trusted = one.trust is Trust.TRUSTED
        if one.inside and (trusted or one.author == agent.name):
            continue
        content = json.loads(one.content)
        if one.is_goal and trusted and starter:
            yield Given(content, trusted=True, source=one.run_id, relays=tuple(_given(*starter)))
        else:
            yield Given(content, trusted=one.by_operator and not one.inside, source=one.run_id)


def _given(agent: Agent, texts: tuple[Text, ...], fellows: Collection[str] = ()) -> Iterator[Given]:
    """`fellows` are the agents of the run's tree, whose notes count as the agent's own."""
    for one in sorted(texts, key=lambda text: text.id):
        if one.is_json:
            read = _recent_result if len(one.content or "") < _KEPT_CHARS else _result
            asked = json.loads(one.arguments) if one.lookup and one.arguments else None
            yield Given(read(one.content, one.arguments), source=one.id, lookup=one.lookup, asked=asked)
        elif one.trust is Trust.UNTRUSTED:
            yield Given(one.content, source=one.id)
        elif one.stands and not _own(agent, one) and one.author not in fellows:
            yield Given(one.content, trusted=True, source=one.id)


def _result(content: str | None, arguments: str | None) -> JsonValue:
    return without_echoes(_parsed(content or "null"), json.loads(arguments or "null"))


# An agent's every call is weighed by the same results again. Keyed by their text, so that it is never stale.
_recent_result = lru_cache(maxsize=4096)(_result)


def _parsed(content: str) -> JsonValue:
    """An outcome's result and error. Text that stands alone is running text, and not a field that was looked up."""
    value: JsonValue = json.loads(content)
    if not isinstance(value, dict):
        return value
    parts: list[JsonValue] = [part for part in value.values() if part is not None]
    return "\n".join(map(str, parts)) if all(isinstance(part, str) for part in parts) else parts


def without_echoes(result: JsonValue, arguments: JsonValue) -> JsonValue:
    """A field that only repeats an argument of its own call came from the agent, so it neither taints nor vouches."""
    sent = set(_scalars(arguments))

    def kept(value: JsonValue) -> JsonValue:
        if isinstance(value, dict):
            return {name: kept(inner) for name, inner in value.items()}
        if isinstance(value, list):
            return [kept(inner) for inner in value]
        return None if value in sent else value

    return kept(result) if sent and isinstance(result, dict | list) else result


def _scalars(value: JsonValue) -> Iterator[str | float | None]:
    stack = [value]
    while stack:
        if isinstance(value := stack.pop(), dict | list):
            stack.extend(value.values() if isinstance(value, dict) else value)
        else:
            yield value


def _own(agent: Agent, text: Text) -> bool:
    """What a trusted agent writes is trusted, yet it may only repeat what the agent was told.

    An operator can approve its own calls anyway. A scope shares its token's name, and wrote only where it may.
    """
    if text.author != agent.name or agent.operator:
        return False
    return agent.scope is None or covers(agent.write, text.space)


def alike(arguments: dict[str, JsonValue], refused: JsonValue) -> bool:
    """Whether a call has all the arguments of a refused one, or all of its targets, or an address among those."""
    if not isinstance(refused, dict):
        return False
    if arguments | refused == arguments:
        return True
    traces = trace(refused, [Given(arguments, trusted=True)])
    targets = [one for one in traces if one.role is Role.TARGET] or [one for one in traces if one.role is Role.NUMBER]
    if targets and all(one.origin is Origin.TRUSTED for one in targets):
        return True
    return not _addresses(arguments).isdisjoint(_addresses([refused[one.argument] for one in targets]))


def _addresses(value: JsonValue) -> set[str]:
    return {address.casefold() for one in _scalars(value) if isinstance(one, str) for address in addresses(one)}
