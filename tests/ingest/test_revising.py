"""What a changed, renamed or very large source costs."""

from datetime import UTC, datetime

import pytest

from tenure import Client
from tenure.ingest import capacity

PARTS = {
    "Travel": "Maria Gonzalez flies to Paris.",
    "Meals": "Lunch is served at noon.",
    "Keys": "Henry Whitfield holds the spare key in London.",
}
MENTIONS = "{ sources { nodes { passages { nodes { text mentions { nodes { name } } } } } } }"


def handbook(parts):
    return "# Handbook\n\n" + "".join(f"## {heading}\n\n{text}\n\n" for heading, text in parts.items())


@pytest.fixture
def near(inside, mem, space):
    """A client of the server in this process, which sees the test's space alone."""
    with Client(inside[1], mem.add_agent(space, write=space, trusted=True).token) as client:
        yield client


@pytest.fixture
def given(inside, monkeypatch):
    """The texts that each model has been given."""
    texts, models = {"embed": [], "recognise": []}, inside[0].models
    for name, seen in texts.items():
        real = getattr(models, name)
        monkeypatch.setattr(models, name, lambda some, real=real, seen=seen: seen.extend(some) or real(some))
    return texts


def mentions(client):
    [source] = client.graphql(MENTIONS)["sources"]["nodes"]
    return {one["text"]: {it["name"] for it in one["mentions"]["nodes"]} for one in source["passages"]["nodes"]}


def test_only_changed_passages_meet_the_models(near, given, tmp_path):
    (tmp_path / "handbook.md").write_text(handbook(PARTS))
    near.ingest(tmp_path)
    before, then = mentions(near), datetime.now(UTC)
    assert len(given["embed"]) == 3 and "Henry Whitfield" in before[PARTS["Keys"]]

    (tmp_path / "handbook.md").write_text(handbook(PARTS | {"Travel": "Nobody travels."}))
    assert near.ingest(tmp_path).updated == 1
    assert (given["embed"][3:], given["recognise"][3:]) == (["Handbook > Travel: Nobody travels."], ["Nobody travels."])
    assert mentions(near)[PARTS["Keys"]] == before[PARTS["Keys"]]
    assert near.search("midday food")[0].text == PARTS["Meals"]
    assert near.search("flies to Paris", known_at=then)[0].text == PARTS["Travel"]

    assert [one.name for one in near.entities("Person")] == ["Henry Whitfield"]
    assert not near.entities(name="Maria Gonzalez")
    assert near.entities(name="Maria Gonzalez", known_at=then)


def test_a_source_that_one_transaction_cannot_hold_is_refused_before_any_work(near, inside, given, monkeypatch):
    monkeypatch.setitem(capacity._known, inside[0].store, 8 * capacity._RECORD_BYTES)
    documents = [{"key": f"{size}.md", "text": handbook({n: f"Part {n}." for n in range(size)})} for size in (2, 9, 8)]
    report = near.add_documents(documents)
    [problem] = report.failed
    assert problem.key == "9.md" and "store 8 at once" in problem.reason
    assert (report.added, len(given["embed"])) == (2, 10)
    assert [source.key for source in near.sources()] == ["2.md", "8.md"]


def test_a_renamed_file_meets_no_model(near, given, tmp_path):
    (tmp_path / "handbook.md").write_text(handbook(PARTS))
    near.ingest(tmp_path)
    before = mentions(near)
    (tmp_path / "handbook.md").rename(tmp_path / "manual.md")
    report = near.ingest(tmp_path)
    assert (report.added, report.retired, len(given["embed"]), len(given["recognise"])) == (1, 1, 3, 3)
    assert mentions(near) == before
    assert near.search("midday food")[0].citation == "manual.md > Meals"
