"""Erasure where it meets corrections, supersession and scoped clients."""

import uuid

import pytest

from tenure import Forbidden, NotFound

BILLING = ("Service", "billing")


@pytest.fixture
def secret():
    return f"zebra{uuid.uuid4().hex[:10]}"


@pytest.fixture
def holding(cypher, space, secret):
    """The ids of the space's records that hold the secret."""
    statement = """
        MATCH (n {space: $space})
        WHERE any(text IN [n.text, n.title, n.rationale, n.reason, n.content] WHERE text CONTAINS $secret)
        RETURN n.id
    """
    return lambda: cypher(statement, space=space, secret=secret)


def test_a_fact_whose_date_was_corrected_still_rests_on_its_source(own, secret, holding):
    note = own.remember(f"billing runs in {secret}.", key="region")
    context = own.context("Where does billing run?")
    first = own.assert_fact(BILLING, "region", secret, valid_from="2025-01-01", evidence=note, context=context)
    redated = own.correct_fact(first, valid_from="2025-02-01")
    assert (own.why(redated).sources, redated.receipt_id) == ([note], context.id)
    assert redated.id in [fact.id for fact in own.impact(note).facts]
    other = own.correct_fact(own.assert_fact(BILLING, "version", "1", evidence=note), "2")
    assert own.why(other).sources == []

    assert holding()
    own.forget(key="region")
    assert holding() == []
    assert [fact.id for fact in own.facts(BILLING, history=True)] == [other.id]
    assert own.get(context.id).prompt == ""


def test_a_prompt_that_only_named_a_successor_counts_as_showing_it(mem, own, agent, space, secret, holding):
    old = own.decide("Use MySQL")
    proposal = agent(write=space).decide("Use a spreadsheet", supersedes=old)
    earlier = own.context("MySQL", budget=45, include=old)
    kept, copy = own.record_call("plan", {"step": 1}, context=earlier), own.remember(earlier.prompt)
    own.forget(key=proposal.id)
    own.decide(f"Use {secret}", supersedes=old, evidence=own.remember("A memo.", key="memo"))
    context = own.context("MySQL", budget=100, include=old, kinds="call")
    assert secret in context.prompt and [item.id for item in context.items] == [old.id]
    own.remember(context.prompt)
    call = own.record_call("plan", {"prompt": context.prompt}, context=context)
    elsewhere = agent(read=space, write=f"{space}-other")
    far = elsewhere.record_call("plan", {"to": secret}, context=elsewhere.context("x", 99, include=old, kinds="fact"))

    own.forget(key="memo")
    assert (own.get(call).arguments, own.get(kept).arguments) == (None, {"step": 1})
    assert (own.sources(), holding()) == ([copy], [])
    mem.forget(key="memo", space=space)
    assert elsewhere.get(far).arguments is None


def test_a_forgotten_successor_is_found_beside_the_passages_of_a_record(own, secret, tmp_path):
    (tmp_path / "0001-mysql.md").write_text("# 1. Use MySQL\n\n## Status\n\nAccepted\n\n## Decision\n\nWe use MySQL.")
    (tmp_path / "0002-next.md").write_text(
        f"# 2. Use {secret}\n\n## Status\n\nAccepted\n\nSupersedes [1](0001-mysql.md)\n\n## Decision\n\nWe move."
    )
    own.ingest(tmp_path, collection="adr")
    context = own.context("MySQL", include=own.sources(key="0001-mysql.md"), kinds="fact")
    assert secret in context.prompt
    call = own.record_call("plan", {"to": secret}, context=context)
    own.forget(key="0002-next.md")
    assert own.get(call).arguments is None


def test_a_fact_a_decision_and_a_call_are_forgotten_by_id(own, agent, space, secret, holding):
    fact = own.assert_fact(BILLING, "region", secret)
    decision = own.decide("Rotate the password", rationale=f"It was {secret}.", status="proposed")
    own.record_outcome(own.accept_decision(decision), "worked", reason=f"{secret} is dead")
    call = own.record_call("login", {"password": secret})
    citing = own.record_call("note", {"saw": secret}, context=own.context("Rotate the password", kinds="decision"))
    with pytest.raises(NotFound):
        agent(write=f"{space}-other", trusted=True).forget(key=fact.id)
    with pytest.raises(Forbidden):
        agent(read=space, write=f"{space}-other", trusted=True).forget(key=fact.id)

    assert own.forget(key=fact.id).erased["facts"] == 1
    assert {"decisions": 1, "assessments": 1}.items() <= own.forget(key=decision.key).erased.items()
    assert own.forget(key=call.id).erased["payloads"] == 2
    assert (holding(), own.decisions(), own.entities()) == ([], [], [])
    assert [own.get(one).arguments for one in (call, citing)] == [None, None]
    assert own.forget(key=call.id).erased == {}


def test_a_customers_tasks_go_with_their_space_whatever_they_showed(agent, space):
    app = agent(write=f"{space}/*", trusted=True)
    app.remember("Refunds take five days.", space=f"{space}/kb")
    asked = [app.scoped(read=f"{space}/kb", write=f"{space}/{n}").context(f"Refund card {n}") for n in (1, 2)]
    assert app.forget_space(f"{space}/1").erased == {"tasks": 1}
    assert [app.get(one).task for one in asked] == [None, "Refund card 2"]
