"""Chains of supersession, and the circles that files can make of them."""

from collections.abc import Awaitable, Callable, Iterator

from tenure.graph import decisions
from tenure.graph.decisions import Linked, Neighbour
from tenure.graph.store import Reader
from tenure.graph.view import View
from tenure.memory.standing import Standing, takes_effect
from tenure.ontology.times import FOREVER
from tenure.ontology.vocabulary import Succession

# In each direction.
MAX_CHAIN = 100


async def chain(start: Standing, load: Callable[[list[str]], Awaitable[list[Standing]]]) -> list[Standing]:
    """All that a decision replaced, itself, and all that replaced it, oldest first."""
    found = {start.version.decision_id: (0, start)}
    for step in (-1, 1):
        frontier, place, room = [start], 0, MAX_CHAIN
        while ids := sorted(
            {version.decision_id for one in frontier for version in (one.superseded_by if step > 0 else one.supersedes)}
            - found.keys()
        )[:room]:
            frontier, place, room = await load(ids), place + step, room - len(ids)
            found |= {one.version.decision_id: (place, one) for one in frontier}
    return [one for _, one in sorted(found.values(), key=lambda pair: (pair[0], pair[1].version.valid_from))]


async def without_circles(graph: Reader, view: View, found: dict[str, Linked]) -> dict[str, Linked]:
    """Set aside each supersession that closes a circle and does not lead to a later decision.

    Every circle has one, so its latest decision stands. Nothing more is read unless a decision in the middle
    of a chain is no older than its successor.
    """
    suspects = [id for id, one in found.items() if any(_no_later(one)) and _replaced(one)]
    known, asked, frontier = dict(found), set(suspects), set(suspects)
    while frontier := {id for one in frontier if one in known for id in _replaced(known[one])} - asked:
        asked |= frontier
        if missing := frontier - known.keys():
            known |= await decisions.linked(graph, view, list(missing))
    marked = dict(found)
    for id in suspects:
        behind, audiences = _ancestry(known, id)
        closing = [one for one in _no_later(found[id]) if one.version.decision_id in behind]
        neighbours = tuple(
            one.model_copy(update={"circle": audiences}) if one in closing else one for one in found[id].neighbours
        )
        marked[id] = found[id].model_copy(update={"neighbours": neighbours})
    return marked


def _successors(linked: Linked) -> Iterator[Neighbour]:
    for one in linked.neighbours:
        if one.later and one.relation is Succession.SUPERSEDES and takes_effect(one, linked.version) < FOREVER:
            yield one


def _no_later(linked: Linked) -> Iterator[Neighbour]:
    return (one for one in _successors(linked) if one.version.valid_from <= linked.version.valid_from)


def _replaced(linked: Linked) -> list[str]:
    return [
        one.version.decision_id for one in linked.neighbours if not one.later and one.relation is Succession.SUPERSEDES
    ]


def _ancestry(known: dict[str, Linked], start: str) -> tuple[set[str], tuple[str, ...]]:
    """What a decision has ended, directly or not, and the audiences that say so. A link without force is no step."""
    behind: set[str] = set()
    audiences, waiting = {known[start].version.audience}, [start]
    while waiting:
        new = waiting.pop()
        for old in _replaced(known[new]):
            if old in known and old not in behind:
                links = [one for one in _successors(known[old]) if one.version.decision_id == new]
                if links:
                    behind.add(old)
                    waiting.append(old)
                    audiences |= {links[0].audience, known[old].version.audience}
    return behind, tuple(sorted(audiences))
