"""Finds the prompts that gave a decision's title without showing it: they name it as another's successor."""

from collections.abc import Sequence
from dataclasses import dataclass

from tenure.graph import decisions, traces
from tenure.graph.store import Reader
from tenure.graph.view import View
from tenure.memory.chains import without_circles
from tenure.memory.standing import standing
from tenure.ontology.records import Receipt


@dataclass(frozen=True, slots=True)
class Mention:
    """The prompt of `receipt` gave `title` beside the record `beside`."""

    receipt: Receipt
    beside: str
    title: str


async def mentions_of(graph: Reader, version_ids: Sequence[str]) -> list[Mention]:
    """Each standing is worked out as the receipt had it, so a proposal that no prompt named erases nothing."""
    earlier = await traces.predecessors(graph, version_ids) if version_ids else {}
    found = []
    for receipt in await traces.receipts_showing(graph, list(earlier), []) if earlier else ():
        view = View(receipt.drew_on, receipt.as_of, receipt.known_at)
        shown = {id: earlier[id] for id in receipt.shown if id in earlier}
        linked = await without_circles(graph, view, await decisions.linked(graph, view, list(set(shown.values()))))
        for id, decision_id in shown.items():
            if decision_id in linked:
                stood = standing(linked[decision_id], view.as_of)
                named = (*stood.superseded_by, *stood.amended_by)
                found += [Mention(receipt, id, one.title) for one in named if one.id in version_ids]
    return found
