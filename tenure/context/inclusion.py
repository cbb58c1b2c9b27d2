"""The items that a caller insists on."""

from collections.abc import Sequence

from tenure.context.items import Explanation, Item, with_rivals, with_standings
from tenure.errors import InvalidInput, NotFound
from tenure.graph import calls, searchables, sources
from tenure.graph.view import View
from tenure.memory import Memory, decisions, histories
from tenure.ontology.records import Fact, Searchable

MAX_INCLUDED = 100


async def included(memory: Memory, view: View, ids: Sequence[str]) -> list[Item]:
    """A source stands for all of its passages."""
    if len(ids) > MAX_INCLUDED:
        raise InvalidInput(f"`include` takes up to {MAX_INCLUDED} ids, not {len(ids)}.")
    records: dict[str, Searchable] = {}
    for id in ids:
        found = [one for one in await _records(memory, view, id) if _is_current(one, view)]
        if not found:
            raise NotFound(f"{id!r:.80} is not the id of a current source, passage, fact, decision or call.")
        records |= {record.id: record for record in found}
    why = Explanation(("include",), (), {})
    items = [Item(record, explanation=why) for record in records.values()]
    periods = await histories.periods_of(memory, view, [one for one in records.values() if isinstance(one, Fact)])
    return with_rivals(await with_standings(memory, view, items), periods, view.as_of)


def _is_current(record: Searchable, view: View) -> bool:
    return record.valid_from <= view.as_of < record.valid_to and record.known_from <= view.known_at < record.known_to


async def _records(memory: Memory, view: View, id: str) -> Sequence[Searchable]:
    match id.partition("_")[0]:
        case "src":
            revisions = [revision.id for revision in (await sources.current(memory.store, view, [id])).values()]
            return sorted(await sources.passages(memory.store, view, revisions), key=lambda passage: passage.start)
        case "dec":
            return [standing.version for standing in (await decisions.standings(memory, view, [id])).values()]
        case "call":
            return await calls.outcomes(memory.store, view, id)
        case "fct":
            stated = [
                one for one in (await searchables.load(memory.store, view, [id])).values() if isinstance(one, Fact)
            ]
            periods = await histories.periods_of(memory, view, stated)
            return [period.fact for period in periods.values() if period.covers(view.as_of)]
        case "psg":
            return list((await searchables.load(memory.store, view, [id])).values())
    return []
