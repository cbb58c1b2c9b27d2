"""An answer depends only on what the caller may read."""

from datetime import UTC, datetime

import pytest

from tenure import Forbidden, InvalidInput, NotFound

SAM = ("Person", "Sam")
EVERYTHING = """{
  entities { nodes { id name key aliases attributes decisions { nodes { id } }
    facts(history: true) { nodes { id validTo evidence { id } } } incomingFacts(history: true) { nodes { id } } } }
  sources { nodes { id passages { nodes { id mentions { nodes { id name aliases } } } } } }
  decisions { nodes { id status supersededBy { id } amendedBy { id } evidence { id } receipt { id } } }
  calls { nodes { id } }
  search(query: "Sam zebra manager") { id text status }
  context(task: "Sam zebra manager") { prompt }
}"""


def test_the_last_context_can_be_cited_only_by_who_may_read_it(mem, agent, space):
    bot = agent(read=f"{space}/pay", write=f"{space}/own", tools="fs.*")
    mem.remember("Sam earns 90,000.", space=f"{space}/pay")
    ctx = bot.context("What does Sam earn?")
    with pytest.raises(NotFound):
        bot.scoped(read=f"{space}/pay", write=f"{space}/own").call_tool("fs.list", context=ctx)
    call = bot.call_tool("fs.list", context=ctx)
    assert (call.receipt_id, agent(read=f"{space}/own").calls()) == (ctx.id, [])
    mem.update_agent(mem.get(ctx.id).agent, read=[])
    with pytest.raises(NotFound):
        bot.call_tool("fs.list", context=ctx)


def test_a_write_in_another_space_changes_no_answer(agent, space):
    here, there = f"{space}/here", f"{space}/there"
    reader, both = agent(write=here, trusted=True), agent(write=f"{space}/*", trusted=True)
    note = reader.remember("Sam is the manager of the Lisbon office.")
    reader.assert_fact(SAM, "reports_to", ("Person", "Ana"), valid_from="2025-01-01")
    hired = reader.decide("Make Sam a manager", about=SAM)
    before = reader.graphql(EVERYTHING)

    secret = both.remember("Sam feeds the zebra.", space=there)
    hidden = [
        secret,
        both.get(both.search("zebra", spaces=there)[0]),
        both.add_entity("Person", "Zebra Keeper", space=there),
        both.assert_fact(SAM, "reports_to", ("Person", "Zebra Keeper"), evidence=note, space=there),
        both.decide("Send Sam to the zebra", about=SAM, supersedes=hired, space=there),
        both.record_call("feed", {"who": "Sam"}, error="zebra bit", space=there),
        both.context("Sam and the zebra"),
    ]
    both.add_entity("Person", "SAM", attributes={"role": "zebra keeper"}, space=there)
    both.add_entity("Person", "Sam", key="zebra", space=there)

    assert reader.graphql(EVERYTHING) == before
    assert (both.get(hired).status, reader.get(hired).status) == ("superseded", "accepted")
    assert both.get(hired, spaces=here).status == "accepted"
    assert reader.entities(name="Zebra Keeper") == reader.facts(("Person", "Zebra Keeper")) == []
    for record in hidden:
        assert both.get(record).id == record.id
        with pytest.raises(NotFound) as refused:
            reader.get(record)
        absent = record.id[:-4] + "none"
        with pytest.raises(NotFound) as missing:
            reader.get(absent)
        assert str(refused.value).replace(record.id, absent) == str(missing.value)
    for link in ({"evidence": secret}, {"about": hidden[2]}, {"supersedes": hidden[4]}, {"context": hidden[6]}):
        with pytest.raises(NotFound):
            reader.decide("Refer to it", **link)


def test_grants_are_checked(agent, mem, space):
    mem.remember("The gate code changed.", space=f"{space}/a")
    mem.remember("The gate code leaked.", space=f"{space}-next")
    reader, nobody = agent(read=f"{space}/*"), agent()
    assert [source.space for source in reader.sources()] == [f"{space}/a"]
    assert nobody.sources() == nobody.entities() == nobody.search("gate code") == nobody.context("gate").items == []
    for attempt in (
        lambda: reader.remember("No.", space=f"{space}/a"),
        lambda: reader.sources(spaces=f"{space}-next"),
        lambda: reader.search("gate", spaces="*"),
        lambda: reader.record_call("ping", space=f"{space}/a"),
        lambda: reader.add_agent("helper"),
    ):
        with pytest.raises(Forbidden):
            attempt()
    with pytest.raises(InvalidInput, match="not a space name"):
        mem.remember("No.", space="a/*")


def test_what_cites_a_context_needs_the_spaces_that_it_drew_on(agent, mem, space):
    payroll = f"{space}-payroll"
    mem.remember("Sam's salary rises to 90,000 in May.", space=payroll)
    actor, peer, outsider = agent(read=payroll, write=space), agent(read=[space, payroll]), agent(read=space)
    ctx = actor.context("When does Sam's salary rise?")
    assert "90,000" in ctx.prompt
    with pytest.raises(NotFound):
        peer.get(ctx.id)
    assert mem.get(ctx.id).prompt == ctx.prompt

    records = [
        actor.record_call("pay", {"salary": 90_000}, error="too early", context=ctx),
        actor.decide("Raise Sam's salary", about=SAM, context=ctx),
        actor.assert_fact(SAM, "role", "senior on a higher salary", context=ctx),
    ]
    assert peer.get(ctx.id).prompt == ctx.prompt
    for record in records:
        assert peer.get(record).receipt_id == ctx.id
    for id in (ctx.id, *records):
        with pytest.raises(NotFound):
            outsider.get(id)
    assert outsider.calls() == outsider.decisions() == outsider.entities() == outsider.search("salary") == []

    # The need passes on through a context that shows only the call.
    second = actor.context("pay salary too early", kinds="call", spaces=space)
    assert [item.id for item in second.items] == [records[0].id]
    actor.record_call("pay", context=second)
    plain = actor.record_call("ping")
    assert outsider.calls(known_at=datetime.now(UTC)) == [plain]
