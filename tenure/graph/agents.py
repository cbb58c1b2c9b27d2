"""Identities and the hashes of their tokens."""

from tenure.graph.store import Reader, Transaction
from tenure.ontology.grants import Agent
from tenure.ontology.times import now


async def by_token(graph: Reader, token_hash: str) -> tuple[Agent, int] | None:
    """Also the version of the ontology, which every request needs, and would otherwise cost a round trip."""
    found = await graph.column(
        """
        MATCH (:Token {id: $hash})-[:FOR]->(a:Agent) MATCH (s:Store {id: 'tenure'})
        RETURN [properties(a), coalesce(s.ontology_version, 0)]
        """,
        hash=token_hash,
    )
    return (Agent.model_validate(found[0][0]), found[0][1]) if found else None


async def create(tx: Transaction, agent: Agent, author: str) -> bool:
    """False if the name is taken."""
    at = now()
    [created] = await tx.column(
        """
        MERGE (a:Agent {id: $new.id}) ON CREATE SET a = $new, a.author = $author, a.known_from = $at
        SET a.id = a.id
        RETURN a.known_from = $at
        """,
        new=agent.model_dump(),
        author=author,
        at=at,
    )
    return bool(created)


async def set_token(tx: Transaction, agent_id: str, token_hash: str, holder: str) -> None:
    """An agent has one token for each holder, so a new one ends the holder's last."""
    await tx.column(
        """
        MATCH (a:Agent {id: $agent})
        CALL (a) { MATCH (old:Token {holder: $holder})-[:FOR]->(a) WHERE old.id <> $hash DETACH DELETE old }
        MERGE (t:Token {id: $hash}) SET t.holder = $holder
        MERGE (t)-[:FOR]->(a)
        """,
        agent=agent_id,
        hash=token_hash,
        holder=holder,
    )
