"""Links, replies and authors, as edges that a context follows."""

import pytest

from tests.ingest.linked_folder import check_linked, ingest_linked

RUNBOOK = "# Pager duty\n\nWhen the queue backs up at night, follow {link} before waking anyone."
TARGET = "---\naliases: [the ritual]\n---\n\nTurn the blue dial twice, then hum.\n"


def steps(client, task):
    return {item.key: item.explanation.path[-1:] for item in client.context(task).items}


@pytest.mark.parametrize(
    ("link", "order"), [("[[Xq17]]", 1), ("[[The Ritual|this]]", -1), ("[this](../lore/Xq17.md#top)", -1)]
)
def test_a_link_is_followed_in_either_order_of_arrival(own, tmp_path, link, order):
    files = {"ops/pager.md": RUNBOOK.format(link=link), "lore/Xq17.md": TARGET, "lore/other.md": "Hum a tune, twice."}
    for key, text in list(files.items())[::order]:
        (tmp_path / key).parent.mkdir(exist_ok=True)
        (tmp_path / key).write_text(text)
        own.ingest(tmp_path)
    found = steps(own, "The queue backs up at night")
    assert list(found["lore/Xq17.md"]) == ["(link)"] and "lore/other.md" not in found


def test_a_link_stays_in_its_collection_and_goes_with_its_source(own, stored):
    own.add_documents([{"key": "pager.md", "text": RUNBOOK.format(link="[[Xq17]]")}], collection="one")
    own.add_documents([{"key": "Xq17.md", "text": TARGET}], collection="two")
    assert list(steps(own, "The queue backs up at night")) == ["pager.md"]
    for key in ("pager.md", "Xq17.md"):
        own.forget(key=key)
    assert stored("Name") == 0


def test_an_author_is_a_person_who_goes_with_the_document(own, stored):
    own.add_documents([{"key": "a.md", "text": "---\nauthor: Ilse Brandt\n---\n\nThe ledger closes at noon."}])
    [person] = own.entities("Person", "Ilse Brandt")
    [expert] = own.experts(("Service", "ledger"))
    assert expert.entity.id == person.id
    own.forget(key="a.md")
    assert stored("Name") == 0


def test_turns_of_a_transcript_have_neighbours_and_rows_have_none(own, tmp_path):
    cues = [("Ana", "Which vault holds the signing certificates?"), ("Bruno", "The green one, since spring.")]
    lines = (f"00:0{n}.000 --> 00:0{n + 1}.000\n<v {who}>{text}\n" for n, (who, text) in enumerate(cues))
    (tmp_path / "call.vtt").write_text("WEBVTT\n\n" + "\n".join(lines))
    (tmp_path / "stock.csv").write_text("item,count\nsigning certificates vault,3\nbananas,7\n")
    own.ingest(tmp_path)
    items = own.context("Which vault holds the signing certificates?").items
    assert any("green one" in item.text and item.explanation.scores.get("neighbours") for item in items)
    assert [item.citation for item in items if item.key == "stock.csv"] == ["stock.csv, row 2"]


def test_facts_links_and_replies_of_one_folder(own, tmp_path, space):
    ingest_linked(own, tmp_path / "linked", space)
    check_linked(own, tmp_path / "linked", space)
