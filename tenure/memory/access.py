"""Turns a caller's grants into a view of the graph."""

from collections.abc import Sequence

from tenure.errors import Forbidden
from tenure.graph import audiences
from tenure.graph.audiences import Audience
from tenure.graph.view import View
from tenure.memory import Memory
from tenure.ontology.grants import Agent, check_grant, covers
from tenure.ontology.times import LATEST, Instant, now


def audience_of(memory: Memory, space: str, also_needs: Sequence[str] = ()) -> Audience:
    needs = tuple(sorted({space, *also_needs}))
    # Without a prefix or an underscore, so that the id is one word in the full-text index.
    return Audience(id=memory.ids.digest("audience", space, needs), space=space, needs=needs)


async def view_for(
    memory: Memory,
    agent: Agent,
    spaces: Sequence[str] | None = None,
    as_of: Instant | None = None,
    known_at: Instant | None = None,
) -> View:
    for space in spaces or ():
        if not covers(agent.readable, check_grant(space)):
            raise Forbidden(f"{agent.name} may not read the space {space!r}.")
    patterns = agent.readable if spaces is None else spaces
    readable = None
    if "*" not in patterns:
        found = await audiences.in_spaces(memory.store, patterns)
        readable = tuple(one.id for one in found if all(covers(agent.readable, need) for need in one.needs))
    return View(readable, now() if as_of is None else as_of, LATEST if known_at is None else known_at)
