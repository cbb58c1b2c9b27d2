"""One token, narrowed by the server for each customer."""

import asyncio

import httpx2
import pytest

from tenure import AsyncClient, Client, Forbidden, InvalidInput, NotFound


def texts(items):
    return sorted(item.text for item in items)


def test_a_scope_reads_and_writes_its_spaces_alone(mem, space):
    kb, zoe, ken = f"{space}/kb", f"{space}/客户/Zoë Ünal", f"{space}/客户/ken"
    mem.remember("Refunds take five days.", space=kb)
    mem.scoped(write=ken).remember("Ken wants a refund.")
    with mem.scoped(read=[kb], write=zoe) as client:
        assert client.remember("Zoë wants a refund.").space == zoe
    assert texts(client.search("refund")) == ["Refunds take five days.", "Zoë wants a refund."]
    assert [(one.name, one.writable) for one in client.spaces()] == [(kb, False), (zoe, True)]
    assert [one.name for one in client.scoped(read=zoe).spaces()] == [zoe]
    assert mem.scoped().spaces() == []

    wide, names, after = mem.scoped(read=f"{space}/*"), [], None
    for _ in range(3):
        query = "query($after: String) { spaces(first: 1, after: $after) { edges { cursor node { name } } } }"
        [edge] = wide.graphql(query, {"after": after})["spaces"]["edges"]
        names, after = [*names, edge["node"]["name"]], edge["cursor"]
    assert names == [kb, zoe, ken]

    for attempt in (
        lambda: client.remember("No.", space=kb),
        lambda: client.sources(spaces=ken),
        lambda: client.scoped(read=ken).sources(),
        lambda: client.scoped(write=kb).sources(),
        lambda: client.scoped(read="*").sources(),
        lambda: mem.scoped(read="*", write="*").add_agent(space),
        client.agents,
        client.rotate_token,
    ):
        with pytest.raises(Forbidden):
            attempt()


def test_a_scope_gets_no_more_than_its_token(agent, space):
    bot = agent(read=space, write=f"{space}/a/*")
    assert bot.scoped(read=space, write=f"{space}/a/1").remember("Hello.").trust == "untrusted"
    for more in ({"read": f"{space}/*"}, {"write": space}, {"write": f"{space}/a"}):
        with pytest.raises(Forbidden, match="only narrows"):
            bot.scoped(**more).sources()
    with pytest.raises(Forbidden):
        bot.scoped(read=space).rotate_token()
    for name in ("", "a,b", 'a"],"read":["*', "a\r\nb: c", "\ud800", 42):
        with pytest.raises(InvalidInput):
            bot.scoped(write=name).sources()


@pytest.mark.parametrize("header", ["", "kb", "null", '{"read": "kb"}', '{"reads": ["kb"]}'])
def test_a_malformed_header_is_refused_and_not_ignored(server, header):
    headers = {"Authorization": f"Bearer {server.token}", "Tenure-Scope": header}
    answer = httpx2.post(f"{server.url}/graphql", json={"query": "{ me { id } }"}, headers=headers, trust_env=False)
    assert answer.status_code == 400
    assert "Tenure-Scope" in answer.json()["errors"][0]["message"]


@pytest.mark.parametrize("grant", ["read", "write"])
def test_scopes_of_one_token_share_no_receipt_call_key_or_file(agent, space, grant):
    bot = agent(**{grant: f"{space}/*"}, tools="fs.*")
    one, two, same = (bot.scoped(**{grant: f"{space}/{n}"}) for n in (1, 2, 1))
    empty, unscoped = one.context("Is my diagnosis covered?"), bot.context("Which customers owe money?")
    assert empty.items == []
    wrote = one.call_tool("fs.write", {"path": "a.md", "content": "mine"}, context=empty, idempotency_key="k")
    assert wrote.status == "succeeded"
    assert same.get(empty.id).task == bot.get(empty.id).task == "Is my diagnosis covered?"
    assert same.calls() == [wrote]
    assert two.calls() == two.search("mine") == []
    for hidden in (empty.id, unscoped.id, wrote.id):
        with pytest.raises(NotFound):
            two.get(hidden)
    with pytest.raises(NotFound):
        two.record_call("ping", context=empty)
    reads = [client.call_tool("fs.read", {"path": "a.md"}, idempotency_key="k2") for client in (same, two)]
    assert [call.status for call in reads] == ["succeeded", "failed"]


def test_scoped_clients_cost_no_request_and_no_connection(server, space):
    with Client(server.url, server.token) as mem:
        clients = [mem.scoped(write=f"{space}/{n}") for n in range(5000)]
        assert not mem._pools
        for client in clients[:3]:
            with client:
                client.remember("Hello.")
        assert len(mem._pools) == 1
        assert not any(client._pools for client in clients)

    async def ask():
        async with AsyncClient(server.url, server.token) as mem:
            return await asyncio.gather(*(mem.scoped(read=f"{space}/{n}").sources() for n in range(3)))

    assert [source.space for [source] in asyncio.run(ask())] == [f"{space}/{n}" for n in range(3)]


def test_search_across_more_spaces_than_lucene_takes_clauses(mem, agent, space, cypher):
    filled = {f"{space}/c/{name}": f"Parcel zq-{n}7 went missing." for n, name in enumerate(("0", "0750x", "zzz"))}
    for name, text in {**filled, f"{space}/other": "Parcel zq-97 went missing."}.items():
        mem.remember(text, space=name, metadata={"topic": "parcels"})
    cypher(
        """
        UNWIND range(10000, 11499) AS n WITH $space + '/c/' + right(toString(n), 4) AS name
        CREATE (:Audience {id: replace(randomUUID(), '-', ''), space: name, needs: [name]})
        """,
        space=space,
    )
    try:
        long_task = " ".join(f"word{n}" for n in range(600))
        for client in (agent(read=f"{space}/c/*"), mem.scoped(read=f"{space}/c/*")):
            assert len(client.spaces()) == 1503
            assert texts(client.search("lost package")) == sorted(filled.values())
            assert texts(client.search("parcel", where={"topic": "parcels"})) == sorted(filled.values())
            for n, text in enumerate(filled.values()):
                assert client.search(f"zq-{n}7")[0].text == text
            assert "zq-27" in client.context(f"{long_task} zq-27").prompt
        assert texts(mem.scoped(write=f"{space}/c/zzz").search("parcel")) == ["Parcel zq-27 went missing."]
    finally:
        cypher(
            "MATCH (a:Audience) WHERE a.space STARTS WITH $prefix AND NOT a.space IN $filled DELETE a",
            prefix=f"{space}/c/",
            filled=list(filled),
        )
