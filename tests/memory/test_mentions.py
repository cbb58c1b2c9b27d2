"""A name that is stated after a passage was stored."""

import asyncio
from datetime import UTC, datetime

from tenure import Client
from tenure.graph import dumping
from tenure.graph.store import Store
from tenure.memory import mentions
from tenure.ontology.times import now
from tests.conftest import wait_for

LINKED = """
    MATCH (p:Passage)-[:MENTIONS]->(:Name {space: $space, stated: true, norm: $norm})
    WHERE $norm IN p.names RETURN p.text ORDER BY p.text
"""
RECORD = "# 1. Retry\n\nDate: 2025-01-01\n\n## Status\n\nAccepted\n\n## Decision\n\nThe fare engine retries twice.\n"


def test_earlier_passages_of_its_space_are_linked_at_once(own, mem, cypher, space):
    texts = ["The Fare-Engine is slow.", "The engine sets a fare.", "Ask about tollbooth limits."]
    own.add_documents([{"key": str(number), "text": text} for number, text in enumerate(texts)])
    mem.remember("Our fare engine is another one.", space=f"{space}-other")
    own.add_entity("Service", "fare engine", aliases=["tollbooth"])
    assert cypher(LINKED, space=space, norm="fare engine") == texts[:1]
    assert cypher(LINKED, space=space, norm="tollbooth") == texts[2:]


def test_an_earlier_decision_record_is_about_an_entity_of_a_later_fact(own):
    own.add_documents([{"key": "0001-retry.md", "text": RECORD}])
    then = datetime.now(UTC)
    own.add_entity("Service", "fare engine", trust="untrusted")
    assert own.decisions(about=("Service", "fare engine")) == []
    own.assert_fact(("Service", "fare engine"), "owned_by", ("Team", "Pricing"))
    assert [one.about for one in own.decisions(known_at=then)] == [[]]
    assert [one.key for one in own.decisions(about=("Service", "fare engine"))] == ["0001-retry.md"]


def test_an_export_of_an_earlier_instant_has_none_of_it(own, neo4j, space):
    own.add_documents([{"key": "0001-retry.md", "text": RECORD}])
    then = now()

    async def exported():
        store = Store(neo4j)
        try:
            nodes = [fields async for rows in dumping.nodes(store, None, then) for _, _, fields in rows]
        finally:
            await store.close()
        return {
            one["id"]: (one["names"], one.get("about")) for one in nodes if one.get("space") == space and "names" in one
        }

    before = asyncio.run(exported())
    own.add_entity("Service", "fare engine")
    assert own.decisions(about=("Service", "fare engine"))
    assert asyncio.run(exported()) == before


def test_linking_that_was_cut_short_is_taken_up(inside, server, cypher, space, monkeypatch):
    async def cut_short(*_):
        pass

    monkeypatch.setattr(mentions, "link_new", cut_short)
    with Client(inside[1], server.token) as client:
        client.remember("The fare engine is slow.", space=space)
        client.add_entity("Service", "fare engine", space=space)
    assert wait_for(lambda: cypher(LINKED, space=space, norm="fare engine")) == ["The fare engine is slow."]


def test_a_name_stated_during_an_ingest_is_not_missed(inside, server, mem, cypher, space, monkeypatch):
    real = mentions.known_names

    async def overtaken(*arguments):
        found = await real(*arguments)
        mem.add_entity("Service", "fare engine", space=space)
        return found

    monkeypatch.setattr("tenure.ingest.extraction.known_names", overtaken)
    with Client(inside[1], server.token) as client:
        client.remember("The fare engine is slow.", space=space)
    assert cypher(LINKED, space=space, norm="fare engine") == ["The fare engine is slow."]
