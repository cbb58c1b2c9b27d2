"""Documents, conversations and folders, through the server."""

from datetime import UTC, datetime

import pytest

from tenure import InvalidInput

PASSAGES = """{ sources { nodes { text passages(first: 500) { nodes {
  text start end headings mentions { nodes { id type name } } } } } } }"""


def counts(report):
    return report.added, report.updated, report.unchanged, report.retired, [one.key for one in report.failed]


def record(title, date, status):
    return f"# {title}\n\nDate: {date}\n\n## Status\n\n{status}\n\n## Context\n\nJobs.\n\n## Decision\n\nDo so.\n"


def test_passages_are_exact_spans_with_their_mentions(own, tmp_path):
    billing = own.add_entity("Service", "billing gateway")
    body = "Café 🚀 opens at nine. " * 150
    text = "# Trip\r\n\r\n## Who\r\n\r\nMaria Gonzalez flew to Paris to fix the Billing Gateway.\r\n\r\n"
    text += f"## Log\r\n\r\n{body}"
    (tmp_path / "trip.md").write_bytes(text.encode())
    own.ingest(tmp_path)
    [source] = own.graphql(PASSAGES)["sources"]["nodes"]
    passages = source["passages"]["nodes"]
    assert all(source["text"][one["start"] : one["end"]] == one["text"] for one in passages)
    assert len(passages) > 3 and sum(one["text"].count("🚀") for one in passages) == 150
    [who] = [one for one in passages if "Maria" in one["text"]]
    mentions = {(one["type"], one["name"]): one["id"] for one in who["mentions"]["nodes"]}
    assert who["headings"] == ["Who"] and ("Place", "Paris") in mentions
    assert mentions["Service", "billing gateway"] == billing.id
    assert mentions["Person", "Maria Gonzalez"] == own.add_entity("Person", "maria gonzalez").id


def test_a_conversation_is_updated_by_key_and_otherwise_appended(own, cypher, space):
    keyed = [
        {"key": "m1", "speaker": "Ana", "text": "Ship on Monday.", "at": "2025-03-02T09:00:00Z"},
        {"key": "m2", "speaker": "Bruno", "text": "# Agreed"},
    ]
    again = [{"role": "user", "content": "Yes."}] * 2
    assert counts(own.add_conversation("standup", keyed)) == (2, 0, 0, 0, [])
    assert counts(own.add_conversation("standup", keyed + again)) == (2, 0, 2, 0, [])
    assert counts(own.add_conversation("standup", [keyed[0] | {"text": "Ship on Friday."}, again[0]])) == (
        1,
        1,
        0,
        0,
        [],
    )
    [first] = own.sources("standup", "m1")
    assert (first.kind, first.version, first.authors, first.at.hour) == ("message", 2, ["Ana"], 9)
    assert {person.name for person in own.entities("Person")} >= {"Ana", "Bruno"}
    order = "MATCH (p:Passage {space: $space}) WHERE p.known_to > 2^61 RETURN p.text ORDER BY p.position"
    assert cypher(order, space=space) == ["Ship on Friday.", "# Agreed", "Yes.", "Yes.", "Yes."]
    with pytest.raises(InvalidInput, match="different content"):
        own.add_conversation("standup", [keyed[0], keyed[0] | {"text": "Never."}])


def test_a_folder_is_followed_and_its_past_is_kept(own, stored, tmp_path):
    for name in ("a.md", "b.txt", "c.rst"):
        (tmp_path / name).write_text(f"The otter of {name} swims.")
    assert (counts(own.ingest(tmp_path, dry_run=True)), stored()) == ((3, 0, 0, 0, []), 0)
    own.ingest(tmp_path)
    first, nodes, then = own.sources(), stored(), datetime.now(UTC)
    assert (counts(own.ingest(tmp_path)), own.sources(), stored()) == ((0, 0, 3, 0, []), first, nodes)

    (tmp_path / "a.md").write_text("The otter sleeps.")
    gone = (tmp_path / "b.txt").read_text()
    (tmp_path / "b.txt").unlink()
    assert (counts(own.ingest(tmp_path, prune=True, dry_run=True)), own.sources()) == ((0, 1, 1, 1, []), first)
    assert counts(own.ingest(tmp_path)) == (0, 1, 1, 0, [])
    assert counts(own.ingest(tmp_path, prune=True)) == (0, 0, 2, 1, [])
    assert {item.text for item in own.search("otter")} == {"The otter sleeps.", "The otter of c.rst swims."}
    assert own.sources(known_at=then) == first

    (tmp_path / "b.txt").write_text(gone)
    assert counts(own.ingest(tmp_path)) == (1, 0, 2, 0, [])
    assert own.sources(key="b.txt")[0].version == 2


def test_two_folders_of_one_name_stay_apart(own, tmp_path):
    folders = [tmp_path / parent / "docs" for parent in ("one", "two")]
    for folder in folders:
        folder.mkdir(parents=True)
        (folder / "index.md").write_text(f"About {folder.parent.name}.")
    for _ in range(2):
        assert [own.ingest(folder, prune=True).collection for folder in folders] == ["docs", "two/docs"]
    assert [(source.text, source.version) for source in own.sources()] == [("About one.", 1), ("About two.", 1)]


@pytest.mark.parametrize("order", [1, -1])
def test_decision_records_link_in_either_order(own, tmp_path, order):
    files = {
        "0001-cron.md": record("1. Use cron", "2025-01-01", "Accepted"),
        "0002-queue.md": record("2. Use a queue", "2025-06-01", "Accepted\n\nSupersedes [1](0001-cron.md)"),
    }
    for name, text in list(files.items())[::order]:
        (tmp_path / name).write_text(text)
        own.ingest(tmp_path)
    old, new = own.decisions()
    assert (old.status, [link.key for link in old.superseded_by], new.in_force) == ("superseded", [new.key], True)
    assert own.get(old.source_id).key == "0001-cron.md"
    assert own.get(old, as_of="2025-03-01").in_force

    then = datetime.now(UTC)
    (tmp_path / "0002-queue.md").unlink()
    own.ingest(tmp_path, prune=True)
    assert [decision.status for decision in own.decisions()] == ["accepted"]
    assert own.decisions(known_at=then) == [old, new]


def test_an_edited_record_keeps_its_identity_and_its_history(own):
    for date, status in (("2025-01-01", "Proposed"), ("2025-03-01", "Accepted"), ("2025-06-01", "Deprecated")):
        own.add_documents([{"key": "0001-cron.md", "text": record("1. Use cron", date, status)}])
    [decision] = own.decisions()
    statuses = [own.get(decision, as_of=f"2025-0{month}-01").status for month in (2, 4, 7)]
    assert statuses == ["proposed", "accepted", "deprecated"]


def test_a_corrupt_file_fails_alone(own, tmp_path):
    (tmp_path / "good.md").write_text("Refunds take five days.")
    (tmp_path / "corrupt.md").write_bytes(bytes(range(256)) * 20)
    assert counts(own.ingest(tmp_path)) == (1, 0, 0, 0, ["corrupt.md"])
    assert counts(own.ingest(tmp_path)) == (0, 0, 1, 0, ["corrupt.md"])


def test_strange_files_cost_no_others(own, tmp_path):
    files = {
        "title.md": f"# {'支付 ' * 4000}\n\nBody.",
        "blob.md": f"Key: {'A1b2' * 20_000}",
        "front.md": '---\nscore: .nan\nsize: .inf\n7: seven\nday: 2025-02-01\nodd: "\\ud800"\n---\n\nBody.',
        "heading.md": "# Only a heading\n",
        "empty.md": "",
        "good.md": "Refunds take five days.",
    }
    for name, text in files.items():
        (tmp_path / name).write_bytes(text.encode())
    report = own.ingest(tmp_path)
    keys = [source.key for source in own.sources()]
    assert "good.md" in keys
    assert sorted(keys + [problem.key for problem in report.failed + report.skipped]) == sorted(files)
