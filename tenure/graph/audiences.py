"""Audiences: the sets of spaces that a reader must hold."""

from collections.abc import Sequence

from tenure.graph.store import Reader, Transaction
from tenure.ontology.records import Shape


class Audience(Shape):
    id: str
    space: str
    needs: tuple[str, ...]


async def ensure(tx: Transaction, audience: Audience) -> None:
    await tx.column("MERGE (a:Audience {id: $new.id}) ON CREATE SET a = $new", new=audience.model_dump())


async def in_spaces(graph: Reader, patterns: Sequence[str]) -> list[Audience]:
    """The audiences of the spaces that these grants cover."""
    found = await graph.column(
        """
        CALL () {
            MATCH (a:Audience) WHERE a.space IN $exact RETURN a
            UNION
            UNWIND $prefixes AS prefix MATCH (a:Audience) WHERE a.space STARTS WITH prefix RETURN a
        }
        RETURN collect(properties(a))
        """,
        exact=[pattern for pattern in patterns if not pattern.endswith("*")],
        prefixes=[pattern[:-1] for pattern in patterns if pattern.endswith("*")],
    )
    return [Audience.model_validate(audience) for audience in found[0]]


async def needs(graph: Reader, ids: Sequence[str]) -> list[str]:
    return await graph.column(
        "MATCH (a:Audience) WHERE a.id IN $ids UNWIND a.needs AS space RETURN DISTINCT space", ids=ids
    )
