import hashlib

import pytest

from tenure import Client, Conflict, InvalidInput


def test_a_retry_gives_the_same_working_token(mem, space):
    first, again = (mem.add_agent(space, read=space, idempotency_key=space) for _ in range(2))
    assert first == again
    for name in (space, space.upper(), "Owner"):
        with pytest.raises(Conflict, match="exists"):
            mem.add_agent(name, write="*")
    with Client(mem.url, first.token) as bot:
        assert bot.graphql("{ me { name write } }") == {"me": {"name": space, "write": []}}


@pytest.mark.parametrize("arguments", [{"name": "../up"}, {"name": ""}, {"name": "ok", "read": "en*"}])
def test_a_malformed_agent_is_refused(mem, arguments):
    with pytest.raises(InvalidInput):
        mem.add_agent(**arguments)


def test_only_the_hash_of_a_token_is_kept(server, mem, space, cypher):
    tokens = [server.token, mem.add_agent(space).token]
    everything = repr(cypher("MATCH (n) RETURN n{.*, vector: null}")) + (server.home / "server.log").read_text()
    for token in tokens:
        assert token.removeprefix("tnr_") not in everything
        assert hashlib.sha256(token.encode()).hexdigest() in everything
