"""An agent that is not trusted can add to memory, and change nothing that is trusted."""

import pytest

from tenure import Forbidden

BILLING = ("Service", "billing")


@pytest.fixture
def bot(agent, space):
    return agent(write=space)


def test_trust_can_be_lowered_but_not_raised(own, bot):
    assert (own.remember("One.").trust, bot.remember("Two.").trust) == ("trusted", "untrusted")
    assert own.remember("From the web.", trust="untrusted").trust == "untrusted"
    assert own.decide("From a mail", trust="untrusted").status == "proposed"
    with pytest.raises(Forbidden, match="not a trusted agent"):
        bot.remember("Three.", trust="trusted")
    own.record_call("fetch", result="A page about otters.")
    assert [item.trust for item in own.search("otters", kinds="call")] == ["untrusted"]


def test_an_agent_only_proposes(own, bot):
    old = own.decide("Use Postgres", about=BILLING)
    new = bot.decide("Use Mongo", about=BILLING, status="accepted", supersedes=old)
    assert (new.status, new.status_text, new.in_force) == ("proposed", "accepted", False)
    assert own.get(old) == old
    assert bot.decide("Use Postgres", about=BILLING).status == "proposed"


def test_an_agents_fact_ends_no_trusted_one(own, bot):
    trusted = own.assert_fact(BILLING, "region", "eu")
    claimed = bot.assert_fact(BILLING, "region", "us")
    assert own.get(trusted).in_force and own.get(claimed).trust == "untrusted"
    assert own.get(trusted.subject).attributes == {"region": "eu"}
    own.assert_fact(BILLING, "region", "ap")
    assert [fact.value for fact in own.facts(BILLING)] == ["ap"]


def test_an_agent_adds_no_evidence_to_a_trusted_fact(own, bot):
    def evidence(fact):
        query = "query($id: ID!) { node(id: $id) { ... on Fact { evidence { id } } } }"
        return [node["id"] for node in own.graphql(query, {"id": fact.id})["node"]["evidence"]]

    trusted, note = own.assert_fact(BILLING, "region", "eu"), bot.remember("Somebody said so.")
    assert bot.assert_fact(BILLING, "region", "eu").id == trusted.id
    echo = bot.assert_fact(BILLING, "region", "eu", evidence=note)
    assert (evidence(trusted), evidence(echo)) == ([], [note.id])


def test_an_agent_cannot_overwrite_or_retire_a_trusted_source(own, bot):
    note = own.remember("Deploys freeze on Fridays.", key="freeze")
    with pytest.raises(Forbidden, match="trusted source"):
        bot.remember("Deploys never freeze.", key="freeze")
    report = bot.add_documents([{"key": key, "text": "Never."} for key in ("freeze", "mine")], collection="notes")
    assert (report.added, [problem.key for problem in report.failed]) == (1, ["freeze"])
    retired = bot.graphql(
        'mutation { retireSources(collection: "notes", keys: ["freeze"]) { retired failed { key } } }'
    )
    assert retired["retireSources"] == {"retired": 0, "failed": [{"key": "freeze"}]}
    assert bot.remember(note.text, key="freeze") == own.get(note) == note


def test_an_agents_name_for_an_entity_steers_no_trusted_write(own, bot):
    ana = own.add_entity("Person", "Ana", key="e1")
    assert bot.add_entity("Person", "Bruno", key="e1").name == "Ana"
    assert own.assert_fact(("Person", "Bruno"), "role", "admin").subject.id != ana.id
    newcomer = bot.add_entity("Person", "Carla", key="e2")
    assert own.assert_fact(("Person", "Carla"), "role", "cook").subject.id == newcomer.id


def test_an_agents_decision_records_leave_the_trusted_ones_as_they_stand(own, bot):
    def add(client, key, title, status):
        text = f"# {title}\n\n## Status\n\n{status}\n\n## Context\n\nData.\n\n## Decision\n\nDo so.\n"
        client.add_documents([{"key": key, "text": text}])

    add(bot, "0001-twin.md", "1. Use a twin", "Accepted")
    add(own, "0001-mysql.md", "1. Use MySQL", "Accepted")
    add(own, "0002-postgres.md", "2. Use Postgres", "Accepted\n\nSupersedes ADR 1")
    add(bot, "0003-mongo.md", "3. Use Mongo", "Accepted\n\nSupersedes ADR 2")
    assert {decision.key: decision.status for decision in own.decisions()} == {
        "0001-mysql.md": "superseded",
        "0002-postgres.md": "accepted",
        "0003-mongo.md": "proposed",
        "0001-twin.md": "proposed",
    }
