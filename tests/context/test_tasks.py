"""What a task is shown through the graph, and the caller's options."""

from datetime import UTC, datetime

import pytest

from tenure import InvalidInput, NotFound

BILLING, LEDGER = ("Service", "billing"), ("Service", "ledger")


@pytest.fixture
def company(office):
    office.assert_fact(BILLING, "owned_by", ("Team", "Payments"), valid_from="2024-01-01")
    office.assert_fact(BILLING, "owned_by", ("Team", "Platform"), valid_from="2025-01-01")
    office.assert_fact(BILLING, "depends_on", LEDGER, valid_from="2024-01-01")
    office.assert_fact(LEDGER, "owned_by", ("Team", "Treasury"), valid_from="2024-01-01")
    first = office.decide("Use MySQL", about=[BILLING], decided_at="2024-02-01")
    second = office.decide("Use Oracle", about=[BILLING], supersedes=[first], decided_at="2025-02-01")
    office.decide("Use Postgres", supersedes=[second], decided_at="2025-06-01", alternatives=["CouchDB"])
    office.decide("Shard by customer", rationale="Too costly.", about=[BILLING], status="rejected")
    office.record_call("restart", {"service": "billing"}, error="quorum lost")
    return office


def section(prompt, heading):
    return prompt.partition(f"# {heading}")[2].partition("\n# ")[0]


@pytest.mark.parametrize(("task", "focus"), [("Move billing to a new region", None), ("Go ahead", BILLING)])
def test_what_concerns_an_entity_is_shown_though_it_shares_no_word_with_the_task(company, task, focus):
    prompt = company.context(task, focus=focus).prompt
    in_force, over = section(prompt, "Decisions in force"), section(prompt, "Rejected")
    assert "Use Postgres\nRejected alternatives: CouchDB" in in_force
    assert "MySQL" not in in_force
    assert '[SUPERSEDED by "Use Oracle"] Use MySQL' in over
    assert "[REJECTED] Shard by customer\nToo costly." in over
    assert "billing is owned by Platform" in prompt
    assert "ledger is owned by Treasury" in prompt
    assert "Payments" not in prompt
    assert "quorum lost" in section(prompt, "Earlier calls")


def test_a_context_can_be_asked_as_of_and_as_known_at_another_time(company):
    then = company.context("Move billing", as_of="2024-06-01").prompt
    assert "[in force] Use MySQL" in then
    assert "owned by Payments" in then
    assert "Oracle" not in then
    before, expected = datetime.now(UTC), company.context("Move billing").prompt
    company.assert_fact(BILLING, "owned_by", ("Team", "Core"), valid_from="2025-03-01")
    assert "Core" in company.context("Move billing").prompt
    assert company.context("Move billing", known_at=before).prompt == expected


def test_a_receipt_gives_back_its_prompt_after_memory_has_moved_on(mem, company):
    company.add_documents([{"key": "long", "text": "Billing runs nightly. " * 5 + "Nobody knows why. " * 30}])
    context = company.context("When does billing run?", budget=250)
    assert any(item.excerpt for item in context.items)
    company.add_documents([{"key": "long", "text": "Billing runs hourly."}])
    company.decide("Use SQLite", supersedes=company.decisions(status="accepted"))
    for reader in (company, mem):
        assert reader.get(context.id).prompt == context.prompt


def test_kinds_narrow_the_items(company):
    assert {item.kind for item in company.context("Move billing", kinds=["fact", "call"]).items} == {"fact", "call"}
    with pytest.raises(InvalidInput, match="kinds"):
        company.context("Move billing", kinds=[])


def test_included_records_come_first_whatever_the_task(company):
    note, [call] = company.remember("Always greet the courier."), company.calls()
    wanted = [note, call, company.facts(LEDGER)[0], company.decisions(status="rejected")[0]]
    items = company.context("lamps in the garage", budget=250, include=wanted).items
    assert [item.kind for item in items[:4]] == ["passage", "call", "fact", "decision"]
    assert items[0].text == "Always greet the courier."
    with pytest.raises(InvalidInput, match="Raise the budget"):
        company.context("lamps", budget=20, include=wanted)


def test_what_the_caller_may_not_read_cannot_be_included(mem, own, space):
    secret = mem.remember("The vault code is 1234.", space=f"{space}-other")
    with pytest.raises(NotFound):
        own.context("anything", include=secret)


def test_metadata_filters_hold_against_many_better_matches(own):
    def page(key, text, **metadata):
        return {"key": key, "text": text, "metadata": metadata}

    crowd = [page(str(number), f"Refund policy, edition {number}.", team="sales") for number in range(200)]
    own.add_documents([*crowd, page("ours", "Customers get their money back.", team=["legal", "care"], year=2025)])
    for where in ({"team": "legal"}, {"team": ["care", "hr"], "year": 2025}):
        assert [item.key for item in own.context("refund policy", where=where).items] == ["ours"]
    assert own.search("refund policy", where={"team": "legal", "year": 2024}) == []
    with pytest.raises(InvalidInput, match="year"):
        own.search("refund policy", where={"year": {"over": 2024}})


def test_passages_of_a_rejected_record_say_so(own):
    text = "# 7. Tabs\n\n## Status\n\nRejected\n\n## Context\n\nEditors differ.\n\n## Decision\n\nUse tabs."
    own.add_documents([{"key": "0007-tabs.md", "text": text}])
    context = own.context("Reformat the code with tabs")
    assert {item.status for item in context.items} == {"rejected"}
    assert all("[REJECTED]" in line for line in context.prompt.splitlines() if line.startswith("## "))
    assert "Decisions in force" not in context.prompt


def test_a_far_decision_comes_by_its_entity_and_is_no_seed_by_meaning(own):
    far = own.decide("Serve only oat milk in the canteen", about=("Service", "ledger-api"))
    near = own.decide("Postgres migrations need a rollback script")
    items = own.context("Migrate the Postgres tables", focus=[("Service", "ledger-api")]).items
    found_by = {item.id: item.explanation.found_by for item in items}
    assert "entity" in found_by[far.id] and "meaning" not in found_by[far.id]
    assert "meaning" in found_by[near.id]
