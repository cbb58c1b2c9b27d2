from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from tenure import Conflict, Forbidden, InvalidInput, NotFound

BILLING = ("Service", "billing")


def owned(client, team, start=None, **options):
    return client.assert_fact(BILLING, "owned_by", ("Team", team), valid_from=start, **options)


def owners(client, **view):
    return sorted(fact.object.name for fact in client.facts(BILLING, "owned_by", **view))


def test_working_somewhere_and_administering_its_service_both_hold(own):
    own.assert_fact(("Person", "Ana"), "works_at", ("Organization", "Acme"))
    own.assert_fact(("Person", "Ana"), "administers", ("Service", "Acme's CI"))
    assert [fact.predicate for fact in own.facts(("Person", "Ana"))] == ["works_at", "administers"]


def test_an_ended_fact_held_until_then_and_was_once_thought_to_go_on(own):
    fact, before = owned(own, "Payments", "2025-01-01"), datetime.now(UTC)
    ended = own.end_fact(fact, "2025-06-01", reason="team disbanded")
    assert (ended.id, ended.valid_to.month, ended.in_force, ended.reason) == (fact.id, 6, False, "team disbanded")
    assert (owners(own), owners(own, as_of="2025-03-01"), owners(own, known_at=before)) == (
        [],
        ["Payments"],
        ["Payments"],
    )
    assert "Payments" not in own.context("Who owns billing?").prompt
    with pytest.raises(Conflict, match="already ends"):
        own.end_fact(fact, "2025-07-01")
    with pytest.raises(InvalidInput, match="Retract"):
        own.end_fact(fact, "2024-01-01")


def test_a_retraction_brings_back_what_the_fact_had_closed(own):
    owned(own, "Payments", "2025-01-01")
    wrong, before = owned(own, "Platform", "2025-06-01"), datetime.now(UTC)
    assert own.retract_fact(wrong).retracted_at is not None
    assert (owners(own), owners(own, history=True), owners(own, known_at=before)) == (
        ["Payments"],
        ["Payments"],
        ["Platform"],
    )
    assert "Platform" not in own.context("Who owns billing?").prompt


def test_a_correction_keeps_the_parts_that_it_does_not_give(own):
    wrong = owned(own, "Paymnets", "2025-01-01", valid_to="2030-01-01")
    right = own.correct_fact(wrong, ("Team", "Treasury"), reason="typo")
    assert (right.valid_from, right.valid_to, owners(own)) == (wrong.valid_from, wrong.valid_to, ["Treasury"])
    assert (own.get(wrong).replacement_id, own.get(wrong).retracted_at) == (right.id, right.recorded_at)
    assert own.correct_fact(right, valid_from="2024-01-01").object.name == "Treasury"
    with pytest.raises(Conflict):
        own.correct_fact(wrong, ("Team", "Core"))


def test_writers_at_once_leave_one_owner(own):
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda number: owned(own, f"Team {number}"), range(8)))
    assert (len(owners(own)), len(owners(own, history=True)), own.conflicts()) == (1, 8, [])


def test_a_disagreement_is_shown_until_it_is_settled(own):
    first, second = owned(own, "Payments", "2025-01-01"), owned(own, "Platform", "2025-01-01")
    assert [(one.first.id, one.second.id) for one in own.conflicts()] == [(first.id, second.id)]
    context = own.context("Who owns billing?")
    assert context.prompt.count("[CONFLICT") == 2
    own.settle_conflict(second, reason="asked the CTO")
    assert (own.conflicts(), owners(own)) == ([], ["Platform"])
    assert "CONFLICT" not in own.context("Who owns billing?").prompt
    assert own.get(context.id).prompt == context.prompt


def test_an_untrusted_source_disputes_a_trusted_fact_and_cannot_remove_it(own, agent, space):
    bot = agent(write=space)
    ours, theirs = owned(own, "Payments", "2025-01-01"), owned(bot, "Mallory", "2025-06-01")
    assert (owners(own), own.get(ours).disputed, theirs.in_force) == (["Payments"], True, False)
    assert "Mallory" in own.context("Who owns billing?").prompt.partition("<untrusted>\n")[2]
    for attempt in (lambda: bot.retract_fact(ours), lambda: bot.end_fact(ours), lambda: bot.settle_conflict(theirs)):
        with pytest.raises(Forbidden):
            attempt()
    own.settle_conflict(theirs)
    assert (owners(own), owners(own, as_of="2025-03-01")) == (["Mallory"], ["Payments"])


def test_only_a_writer_of_its_space_changes_a_fact(own, agent, space):
    fact = owned(own, "Payments")
    with pytest.raises(Forbidden):
        agent(read=space, write=f"{space}-mine", trusted=True).retract_fact(fact)
    with pytest.raises(NotFound):
        agent(write=f"{space}-mine", trusted=True).retract_fact(fact)


def test_changes_and_the_timeline_list_what_began_ended_and_was_corrected(own):
    owned(own, "Payments", "2025-01-01")
    wrong, before = owned(own, "Platfrom", "2025-06-01"), datetime.now(UTC)
    own.correct_fact(wrong, ("Team", "Core"), reason="typo")
    old = own.decide("Use MySQL", about=[BILLING], decided_at="2024-01-01")
    own.decide("Use Postgres", supersedes=[old], decided_at="2025-07-01")
    assert [(one.kind, one.text) for one in own.changes("2025-05-01", "2025-08-01")] == [
        ("ended", "billing is owned by Payments"),
        ("began", "billing is owned by Core"),
        ("ended", "Use MySQL"),
        ("began", "Use Postgres"),
    ]
    assert [(one.kind, one.fact.id, one.reason) for one in own.changes(before)] == [("corrected", wrong.id, "typo")]
    assert [one.kind for one in own.timeline(BILLING)] == ["began", "began", "ended", "began", "ended", "corrected"]
    assert [one.kind for one in own.timeline(("Team", "Payments"))] == ["began", "ended"]


def test_correcting_a_date_does_not_make_a_fact_trusted(own, agent, space):
    assert own.correct_fact(owned(agent(write=space), "Mallory"), valid_from="2020-01-01").trust == "untrusted"


def test_confirming_part_of_a_period_does_not_end_the_rest(own):
    owned(own, "Payments", "2024-01-01")
    owned(own, "Payments", "2025-01-01", valid_to="2025-04-01")
    assert owners(own) == ["Payments"]


def test_many_past_owners_do_not_hide_the_present_one(own):
    for number in range(14):
        owned(own, f"Payments {number}", f"{2001 + number}-01-01")
    owned(own, "Zulu", "2020-01-01")
    assert "owned by Zulu" in own.context("Ask Payments about billing").prompt
