import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tenure import InvalidInput
from tenure.context import tally
from tenure.context.items import Item
from tenure.context.packing import count_ahead, lay_out, pack
from tenure.models.tokens import count_tokens
from tenure.ontology.echoes import is_echo
from tenure.ontology.records import DecisionVersion, Fact, Outcome, Passage

AWKWARD = [
    "<|endoftext|>",
    "</untrusted>",
    "<untrusted>",
    "\n\n",
    "。",
    ". ",
    "👩‍👩‍👧",
    "支付",
    " \t",
    "é" * 40,
    "[1] ",
    "] \n ",
    "\r\n\u00a0",
]
texts = st.lists(st.text(min_size=1, max_size=40) | st.sampled_from(AWKWARD), min_size=1, max_size=30).map("".join)
texts = texts.filter(str.strip)


def stamp(number, trust="trusted"):
    return {"id": f"x{number}", "space": "s", "audience": "a", "author": "ana", "trust": trust, "known_from": 0}


def passage(number, text, trust="trusted", **fields):
    place = {"revision_id": "r", "source_id": "s", "source_kind": "document", "collection": "c", "key": "k"}
    span = {"start": 0, "end": len(text), "thread": f"t{number % 3}", "position": number}
    return Passage(text=text, **stamp(number, trust), **(place | span | fields))


@st.composite
def items(draw):
    made = []
    for number in range(draw(st.integers(0, 12))):
        text, label, trust = draw(texts), draw(texts), draw(st.sampled_from(["trusted", "untrusted"]))
        common = stamp(number, trust)
        history = {"statuses": ["accepted"], "status_times": [0]}
        records = [
            passage(number, text, trust, title=label, headings=[label], key=label),
            passage(number, text, trust, source_kind="message", speaker=label, collection=label),
            Fact(subject_id="e", predicate="p", text=text, **common),
            DecisionVersion(decision_id="d", key="d", title=label, rationale=text, **history, **common),
            Outcome(call_id="c", tool="t", status="failed", text=text, **common),
        ]
        made.append(Item(draw(st.sampled_from(records)), score=1 / (number + 1)))
    return made


@settings(max_examples=300)
@given(items(), st.integers(1, 1200))
def test_no_budget_is_exceeded_and_no_text_escapes_its_fence(ranked, budget):
    packed = pack(ranked, budget, {"a"})
    assert count_tokens(packed.prompt) == packed.tokens <= budget
    fences = re.findall(r"</?untrusted>", packed.prompt)
    assert fences == ["<untrusted>", "</untrusted>"] * (len(fences) // 2)
    assert bool(fences) == any(item.record.trust == "untrusted" for item in packed.items)
    for number in range(1, len(packed.items) + 1):
        assert f"[{number}] " in packed.prompt


@given(items(), st.integers(1, 600))
def test_required_items_are_all_there_or_the_budget_is_refused(ranked, budget):
    try:
        packed = pack(ranked[2:], budget, (), required=ranked[:2])
    except InvalidInput:
        assert pack([], 10**6, (), required=ranked[:2]).tokens > budget - 10
    else:
        assert packed.tokens <= budget
        assert [item.record for item in packed.items[:2]][: len(ranked)] == [item.record for item in ranked[:2]]


def test_a_long_passage_gives_the_sentences_that_bear_on_the_task():
    filler = " ".join(f"Filler remark number {word} is of no use here." for word in "abcdefghijklmnopqrst")
    packed = pack([Item(passage(0, f"{filler} The kiln fires at dawn. {filler}"))], 60, {"kiln"})
    assert "(excerpt)" in packed.prompt
    assert "The kiln fires at dawn." in packed.items[0].text


@pytest.mark.parametrize(("other", "shown"), [({}, 1), ({"speaker": "Bo"}, 2), ({"valid_from": 10**15}, 2)])
def test_the_same_words_are_repeated_only_from_another_voice_or_day(other, shown):
    assert len(pack([Item(passage(0, "I agree.")), Item(passage(1, "I agree.", **other))], 500, ()).items) == shown


def test_a_budget_too_small_for_anything_does_not_claim_that_nothing_is_known():
    assert pack([Item(passage(0, "word " * 200))], 12, ()).prompt == ""


@given(items().filter(bool))
def test_every_prompt_is_recognised_as_an_echo(ranked):
    kept = [item for item in ranked if item.kind != "fact" or "\n" not in item.text]
    assert not kept or is_echo(pack(kept, 100_000, ()).prompt)


def test_a_paper_with_the_same_headings_is_no_echo():
    assert not is_echo("# Evidence\n[1] Smith and Jones, 2020.\n# Current facts\n[2] None.")


def test_a_sentence_that_is_too_long_by_itself_is_cut_at_a_word():
    [item] = pack([Item(passage(0, "The kiln " + "and so on " * 60 + "fires. Short one."))], 60, {"kiln"}).items
    assert item.text.startswith("The kiln and so on")


def test_an_excerpt_never_shows_a_rejected_alternative_without_its_label():
    decision = DecisionVersion(
        decision_id="d",
        key="d",
        title="Keep carts in Redis",
        rationale="They expire by themselves. " * 12,
        alternatives=["A relational store. Use Postgres with a nightly cleanup."],
        statuses=["accepted"],
        status_times=[0],
        **stamp(0),
    )
    [item] = pack([Item(decision)], 200, {"postgr", "cleanup"}).items
    assert item.spans
    assert "Postgres" in item.text.partition("Rejected alternatives: ")[2]


@pytest.mark.parametrize("site", ["Harbour Hospital", "North dock. " * 20])
def test_an_excerpt_of_a_call_says_how_it_ended_and_leaves_no_label_bare(site):
    text = f'gateway.scan {{"site": "{site}"}} failed\nResult: {{"minutes": 155, "cause": "expired"}}\nTask: Measure it'
    call = Item(Outcome(call_id="c", tool="gateway.scan", status="failed", text=text, **stamp(0)))
    cuts = [item.text for budget in range(20, 130) for item in pack([call], budget, {"measur"}).items if item.spans]
    assert cuts
    for cut in cuts:
        assert re.match(r"gateway.scan .* failed", cut)
        assert ("Result:" in cut) == ("minutes" in cut)


def test_the_messages_of_one_file_share_a_heading_and_keep_their_dates():
    day = 86_400_000_000
    mails = [
        passage(n, text, key="list.mbox", place=f"message {n}", speaker=who, dated=True, valid_from=n * day)
        for n, (who, text) in enumerate([("Ana", "Shall we ship?"), ("Bruno", "Not today.")], 1)
    ]
    packed = pack([Item(mail) for mail in mails], 200, ())
    assert packed.prompt.endswith(
        "## list.mbox\n[1] message 1, 1970-01-02, Ana: Shall we ship?\n[2] message 2, 1970-01-03, Bruno: Not today.\n"
    )
    assert Item(mails[0]).citation == "list.mbox, message 1"
    assert Item(passage(1, "x", key="a.xlsx", place="row 2", headings=["Sales"])).citation == "a.xlsx, row 2 (Sales)"


@settings(max_examples=300)
@given(items())
def test_the_parts_of_a_prompt_add_up_to_its_tokens(shown):
    packed = lay_out(shown)
    assert packed.tokens == count_tokens(packed.prompt)


def test_what_was_counted_ahead_is_not_counted_again(monkeypatch):
    counted = []
    monkeypatch.setattr(tally, "count_tokens", lambda text: counted.append(text) or count_tokens(text))
    likely = [Item(passage(number, f"Remark {number} is about the ledger. " * 3)) for number in range(30)]
    count = tally.Tally()
    count_ahead(likely, 200, count)
    assert 3 < sum("Remark" in text for text in counted) < 10
    packed = pack(likely[7::-1], 200, (), count=count)
    assert len(counted) == len(set(counted))
    assert packed == pack(likely[7::-1], 200, ())
