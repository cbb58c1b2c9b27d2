"""The clients against a real server."""

import asyncio
import socket
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from tenure import AsyncClient, Client, InvalidInput, NotFound, Unauthenticated
from tenure.sdk import exchange


def test_every_kind_of_record_comes_back_typed(own, space):
    billing = own.add_entity("Service", "billing", space=space)
    note = own.remember("The billing service deploys on Tuesdays.", space=space)
    fact = own.assert_fact(billing, "owned_by", ("Team", "Payments"), valid_from="2025-01-01", space=space)
    old = own.decide("Use MySQL", rationale="Known.", about=billing, deciders="Ana", space=space)
    new = own.decide("Use Postgres", rationale="Safer.", about=billing, supersedes=old, space=space)
    ctx = own.context("When does billing deploy?", spaces=space)
    call = own.record_call("deploy", {"at": {1}}, error="frozen", context=ctx, space=space)

    assert (fact.object.name, fact.valid_from) == ("Payments", datetime(2025, 1, 1, tzinfo=UTC))
    assert (call.status, call.receipt_id) == ("failed", ctx.id)
    assert [link.id for link in own.get(old).superseded_by] == [new.id]
    assert own.get(ctx.id).prompt == ctx.prompt
    for record in (billing, note, fact, new, call):
        assert type(own.get(record, spaces=space)) is type(record)
    passage = own.get(own.search("Tuesdays", kinds="passage", spaces=space)[0])
    assert (passage.source_id, passage.text) == (note.id, note.text[passage.start : passage.end])
    assert own.facts(billing, "owned_by", spaces=space) == [fact]
    assert own.calls(status="failed", spaces=space) == [call]
    with pytest.raises(NotFound):
        own.get("dec_0")


def test_batches_add_up_and_lists_fetch_every_page(mem, space, monkeypatch):
    monkeypatch.setattr(exchange, "PAGE_SIZE", 30)
    documents = [{"key": f"d{n}", "text": f"Shelf {n} is full."} for n in range(70)]
    assert mem.add_documents(documents, space=space).added == 70
    assert sorted(source.key for source in mem.sources(spaces=space)) == sorted(d["key"] for d in documents)


def test_a_repeat_under_one_key_is_one_call(mem, space):
    ids = [mem.record_call("ping", space=space, idempotency_key=key).id for key in (space, space, None)]
    assert ids[0] == ids[1] != ids[2]


def test_ingest_follows_a_folder(mem, space, tmp_path):
    def sync(**options):
        report = mem.ingest(tmp_path, space=space, **options)
        assert (report.failed, [problem.key for problem in report.skipped]) == ([], ["logo.xyz"])
        return report.added, report.updated, report.unchanged, report.retired

    for name in ("a.md", "b.md", "c.txt", "logo.xyz"):
        (tmp_path / name).write_text(f"This is {name}.")
    seen = []
    assert sync(progress=lambda *counts: seen.append(counts)) == (3, 0, 0, 0)
    assert seen == [(0, 3), (3, 3)]
    (tmp_path / "a.md").write_text("Rewritten.")
    (tmp_path / "b.md").unlink()
    assert sync(prune=True, dry_run=True) == sync(prune=True) == (0, 1, 1, 1)
    assert sync() == (0, 0, 2, 0)
    (tmp_path / "a.md").unlink()
    (tmp_path / "c.txt").unlink()
    with pytest.raises(InvalidInput, match="whole collection"):
        sync(prune=True)
    assert {source.key for source in mem.sources(spaces=space)} == {"a.md", "c.txt"}


def test_identities_and_the_homes_own_url(server, mem, space, monkeypatch):
    agent = mem.add_agent(f"bot-{space}", read=space, write=space)
    with socket.socket() as dead_proxy:
        dead_proxy.bind(("127.0.0.1", 0))
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{dead_proxy.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "")
        monkeypatch.setenv("TENURE_HOME", str(server.home))
        with Client(server.url, agent.token) as bot, Client(server.url) as owner:
            assert bot.graphql("{ me { name } }") == {"me": {"name": agent.name}}
            assert owner.graphql("{ me { operator } }") == {"me": {"operator": True}}
    with pytest.raises(Unauthenticated), Client(server.url, "tnr_wrong") as stranger:
        stranger.tools()


def test_threads_and_event_loops(server, mem, space):
    with ThreadPoolExecutor(4) as pool:
        notes = set(pool.map(lambda n: mem.remember(f"Note {n}.", space=space).id, range(8)))
    client = AsyncClient(server.url, server.token)

    async def listed():
        # The sync client is called inside a running loop, as it is in a notebook.
        assert await client.sources(spaces=space) == mem.sources(spaces=space)
        return {source.id for source in await client.sources(spaces=space)}

    async def listed_and_closed():
        async with client:
            return await listed()

    assert asyncio.run(listed()) == asyncio.run(listed_and_closed()) == notes
