"""Bearer tokens. Only a token's hash is stored."""

import base64
import hashlib
import hmac
import secrets
from dataclasses import dataclass

from tenure.errors import Conflict, Unauthenticated
from tenure.graph import agents
from tenure.graph.audiences import Audience
from tenure.graph.requests import Request
from tenure.graph.store import Transaction
from tenure.memory import Memory
from tenure.ontology.grants import Agent
from tenure.ontology.records import Receipt
from tenure.ontology.times import now

RETRY_MINUTES = 10
_UNKNOWN = "The bearer token is not one that this server issued, or it has been rotated or revoked."


@dataclass(frozen=True, slots=True, repr=False)
class Caller:
    """`may_only_repeat` is the id of the request by which this token rotated itself."""

    agent: Agent
    token: str
    ontology_version: int
    may_only_repeat: str | None = None
    audiences: tuple[Audience, ...] | None = None
    outcomes_due: bool = False
    latest: Receipt | None = None


def hash_of(token: str) -> str:
    # A token is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(token.encode()).hexdigest()


async def authenticate(memory: Memory, token: str) -> Caller:
    return await admit(memory, hash_of(token), token)


async def admit(memory: Memory, token_hash: str, shown: str) -> Caller:
    """`shown` is the token, or the secret that stands in for it."""
    found = await agents.by_token(memory.store, token_hash)
    if found is None:
        raise Unauthenticated(_UNKNOWN)
    return Caller(
        found.agent,
        shown,
        found.ontology_version,
        audiences=found.audiences,
        outcomes_due=found.outcomes_due,
        latest=found.latest,
    )


async def rotated(memory: Memory, token: str) -> Caller | None:
    """A caller without grants, if this token has just rotated itself."""
    found = await agents.by_rotated_token(memory.store, hash_of(token))
    if found is None:
        return None
    agent, request_id, ontology_version = found
    return Caller(Agent(id=agent.id, name=agent.name), token, ontology_version, request_id)


def check_retry(caller: Caller, request: Request | None) -> None:
    if caller.may_only_repeat and (request is None or request.id != caller.may_only_repeat):
        raise Unauthenticated(_UNKNOWN)


async def issue(tx: Transaction, caller: Caller, agent_id: str) -> str:
    """Replace the token of a locked agent. Returns the nonce from which `reveal` makes the new one."""
    nonce = secrets.token_hex(32)
    await agents.set_token(tx, agent_id, hash_of(_derive(caller, nonce)), holder=agent_id)
    return nonce


async def renew(tx: Transaction, caller: Caller, request: Request | None) -> str:
    """`issue`, for the caller itself."""
    old = hash_of(caller.token)
    # Asked again under the lock, or a stolen token could outrun its revocation.
    if await agents.by_token(tx, old) is None:
        raise Unauthenticated(_UNKNOWN)
    nonce = await issue(tx, caller, caller.agent.id)
    if request:
        await agents.keep_for_retry(tx, caller.agent.id, old, request.id, now() + RETRY_MINUTES * 60_000_000)
    return nonce


async def reveal(memory: Memory, caller: Caller, nonce: str) -> tuple[Agent, str]:
    token = _derive(caller, nonce)
    found = await agents.by_token(memory.store, hash_of(token))
    if found is None:
        raise Conflict(
            "This request was carried out, but its token has since been replaced, or was given to another token. "
            "Rotate the agent's token, with a new idempotency key."
        )
    return found.agent, token


def _derive(caller: Caller, nonce: str) -> str:
    """A retry must get the same token, which is not stored. The nonce is, and is useless without the caller's."""
    secret = hmac.digest(caller.token.encode(), nonce.encode(), "sha256")
    return f"tnr_{base64.urlsafe_b64encode(secret).decode().rstrip('=')}"
