"""Tool calls."""

from __future__ import annotations

import json

import strawberry

from tenure.api.lens import Lens
from tenure.api.nodes import contexts
from tenure.api.nodes.lazy import LazyReceipt
from tenure.api.nodes.node import Node
from tenure.api.scalars import JSON, Time
from tenure.ontology.records import Call
from tenure.ontology.vocabulary import CallStatus


@strawberry.type(description="A call that Tenure made for an agent, or that an agent made and reported.")
class ToolCall(Node):
    receipt_id: strawberry.Private[str | None]
    tool: str
    status: CallStatus
    agent: str
    space: str
    reported: bool = strawberry.field(description="True if the agent ran the tool itself.")
    started_at: Time
    duration_ms: float | None
    cost: float | None

    @classmethod
    def of(cls, lens: Lens, call: Call) -> ToolCall:
        return cls(
            id=call.id,
            lens=lens,
            receipt_id=call.receipt_id,
            tool=call.tool,
            status=call.status,
            agent=call.author,
            space=call.space,
            reported=call.reported,
            started_at=call.valid_from,
            duration_ms=call.duration_ms,
            cost=call.cost,
        )

    async def _payload(self, role: str) -> JSON:
        found = await self.lens.payloads.load(self.id)
        return next((json.loads(payload.content) for payload in found if payload.role == role), None)

    @strawberry.field
    async def arguments(self) -> JSON | None:
        return await self._payload("arguments")

    @strawberry.field(description="Untrusted, as all tool output is.")
    async def result(self) -> JSON | None:
        return (await self._payload("outcome") or {}).get("result")

    @strawberry.field
    async def error(self) -> str | None:
        error: str | None = (await self._payload("outcome") or {}).get("error")
        return error

    @strawberry.field(description="The context that the agent acted on.")
    async def receipt(self) -> LazyReceipt | None:
        return await contexts.cited(self.lens, self.receipt_id)


@strawberry.type
class Tool:
    name: str
    description: str
    input_schema: JSON = strawberry.field(description="The JSON Schema of its arguments.")
