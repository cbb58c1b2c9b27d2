"""One step of a walk from entity to entity."""

from collections.abc import Sequence

from tenure.graph.store import Reader
from tenure.graph.view import View
from tenure.ontology.records import Fact


async def links(graph: Reader, view: View, entity_ids: Sequence[str], seen: Sequence[str], limit: int) -> list[Fact]:
    """The facts that join these entities to others and are within their stated dates, latest first."""
    found = await graph.column(
        """
        MATCH (e:Entity)<-[:SUBJECT|OBJECT]-(f)
        WHERE e.id IN $ids AND f.object_id IS NOT NULL AND CURRENT(f) AND NOT f.id IN $seen
        WITH DISTINCT f
        ORDER BY f.valid_from DESC, f.id LIMIT $limit
        RETURN FIELDS(f)
        """,
        view,
        ids=entity_ids,
        seen=seen,
        limit=limit,
    )
    return [Fact.model_validate(fields) for fields in found]
