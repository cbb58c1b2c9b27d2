from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from tenure import InvalidInput, NotFound

BILLING, PAYMENTS = ("Service", "billing"), ("Team", "Payments")


def ids(records):
    return [record.id for record in records]


@pytest.fixture
def story(own):
    """A message supports a fact, which leads to a decision, a call, and a second call."""
    own.add_conversation("chat", [{"key": "m", "speaker": "Ana", "text": "Billing runs in Dublin."}])
    [source] = own.sources()
    fact = own.assert_fact(BILLING, "region", "Dublin", evidence=source)
    seen = own.context("Where is it?", include=fact, kinds="fact")
    decision = own.decide("Keep backups in Ireland", context=seen)
    call = own.record_call("backup", {}, context=own.context("Back up", include=decision, kinds="decision"))
    retry = own.record_call("verify", {}, context=own.context("Check", include=call, kinds="call"))
    own.decide("Paint the office")
    return SimpleNamespace(source=source, fact=fact, seen=seen, decision=decision, call=call, retry=retry)


def test_why_leads_back_to_what_was_shown_then(own, story):
    own.add_conversation("chat", [{"key": "m", "speaker": "Bo", "text": "Billing runs in Paris."}])
    own.retract_fact(story.fact)
    own.deprecate_decision(story.decision)
    grounds = own.why(story.retry)
    assert ids([*grounds.calls, *grounds.decisions, *grounds.facts]) == ids([story.call, story.decision, story.fact])
    assert (grounds.sources, grounds.authors) == ([story.source], [story.fact.author, "Ana"])
    assert grounds.facts[0].retracted_at and grounds.receipts[-1].prompt == story.seen.prompt
    assert (grounds.decisions[0].status, grounds.receipts[1].items[0].status) == ("deprecated", "accepted")
    assert [step.relation for step in grounds.steps] == ["cites", "showed"] * 3 + ["evidence"]
    assert [(found.truncated, len(found.steps)) for found in (own.why(story.retry, n) for n in (6, 7))] == [
        (True, 6),
        (False, 7),
    ]

    impact = own.impact(story.source)
    assert ids([*impact.facts, *impact.decisions, *impact.calls]) == ids(
        [story.fact, story.decision, story.call, story.retry]
    )
    assert {(one.record, one.basis) for one in impact.steps} == {(one.record, one.basis) for one in grounds.steps}
    assert ids(own.impact(story.decision).calls) == ids(impact.calls)
    assert own.impact(story.source, known_at=story.decision.recorded_at).calls == []
    with pytest.raises(InvalidInput):
        own.impact(story.source, 0)


def test_a_walk_survives_circles_and_forgotten_records(own, story):
    again = own.assert_fact(BILLING, "region", "Dublin", context=story.seen)
    assert ids(own.why(again).receipts) == [story.seen.id]
    assert own.why(again, known_at=again.recorded_at).receipts == []
    assert len(own.impact(again).calls) == 2
    own.forget(story.source.key)
    grounds = own.why(story.decision)
    assert ([(one.task, one.items) for one in grounds.receipts], grounds.facts) == ([(None, [])], [])
    assert ids(own.impact(story.decision).calls) == ids([story.call, story.retry])


def test_a_passage_is_followed_through_edits_and_hidden_records_leave_no_trace(own, agent, space):
    both = agent(read=space, write=f"{space}-secret", trusted=True)
    note = own.remember("Refunds take ten days.", key="refunds")
    context = both.context("How long do refunds take?")
    [passage] = context.items
    secret = both.decide("Delay refunds", context=context)
    edited = own.remember("Refunds take ten days.", key="refunds", metadata={"checked": True})
    public = own.decide("Say so on the site", evidence=edited)
    assert {one.id for one in both.impact(passage).decisions} == {secret.id, public.id}
    assert (ids(both.why(secret).passages), both.why(secret).sources) == ([passage.id], [note])

    seen = own.impact(note, limit=1)
    assert (ids(seen.decisions), len(seen.steps), seen.truncated) == ([public.id], 1, False)
    assert seen.authors == [public.author]
    for ask in (own.why, own.impact):
        for hidden in (secret, context):
            with pytest.raises(NotFound):
                ask(hidden)


def test_experts_by_what_they_wrote_decided_and_own(own, agent, space):
    def said(client, speaker, days_ago=0, text="The billing queue is slow."):
        at = datetime.now(UTC) - timedelta(days=days_ago)
        client.add_conversation(speaker, [{"key": "m", "speaker": speaker, "text": text, "at": at.isoformat()}])

    said(own, "Early", 365)
    own.assert_fact(BILLING, "owned_by", PAYMENTS, valid_from="2020-01-01")
    own.assert_fact(("Person", "Mia"), "member_of", PAYMENTS)
    own.assert_fact(("Person", "Gone"), "member_of", PAYMENTS, valid_from="2018-01-01", valid_to="2019-01-01")
    own.decide("Shard it", about=("Service", "invoicer"), deciders="Dee")
    own.merge(("Service", "invoicer"), BILLING)
    own.add_documents([{"key": "run.md", "text": "---\nauthor: Wes Ito\n---\n# Runbook\n\nRestart billing twice."}])
    for speaker in ("Sam", "D. Dee", "assistant"):
        said(own, speaker)
    own.merge(("Person", "D. Dee"), ("Person", "Dee"))
    said(own, "Other", text="Lunch is late.")
    said(agent(write=space), "Rumour")
    said(agent(write=f"{space}-secret", trusted=True), "Hidden")

    found = own.experts(BILLING)
    assert [one.name for one in found] == ["Dee", "Mia", "Wes Ito", "Sam", "Early", "Rumour"]
    assert [one.kind for one in found[0].evidence] == ["decided", "wrote"]
    assert found[1].evidence[0].text == "Mia is a member of Payments; billing is owned by Payments"
    assert found[4].last_at < found[3].last_at
    assert [one.name for one in own.experts(("Topic", "lunch"))] == ["Other"]
