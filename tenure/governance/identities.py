"""The owner, agents and their bearer tokens. Only a token's hash is stored."""

import base64
import hashlib
import hmac
import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass

from tenure.errors import Conflict, Forbidden, InvalidInput, Unauthenticated
from tenure.graph import agents
from tenure.graph.requests import Request
from tenure.graph.store import Transaction
from tenure.memory import Memory
from tenure.memory.writing import once
from tenure.ontology.grants import Agent, check_grant

OWNER = "owner"
_AGENT_NAME = re.compile(r"\w(?:[\w.@-]| (?=\w)){0,99}")


@dataclass(frozen=True, slots=True, repr=False)
class Caller:
    agent: Agent
    token: str
    ontology_version: int


def _hash(token: str) -> str:
    # A token is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(token.encode()).hexdigest()


async def authenticate(memory: Memory, token: str) -> Caller:
    found = await agents.by_token(memory.store, _hash(token))
    if found is None:
        raise Unauthenticated("The bearer token is not one that this server issued.")
    agent, ontology_version = found
    return Caller(agent, token, ontology_version)


async def admit_owner(memory: Memory, token: str, home: str) -> Agent:
    """Several homes may share a store. Each holds one token for the owner."""
    everything = ("*",)
    owner = Agent(
        id=memory.ids.of("agt", OWNER),
        name=OWNER,
        read=everything,
        write=everything,
        tools=everything,
        trusted=True,
        operator=True,
    )

    async def work(tx: Transaction) -> None:
        await agents.create(tx, owner, OWNER)
        await agents.set_token(tx, owner.id, _hash(token), holder=memory.ids.digest(home))

    await memory.store.transact(work)
    return owner


async def add_agent(
    memory: Memory,
    caller: Caller,
    request: Request | None,
    name: str,
    *,
    read: Sequence[str],
    write: Sequence[str],
    tools: Sequence[str],
    trusted: bool,
) -> tuple[Agent, str]:
    if not caller.agent.operator:
        raise Forbidden(f"Only an operator can add agents, and {caller.agent.name} is not one.")
    if not _AGENT_NAME.fullmatch(name):
        raise InvalidInput(f"{name!r:.80} is not an agent's name. Use up to 100 letters, digits and any of _ - . @")
    agent = Agent(
        id=memory.ids.of("agt", name.casefold()),
        name=name,
        read=tuple(map(check_grant, read)),
        write=tuple(map(check_grant, write)),
        tools=tuple(tools),
        trusted=trusted,
    )

    async def work(tx: Transaction) -> str:
        if not await agents.create(tx, agent, caller.agent.name):
            raise Conflict(f"An agent called {name!r} exists. Use its token, or choose another name.")
        nonce = secrets.token_hex(32)
        await agents.set_token(tx, agent.id, _hash(_derive(caller, nonce)), holder=agent.id)
        return nonce

    return agent, _derive(caller, await once(memory, request, work))


def _derive(caller: Caller, nonce: str) -> str:
    """A retry must get the same token, which is not stored. The nonce is, and is useless without the caller's."""
    secret = hmac.digest(caller.token.encode(), nonce.encode(), "sha256")
    return f"tnr_{base64.urlsafe_b64encode(secret).decode().rstrip('=')}"
