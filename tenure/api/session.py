"""What the resolvers of one request share."""

from dataclasses import replace
from typing import TypeAlias

import strawberry

from tenure.api.lens import Lens
from tenure.governance.tokens import Caller
from tenure.graph.requests import Request
from tenure.memory import Memory
from tenure.memory.access import view_for
from tenure.memory.writing import Write, permit, request_for
from tenure.ontology.times import Instant, now
from tenure.ontology.vocabulary import Trust
from tenure.tools.dispatch import Dispatcher


class Session:
    def __init__(self, memory: Memory, dispatcher: Dispatcher, caller: Caller) -> None:
        self.memory, self.dispatcher, self.caller = memory, dispatcher, caller
        self.agent = caller.agent

    async def lens(self, spaces: list[str] | None, as_of: Instant | None, known_at: Instant | None) -> Lens:
        return Lens(self.memory, self.agent, await view_for(self.memory, self.agent, spaces, as_of, known_at))

    async def query_lens(self, spaces: list[str] | None, as_of: Instant | None, known_at: Instant | None) -> Lens:
        """Saves a round trip, and does not see a space that this very request has created."""
        among = None if self.agent.scope else self.caller.audiences
        return Lens(self.memory, self.agent, await view_for(self.memory, self.agent, spaces, as_of, known_at, among))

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
