"""Identities."""

import strawberry

from tenure.api.scalars import ID
from tenure.ontology import grants


@strawberry.type(description="An identity and its grants.")
class Agent:
    id: ID
    name: str
    read: list[str]
    write: list[str]
    tools: list[str]
    trusted: bool
    operator: bool

    @classmethod
    def of(cls, agent: grants.Agent) -> "Agent":
        return cls(
            id=agent.id,
            name=agent.name,
            read=list(agent.read),
            write=list(agent.write),
            tools=list(agent.tools),
            trusted=agent.trusted,
            operator=agent.operator,
        )


@strawberry.type
class NewAgent:
    agent: Agent
    token: str = strawberry.field(description="Shown once: only its hash is stored.")
