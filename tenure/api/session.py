"""What the resolvers of one request share."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import TypeAlias

import strawberry

from tenure.agents.kernel import Kernel
from tenure.api.lens import Lens
from tenure.governance.tokens import Caller
from tenure.graph.requests import Request
from tenure.graph.view import View
from tenure.memory import Memory
from tenure.memory.access import view_for
from tenure.memory.calls import permit_call
from tenure.memory.writing import Write, permit, request_for
from tenure.ontology.times import Instant, now
from tenure.ontology.vocabulary import Trust
from tenure.tools.dispatch import Dispatcher


class Session:
    """`again` admits the same caller anew, with the grants that it has by then."""

    def __init__(
        self,
        memory: Memory,
        dispatcher: Dispatcher,
        caller: Caller,
        kernel: Kernel,
        again: Callable[[], Awaitable["Session"]],
    ) -> None:
        self.memory, self.dispatcher, self.caller, self.kernel = memory, dispatcher, caller, kernel
        self.agent, self.again, self.began = caller.agent, again, now()
        # The audiences of all its spaces, as they were when the request came.
        self.among = None if self.agent.scope or self.agent.run else caller.audiences

    async def lens(self, spaces: list[str] | None, as_of: Instant | None, known_at: Instant | None) -> Lens:
        return await self._lens(await view_for(self.memory, self.agent, spaces, as_of, known_at))

    async def query_lens(self, spaces: list[str] | None, as_of: Instant | None, known_at: Instant | None) -> Lens:
        """Saves a round trip, and does not see a space that this very request has created."""
        return await self._lens(await view_for(self.memory, self.agent, spaces, as_of, known_at, self.among))

    async def search_lens(self, spaces: list[str] | None, as_of: Instant | None, known_at: Instant | None) -> Lens:
        """`query_lens`, under which every call that has ended is findable."""
        view = await view_for(self.memory, self.agent, spaces, as_of, known_at, self.among)
        if self.caller.outcomes_due:
            await self.dispatcher.backlog.catch_up_everywhere(view)
        return Lens(self.memory, self.agent, view)

    async def _lens(self, view: View) -> Lens:
        await self.dispatcher.backlog.catch_up(view)
        return Lens(self.memory, self.agent, view)

    def lens_after(self, write: Write, valid_from: Instant | None = None) -> Lens:
        """Sees what the write stored, even if that only begins in the future."""
        as_of = now() if valid_from is None else max(now(), valid_from)
        return Lens(self.memory, self.agent, replace(write.view, as_of=as_of))


Info: TypeAlias = strawberry.Info[Session, None]


def request_of(info: Info, key: str | None) -> Request | None:
    if key is None:
        return None
    field = info.selected_fields[0]
    arguments = {name: value for name, value in getattr(field, "arguments", {}).items() if value is not None}
    return request_for(info.context.memory, info.context.agent, key, [info.field_name, arguments])


async def write_of(
    info: Info, space: str | None, trust: Trust | None, key: str | None, context: str | None = None
) -> Write:
    return await permit(info.context.memory, info.context.agent, space, trust, request_of(info, key), context)


async def call_write_of(info: Info, space: str | None, key: str | None, context: str | None) -> Write:
    session = info.context
    request, latest = request_of(info, key), session.caller.latest
    return await permit_call(session.memory, session.agent, space, request, context, session.among, latest)
