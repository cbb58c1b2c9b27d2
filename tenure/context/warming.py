"""Neo4j takes up to a second over each statement that is new to it. This spares the first caller that."""

import asyncio

from tenure.graph import decisions, facts, hops, search
from tenure.graph.candidates import Probe
from tenure.graph.search import Matching, Near
from tenure.graph.view import View
from tenure.memory import Memory
from tenure.models.tokens import count_tokens
from tenure.ontology.times import LATEST, now
from tenure.ontology.vocabulary import ItemKind


async def warm_up(memory: Memory) -> None:
    await memory.store.learn_language()
    await asyncio.to_thread(count_tokens, "")
    store, nothing, kinds = memory.store, ["none"], [ItemKind.PASSAGE]
    probe = Probe(await memory.models.embed_query("none"), have=nothing)
    lead = hops.Lead({"none": (1.0, 1.0)}, nothing, 1)
    for audiences in (None, ("none",)):
        view = View(audiences, now(), LATEST)
        await search.by_words(store, view, (), [Matching(kinds, 1, nothing)], nothing)
        await search.by_meaning(store, view, probe, [Near("", kinds, 1)])
        await search.by_meaning_and_names(store, view, probe, [Near("", kinds, 1)], (), lead)
        await hops.through_names(store, view, probe, lead)
        await hops.around_entities(store, view, probe, nothing, 1)
        await hops.at_places(store, view, probe, [("none", 0)])
        await decisions.linked(store, view, nothing)
        await facts.by_subject(store, view, [("none", "none", None)])
