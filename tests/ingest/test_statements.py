"""Facts and decisions that are read from sources, as users meet them."""

from datetime import UTC, datetime

import pytest

BILLING = ("Service", "billing")


def now():
    return datetime.now(UTC)


def texts(facts):
    return sorted(fact.text for fact in facts)


@pytest.fixture
def known(own):
    own.add_entity(*BILLING)
    return own


@pytest.fixture
def folder(known, tmp_path):
    """Writes files, or removes those that are None, and ingests the folder."""

    def ingest(files):
        for name, text in files.items():
            (tmp_path / name).unlink() if text is None else (tmp_path / name).write_text(text)
        report = known.ingest(tmp_path, collection="files", prune=True)
        assert not report.failed
        return report

    return ingest


def test_an_extracted_fact_is_marked_and_rests_on_its_sentence(known):
    note = known.remember("Good news. Billing is owned by the Payments team.", trust="untrusted")
    [fact] = known.facts(BILLING)
    assert (fact.text, fact.extracted, fact.trust) == ("billing is owned by Payments", True, "untrusted")
    assert fact.span.text == "Billing is owned by the Payments team."
    assert known.get(fact.span.passage_id).text[fact.span.start : fact.span.end] == fact.span.text
    assert note.id in [source.id for source in known.why(fact).sources]
    assert fact.id in [one.id for one in known.impact(note).facts]


def test_an_edit_keeps_what_is_still_said_and_withdraws_the_rest(known):
    known.remember("Billing uses Redis. Billing uses Kafka. We agreed to freeze deploys.", key="n")
    before, then = {fact.object.name: fact.id for fact in known.facts(BILLING)}, now()
    [decision] = known.decisions()
    known.remember("We agreed to freeze deploys. Billing uses MySQL. Billing uses Kafka.", key="n")
    after = {fact.object.name: fact.id for fact in known.facts(BILLING, history=True)}
    assert after.keys() == {"Kafka", "MySQL"} and after["Kafka"] == before["Kafka"]
    assert [(one.id, one.recorded_at) for one in known.decisions()] == [(decision.id, decision.recorded_at)]
    assert {fact.object.name for fact in known.facts(BILLING, known_at=then)} == {"Redis", "Kafka"}
    assert known.get(before["Redis"]).reason == "Its source no longer says this."
    known.remember("Nothing to report.", key="n")
    assert not list(known.facts(BILLING)) and not list(known.decisions())
    assert len(list(known.decisions(known_at=then))) == 1


def test_a_retracted_extraction_does_not_come_back_with_an_edit(known):
    known.remember("Billing uses Redis.", key="n")
    [fact] = known.facts(BILLING)
    known.retract_fact(fact, reason="misread")
    for more in ("Hello.", "Hello again."):
        known.remember(f"{more} Billing uses Redis.", key="n")
        assert not list(known.facts(BILLING))


def test_an_extracted_fact_yields_to_a_stated_one(known):
    stated = known.assert_fact(BILLING, "owned_by", ("Team", "Payments"), valid_from="2020-01-01")
    known.remember("Billing is owned by the Growth team.", at="2024-01-01")
    [fact] = known.facts(BILLING)
    assert (fact.id, fact.valid_to, fact.disputed, fact.extracted, fact.span) == (stated.id, None, False, False, None)
    assert not list(known.conflicts())


def test_a_writer_who_repeats_an_extraction_has_a_fact_that_outlives_it(known):
    known.remember("Billing is owned by the Growth team.", key="n")
    known.remember("The Growth team owns billing.")
    assert [fact.extracted for fact in known.facts(BILLING)] == [True]
    stated = known.assert_fact(BILLING, "owned_by", ("Team", "Growth"))
    known.remember("Nothing to report.", key="n")
    assert [fact.id for fact in known.facts(BILLING)] == [stated.id]


def test_an_extracted_name_does_not_decide_which_entity_a_writer_means(known):
    known.remember("Billing is owned by the Growth team.")
    keyed = known.add_entity("Team", "Growth", key="t-7")
    assert known.assert_fact(("Service", "search"), "owned_by", ("Team", "Growth")).object.id == keyed.id


def test_i_is_the_speaker_and_an_untrusted_decision_is_only_proposed(known):
    said = {"key": "m", "speaker": "Rui Costa", "text": "I work on billing. We decided to drop billing's v1."}
    known.add_conversation("chat", [said | {"at": "2025-03-01T09:00:00Z"}], trust="untrusted")
    [fact], [decision] = known.facts(("Person", "Rui Costa")), known.decisions(about=BILLING)
    assert (fact.text, fact.valid_from.year) == ("Rui Costa works on billing", 2025)
    assert (decision.extracted, decision.status, decision.authors) == (True, "proposed", ["Rui Costa"])
    assert decision.span.text == decision.title == "We decided to drop billing's v1."


def test_a_context_does_not_repeat_a_passage_by_its_extracts(known):
    known.remember("Billing uses Redis. We agreed to keep billing in one region.")
    assert [item.kind for item in known.context("Does billing use Redis, and in which region?").items] == ["passage"]
    [fact] = known.facts(BILLING)
    assert "[extracted]" in known.context("anything else", include=[fact.id]).prompt


def test_code_and_what_is_only_proposed_give_nothing(known, folder):
    folder(
        {
            "a.md": "# Notes\n\n```\nBilling uses Redis.\n```\n\n## Alternatives\n\nBilling uses Kafka.\n",
            "b.md": "---\nstatus: draft\n---\n\nBilling uses MySQL. We agreed to ship on Monday.\n",
        }
    )
    assert not list(known.facts(BILLING)) and not list(known.decisions())


def test_facts_from_a_record_count_only_while_it_is_in_force(known, folder):
    def record(number, status, store):
        return (
            f"# {number}. Keep invoices in {store}\n\nDate: 202{number}-01-01\n\n## Status\n\n{status}\n\n"
            f"## Context\n\nBilling uses Excel.\n\n## Decision\n\nWe decided to move. Billing uses {store}.\n"
        )

    folder({"0001-a.md": record(1, "Accepted", "MySQL"), "0002-b.md": record(2, "Rejected", "MongoDB")})
    assert texts(known.facts(BILLING)) == ["billing uses MySQL"]
    folder({"0003-c.md": record(3, "Accepted\n\nSupersedes [1](0001-a.md)", "PostgreSQL")})
    assert texts(known.facts(BILLING)) == ["billing uses PostgreSQL"]
    assert texts(known.facts(BILLING, as_of="2022-06-01")) == ["billing uses MySQL"]
    assert [decision.extracted for decision in known.decisions()] == [False] * 3


def test_forgetting_a_source_erases_what_was_read_from_it(known, stored):
    known.remember("Billing uses Zorblax. We agreed to freeze deploys.", key="n")
    known.remember("Billing uses Redis. We agreed to freeze deploys.", key="n")
    known.forget(key="n")
    assert [stored(label) for label in ("Fact", "DecisionVersion", "Amendment", "Name")] == [0, 0, 0, 1]
