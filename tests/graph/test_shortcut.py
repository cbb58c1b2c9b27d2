import asyncio
import uuid
from contextlib import asynccontextmanager
from dataclasses import replace
from urllib.parse import urlsplit

import pytest
from neo4j.exceptions import ClientError

from benchmarks.faults.relay import relay_to
from tenure import Client, SetupError, Unavailable
from tenure.graph import lineage, shortcut
from tenure.graph import store as stores
from tenure.graph.store import Store
from tenure.ontology.records import Receipt

ECHO = "REPEATABLE RETURN @value"
SLOW = "REPEATABLE UNWIND range(1, 3000) AS a UNWIND range(1, 3000) AS b RETURN sum(a % b)"
# The user agent of the connection that runs this very statement.
SENDER = """REPEATABLE
    SHOW TRANSACTIONS YIELD connectionId AS id, parameters WHERE parameters.mark = $mark
    CALL dbms.listConnections() YIELD connectionId, userAgent WHERE connectionId = id
    RETURN userAgent
"""


def with_store(endpoint, work):
    async def run():
        store = Store(endpoint)
        try:
            return await work(store)
        finally:
            await store.close()

    return asyncio.run(run())


@asynccontextmanager
async def relayed(endpoint):
    async with relay_to(urlsplit(endpoint.uri).port) as relay:
        store = Store(replace(endpoint, uri=f"bolt://127.0.0.1:{relay.port}"))
        try:
            yield store, relay
        finally:
            await store.close()


async def next_connection(store):
    await store.column(ECHO, value=0)
    [(connection, _)] = store._shortcut._idle
    return connection


async def is_short(store, statement=SENDER):
    [sender] = await store.column(statement, mark=uuid.uuid4().hex)
    return sender == shortcut.USER_AGENT


def test_only_a_repeatable_statement_on_a_direct_address_takes_the_shortcut(neo4j):
    assert with_store(neo4j, is_short)
    assert not with_store(neo4j, lambda store: is_short(store, SENDER.removeprefix("REPEATABLE")))
    assert not with_store(replace(neo4j, uri=neo4j.uri.replace("bolt:", "neo4j:")), is_short)


@pytest.mark.parametrize(
    "value",
    [
        None,
        [True, 0, -(2**63), 2**63 - 1, 0.1, "", "\x00'\"Zürich 東京 🙂"],
        {"a": {"b": [[], {}]}},
        pytest.param("é" * 200_000, id="many chunks"),
    ],
)
def test_values_come_back_as_they_went(neo4j, value):
    async def work(store):
        return await store._shortcut.column("RETURN $value", {"value": value})

    assert with_store(neo4j, work) == [value]


def test_messages_of_every_length_around_a_chunks_arrive(neo4j, monkeypatch):
    monkeypatch.setattr(shortcut, "_ANSWER_SECONDS", 20)

    async def work(store):
        for size in range(65_450, 65_540):
            assert await store._shortcut.column("RETURN $value", {"value": "x" * size}) == ["x" * size]

    with_store(neo4j, work)


@pytest.mark.parametrize("count", [0, 1, 5000])
def test_every_row_comes_back(neo4j, count):
    found = with_store(neo4j, lambda store: store._shortcut.column("UNWIND range(1, $n) AS n RETURN n", {"n": count}))
    assert found == list(range(1, count + 1))


def test_a_failure_after_some_rows_raises_the_drivers_error_and_spoils_nothing(neo4j):
    async def work(store):
        used = await next_connection(store)
        with pytest.raises(ClientError, match="by zero"):
            await store.column("REPEATABLE UNWIND [2, 1, 0] AS n RETURN 2 / n")
        assert not used.is_open
        assert await store.column(ECHO, value=7) == [7]
        assert await is_short(store)

    with_store(neo4j, work)


@pytest.mark.parametrize(
    ("change", "named"), [({"user": "nobody"}, "TENURE_NEO4J_USER"), ({"database": "absent"}, "TENURE_NEO4J_DATABASE")]
)
def test_a_wrong_setting_is_named(neo4j, change, named):
    async def work(store):
        # Often enough for Neo4j to lock the user out.
        for _ in range(6):
            with pytest.raises(SetupError, match=named):
                await store.column(ECHO, value=1)

    with_store(replace(neo4j, **change), work)


def test_a_server_that_speaks_another_bolt_is_not_asked_again_at_once(neo4j):
    greetings = []

    async def refuse(reader, writer):
        greetings.append(await reader.readexactly(20))
        writer.write(bytes(4))
        writer.close()

    async def work():
        async with await asyncio.start_server(refuse, "127.0.0.1", 0) as other:
            direct = shortcut.Shortcut(replace(neo4j, uri=f"bolt://127.0.0.1:{other.sockets[0].getsockname()[1]}"))
            return [await direct.column("RETURN 1", {}) for _ in range(3)]

    assert asyncio.run(work()) == [None] * 3
    assert len(greetings) == 1


def test_callers_at_once_each_get_their_own_answer(neo4j):
    values = range(3 * shortcut.MOST_CONNECTIONS)

    async def work(store):
        for _ in range(3):
            found = await asyncio.gather(*(store.column(ECHO, value=value) for value in values))
            assert found == [[value] for value in values]
        assert len(store._shortcut._idle) == shortcut.MOST_CONNECTIONS

    with_store(neo4j, work)


def test_the_answer_to_a_cancelled_statement_goes_to_no_other(neo4j):
    async def work(store):
        used = await next_connection(store)
        cancelled = asyncio.create_task(store.column(ECHO, value="for another"))
        await asyncio.sleep(0)
        cancelled.cancel()
        with pytest.raises(asyncio.CancelledError):
            await cancelled
        assert not used.is_open
        assert [await store.column(ECHO, value=value) for value in (1, 2)] == [[1], [2]]

    with_store(neo4j, work)


def test_silence_is_reported_and_not_waited_for_twice(neo4j, monkeypatch):
    async def work(store):
        used = await next_connection(store)
        with monkeypatch.context() as patch, pytest.raises(Unavailable, match="did not answer"):
            patch.setattr(shortcut, "_ANSWER_SECONDS", 0.001)
            await store.column(SLOW)
        assert not used.is_open
        assert await store.column(ECHO, value=1) == [1]

    with_store(neo4j, work)


def test_a_cut_connection_is_unavailable_only_while_neo4j_is(neo4j):
    async def work():
        async with relayed(neo4j) as (store, relay):
            assert await is_short(store)
            relay.close()
            with pytest.raises(Unavailable):
                await store.column(ECHO, value=1)
            relay.closed = False
            assert await is_short(store)

    asyncio.run(work())


def test_a_receipt_whose_answer_is_lost_is_stored_once(neo4j, server, cypher):
    id = f"rcp_{uuid.uuid4().hex[:24]}"
    receipt = Receipt(id=id, author="someone", known_from=1, task="Lost?", as_of=1, known_at=1)

    async def work():
        async with relayed(neo4j) as (store, relay):
            relay.loses = lambda sent: id.encode() in sent and not relay.lost
            await lineage.create_receipt(store, receipt, None)
            return relay.lost

    assert asyncio.run(work()) == 1
    assert cypher("MATCH (r:Receipt {id: $id}) WITH r, r.task AS task DELETE r RETURN task", id=id) == ["Lost?"]


def test_a_context_needs_the_driver_for_none_of_its_usual_statements(inside, own, space, server, monkeypatch):
    memory, url = inside
    own.remember("The Aurora pipeline runs nightly.", space=space)
    answered, column = [], memory.store._shortcut.column

    async def noting(cypher, parameters):
        found = await column(cypher, parameters)
        answered.append(found is not None)
        return found

    monkeypatch.setattr(memory.store._shortcut, "column", noting)
    with Client(url, server.token) as client:
        assert "nightly" in client.context("When does the Aurora pipeline run?", spaces=[space]).prompt
    assert len(answered) >= 5
    assert all(answered)


def test_the_version_is_left_out_only_where_it_is_the_default(neo4j, monkeypatch):
    own_text = (
        "REPEATABLE SHOW TRANSACTIONS YIELD currentQuery, parameters WHERE parameters.mark = $mark RETURN currentQuery"
    )

    async def names_version(store):
        await store.learn_language()
        [sent] = await store.column(own_text, mark=uuid.uuid4().hex)
        return sent.startswith("CYPHER 25")

    assert not with_store(neo4j, names_version)
    # As on a server whose default is Cypher 5.
    bound = stores._bound
    monkeypatch.setattr(stores, "_bound", lambda text, *rest: bound(text.replace("VERSION", "VERSION CYPHER 5"), *rest))
    assert with_store(neo4j, names_version)
