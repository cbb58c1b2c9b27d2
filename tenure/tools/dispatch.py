"""The one path of every tool call: normalise, policy, record the intent, execute, record the outcome."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import JsonValue

from tenure.errors import InvalidInput, NotFound, Unavailable
from tenure.graph import calls as stored_calls
from tenure.memory import Memory, calls
from tenure.memory.calls import Ending
from tenure.memory.writing import Write
from tenure.ontology.grants import Agent
from tenure.ontology.records import Call
from tenure.ontology.rules import nearest
from tenure.ontology.times import now
from tenure.ontology.vocabulary import CallStatus
from tenure.tools.driver import Driver, ToolSpec

# How long after a driver's own timeouts an outcome may take to be recorded.
_GRACE_SECONDS = 60


class Dispatcher:
    def __init__(self, memory: Memory, drivers: Sequence[Driver], workspaces: Path) -> None:
        self._memory = memory
        self._drivers = drivers
        self._workspaces = workspaces

    async def tools(self, agent: Agent) -> dict[str, tuple[Driver, ToolSpec]]:
        """The tools that the agent is granted."""
        return {
            spec.name: (driver, spec)
            for driver in self._drivers
            for spec in await driver.tools()
            if agent.may_call(spec.name)
        }

    async def call(self, write: Write, tool: str, arguments: JsonValue) -> str:
        """Return the call's id once its outcome is stored. A denial is an outcome, not an error."""
        agent = write.agent
        if not isinstance(arguments, dict):
            raise InvalidInput(f"The arguments of {tool!r:.80} must be an object of names and values.")
        if not agent.may_call(tool):
            reason = f"{agent.name} has no grant for this tool. It may call: {', '.join(agent.tools) or 'nothing'}."
            denial = Ending(CallStatus.DENIED, error=reason)
            return await calls.record(self._memory, write, tool, arguments, denial, reported=False)
        granted = await self.tools(agent)
        if tool not in granted:
            raise NotFound(f"There is no tool {tool!r:.80}. {nearest(tool, granted)}")
        driver, spec = granted[tool]
        spec.validate(arguments)
        workspace = self._workspaces / agent.id
        await asyncio.to_thread(workspace.mkdir, parents=True, exist_ok=True)

        call, fresh = await calls.begin(self._memory, write, tool, arguments, 2 * driver.timeout + _GRACE_SECONDS)
        if not fresh:
            await self._await_ending(write, call)
            return call.id
        started = time.perf_counter()
        outcome = await driver.call(tool, arguments, workspace)
        ending = Ending(outcome.status, outcome.result, outcome.error, (time.perf_counter() - started) * 1000)
        await self._record_ending(write, call, arguments, ending)
        return call.id

    async def _record_ending(self, write: Write, call: Call, arguments: JsonValue, ending: Ending) -> None:
        """The tool has acted, and only this process knows how: outlast a restart of the database."""
        while True:
            try:
                return await calls.end(self._memory, write, call, arguments, ending)
            except Unavailable:
                if now() > call.deadline:
                    raise
                await asyncio.sleep(1)

    async def _await_ending(self, write: Write, call: Call) -> None:
        """The first request with this key may be running on another server. Past its deadline it is uncertain."""
        view = replace(write.view, as_of=call.valid_from)
        while call.status is CallStatus.RUNNING:
            await asyncio.sleep(0.1)
            call = (await stored_calls.by_id(self._memory.store, view, [call.id]))[call.id]
