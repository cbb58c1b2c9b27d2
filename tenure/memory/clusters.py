"""Which entities a caller sees as one.

A merge moves nothing: records keep the entity that their writer named, and readers join them up. That is why a
merge holds only in its own space, and why undoing one loses nothing.
"""

from collections import defaultdict
from collections.abc import Iterable

from tenure.graph import matches
from tenure.graph.store import Reader
from tenure.graph.view import View
from tenure.ontology.records import Match


class Clusters:
    def __init__(self, merges: Iterable[Match] = ()) -> None:
        self._into: dict[str, str] = {}
        # Spaces may disagree. The earliest merge of an entity stands, and none may close a circle.
        for merge in sorted(merges, key=lambda merge: (merge.known_from, merge.id)):
            if merge.entity_id not in self._into and self.root(merge.into_id) != merge.entity_id:
                self._into[merge.entity_id] = merge.into_id
        self._merged: dict[str, list[str]] = defaultdict(list)
        for id in self._into:
            self._merged[self.root(id)].append(id)

    def root(self, id: str) -> str:
        """The entity that stands for this one."""
        while id in self._into:
            id = self._into[id]
        return id

    def members(self, *ids: str) -> list[str]:
        """These entities, and all that are one with any of them."""
        roots = dict.fromkeys(map(self.root, ids))
        return [member for root in roots for member in (root, *self._merged.get(root, ()))]


async def clusters_of(graph: Reader, view: View, ids: Iterable[str]) -> Clusters:
    """One round trip where nothing is merged, and one more for each step of a chain."""
    merges: dict[str, Match] = {}
    seen: set[str] = set()
    frontier = set(ids)
    while frontier:
        seen |= frontier
        found = await matches.touching(graph, view, list(frontier), merged=True)
        merges |= {merge.id: merge for merge in found}
        frontier = {id for merge in found for id in (merge.entity_id, merge.into_id)} - seen
    return Clusters(merges.values())
