"""What is said of a decision after it was made: a new status, and how it turned out."""

from collections.abc import Sequence

from tenure.graph import searchables
from tenure.graph.store import Transaction
from tenure.graph.view import View
from tenure.ontology.records import Assessment, DecisionVersion
from tenure.ontology.times import FOREVER


async def lock(tx: Transaction, decision_ids: Sequence[str]) -> None:
    await tx.column("UNWIND $ids AS id MATCH (d:Decision {id: id}) SET d.id = d.id", ids=sorted(decision_ids))


async def current(tx: Transaction, decision_id: str) -> DecisionVersion | None:
    found = await tx.column(
        "MATCH (:Decision {id: $id})<-[:OF]-(v:DecisionVersion) WHERE v.known_to = $forever RETURN FIELDS(v)",
        id=decision_id,
        forever=FOREVER,
    )
    return DecisionVersion.model_validate(found[0]) if found else None


async def revise(tx: Transaction, old_id: str, new: DecisionVersion) -> None:
    """Replace a version with one of the same text, which takes over its edges and what the indexes hold of it."""
    await tx.column(
        """
        MATCH (old:Searchable {id: $old})
        CREATE (new:Searchable:DecisionVersion) SET new = old{.*, id: $new.id, vector: null}, new += $new
        WITH old, new
        CALL (old, new) {
            FILTER old.vector IS NOT NULL
            CALL db.create.setNodeVectorProperty(new, 'vector', old.vector)
        }
        MATCH (old)-[link]->(target)
        CREATE (new)-[copy:$(type(link))]->(target) SET copy = properties(link)
        """,
        old=old_id,
        new=new.model_dump(),
    )
    await searchables.retire(tx, [old_id], new.known_from)


async def trust_links(tx: Transaction, view: View, accepted: DecisionVersion, author: str) -> None:
    """Replace a proposal's untrusted links with trusted ones, as far as whoever accepts it can see where they lead."""
    await tx.column(
        """
        MATCH (new:Decision {id: $id})-[link:FOLLOWS {trust: 'untrusted', known_to: $forever}]->(old:Decision)
        WHERE EXISTS { (old)<-[:OF]-(v) WHERE READABLE(v) }
        CREATE (new)-[copy:FOLLOWS]->(old)
        SET copy = link{.*, trust: 'trusted', author: $author, known_from: $at}, link.known_to = $at
        """,
        view,
        id=accepted.decision_id,
        author=author,
        at=accepted.known_from,
        forever=FOREVER,
    )


async def superseded(tx: Transaction, view: View, decision_ids: Sequence[str]) -> list[str]:
    """What these decisions supersede, or would if they were adopted."""
    return await tx.column(
        """
        MATCH (d:Decision)-[link:FOLLOWS {relation: 'supersedes'}]->(old:Decision)<-[:OF]-(v)
        WHERE d.id IN $ids AND KNOWN(link) AND KNOWN(v)
        RETURN DISTINCT old.id
        """,
        view,
        ids=decision_ids,
    )


async def assess(tx: Transaction, assessment: Assessment) -> None:
    await tx.column(
        "MATCH (d:Decision {id: $new.decision_id}) CREATE (d)<-[:ASSESSES]-(a:Assessment) SET a = $new",
        new=assessment.model_dump(),
    )
