"""Identities."""

import strawberry

from tenure.api.scalars import ID, Time
from tenure.ontology import grants

strawberry.enum(grants.AgentChangeKind)


@strawberry.type(description="An identity and its grants.")
class Agent:
    id: ID
    name: str
    read: list[str]
    write: list[str]
    tools: list[str]
    trusted: bool
    operator: bool
    revoked: bool = strawberry.field(description="True while it has no token.")

    @classmethod
    def of(cls, agent: grants.Agent, revoked: bool = False) -> "Agent":
        return cls(
            id=agent.id,
            name=agent.name,
            read=list(agent.read),
            write=list(agent.write),
            tools=list(agent.tools),
            trusted=agent.trusted,
            operator=agent.operator,
            revoked=revoked,
        )


@strawberry.type
class NewAgent:
    agent: Agent
    token: str = strawberry.field(description="Shown once: only its hash is stored.")


@strawberry.type(description="What was done to an agent, and the grants that it had from then on.")
class AgentChange:
    kind: grants.AgentChangeKind
    author: str
    recorded_at: Time
    read: list[str]
    write: list[str]
    tools: list[str]
    trusted: bool

    @classmethod
    def of(cls, change: grants.AgentChange) -> "AgentChange":
        return cls(
            kind=change.kind,
            author=change.author,
            recorded_at=change.known_from,
            read=list(change.read),
            write=list(change.write),
            tools=list(change.tools),
            trusted=change.trusted,
        )
