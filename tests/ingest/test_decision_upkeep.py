"""Decision records that come, change and go, through the server."""

import random
import subprocess
from dataclasses import replace

import pytest

from tenure.ingest.decision_records.renames import Likeness, match_renames


def record(title, head="Status: Accepted", decision="Do so."):
    return f"# {title}\n\n{head}\n\n## Context\n\nJobs get lost.\n\n## Decision\n\n{decision}\n"


def test_links_are_those_of_the_current_records_whatever_came_before(own):
    chance, replaces = random.Random(6), {}
    for _ in range(14):
        edits = {number: chance.choice([None, *range(1, 7)]) for number in chance.sample(range(1, 7), 2)}
        replaces |= edits
        own.add_documents(
            [
                {"key": f"adr-{n}", "text": record(f"ADR {n}: Plan", f"Status: Accepted\nAmends: {old or 'none'}")}
                for n, old in edits.items()
            ]
        )
        stored = {(one.key, old.key) for one in own.decisions() for old in one.amends}
        assert stored == {
            (f"adr-{new}", f"adr-{old}") for new, old in replaces.items() if old in replaces and replaces[old] != new
        }


@pytest.mark.parametrize("prune", [False, True])
@pytest.mark.parametrize("edit", ["", "\n## Consequences\n\nOne more service.\n"])
def test_a_renamed_record_keeps_its_decision(own, tmp_path, prune, edit):
    text = record("2. Use a queue", "Status: Accepted\nSupersedes: ADR 1", "Jobs go through a queue.")
    (tmp_path / "0001-cron.md").write_text(record("1. Use cron"))
    (tmp_path / "0002-queue.md").write_text(text)
    own.ingest(tmp_path)
    before = {one.key: one for one in own.decisions()}["0002-queue.md"]
    own.record_outcome(before, "worked")
    context = own.context("How do jobs run?")
    call = own.record_call("deploy", {}, result="ok", context=context)

    for old, new in (("0002-queue.md", "0002-use-a-queue.md"), ("0002-use-a-queue.md", "0002-queue.md")):
        (tmp_path / old).unlink()
        (tmp_path / new).write_text(text := text + edit)
        own.ingest(tmp_path, prune=prune)
        after = own.get(before.id)
        assert (after.key, after.in_force, len(own.decisions())) == (new, True, 2)
        assert ([one.key for one in after.supersedes], len(after.outcomes)) == (["0001-cron.md"], 1)
        assert call.id in [one.id for one in own.impact(after).calls]
    own.ingest(tmp_path, prune=True)
    assert own.get(before.id).in_force


def test_a_copy_or_a_new_record_under_an_old_name_is_another_decision(own, tmp_path):
    text = record("1. Use cron")
    for team in ("web", "ops"):
        (tmp_path / team).mkdir()
        (tmp_path / team / "0001-a.md").write_text(text + team)
        own.ingest(tmp_path)
    ids = {one.key: one.id for one in own.decisions()}
    (tmp_path / "web/0001-a.md").rename(tmp_path / "web/0001-cron.md")
    own.ingest(tmp_path)
    (tmp_path / "web/0001-a.md").write_text(record("1. Keep logs"))
    own.ingest(tmp_path)
    now = {one.key: one.id for one in own.decisions()}
    assert (now["web/0001-cron.md"], now["ops/0001-a.md"]) == (ids["web/0001-a.md"], ids["ops/0001-a.md"])
    assert len(set(now.values())) == 3


def test_only_a_clear_likeness_is_a_rename():
    cron, logs = Likeness(1, "use cron", "run jobs at night"), Likeness(1, "keep logs", "keep them a year")
    assert match_renames({"b.md": logs}, {"a.md": cron}) == {}
    assert match_renames({"b.md": replace(cron, number=2, summary="run them hourly")}, {"a.md": cron}) == {}
    assert match_renames({"b.md": replace(cron, number=2)}, {"a.md": cron}) == {"b.md": "a.md"}
    assert match_renames({"c.md": cron}, {"a.md": cron, "b.md": cron}) == {}
    moved = match_renames({"x/web/a.md": cron, "x/ops/a.md": cron}, {"web/a.md": cron, "ops/a.md": cron})
    assert moved == {"x/web/a.md": "web/a.md", "x/ops/a.md": "ops/a.md"}


def test_git_gives_only_what_the_record_leaves_out(own, tmp_path):
    (tmp_path / "0001-a.md").write_text(record("1. Bare"))
    (tmp_path / "0002-b.md").write_text(record("2. Vague", "Status: Marinating\nDate: 03/04/2020"))
    (tmp_path / "0003-c.md").write_text(record("3. Full", "Status: Accepted\nDate: 2020-01-02\nAuthor: Bo"))
    git = ["git", "-C", tmp_path, "-c", "user.name=Ana Ruiz", "-c", "user.email=ana@example.com"]
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Decide", "--date=2021-05-06T12:00Z"]):
        subprocess.run([*git, *command], check=True, capture_output=True)
    report = own.ingest(tmp_path)
    found = {one.title: (str(one.decided_at.date()), one.authors) for one in own.decisions()}
    from_git = ("2021-05-06", ["Ana Ruiz"])
    assert found == {"Bare": from_git, "Vague": from_git, "Full": ("2020-01-02", ["Bo"])}
    assert "Marinating" in str(report.warnings) and "03/04/2020" in str(report.warnings)


def test_when_decisions_end(own):
    heads = {
        "1": "Status: Accepted\nDate: 2024-01-01",
        "2": "Status: Rejected\nDate: 2024-02-01\nSupersedes: 1",
        "3": "Status: Accepted\nDate: 2024-03-01\nAmends: 1\nPartly supersedes: 1",
        "4": "Status: Accepted\nDate: 2024-06-01",
        "5": "Status: Accepted\nDate: 2023-01-01\nSupersedes: 4",
        "6": "## Status\n\n- 2024-01-01: Accepted\n- 2024-09-01: Deprecated",
        "7": "Status: Deprecated on 2020-01-01\nDate: 2024-01-01",
    }
    own.add_documents([{"key": key, "text": record(f"ADR {key}: Plan", head)} for key, head in heads.items()])
    found = {one.key: one for one in own.decisions()}
    assert {key for key, one in found.items() if one.in_force} == {"1", "3", "5"}
    assert (found["4"].ended_at, found["7"].ended_at) == (found["4"].decided_at, None)
    assert (str(found["6"].ended_at.date()), own.get(found["6"], as_of="2024-05-01").in_force) == ("2024-09-01", True)


@pytest.mark.parametrize("edit", ["", "\nOne more line.\n"])
def test_forgetting_a_renamed_file_erases_it_under_its_former_keys(own, stored, tmp_path, edit):
    text = record("1. Use a queue", decision="Jobs go through a queue.")
    for key in ("0001-a.md", "0001-b.md", "0001-c.md"):
        for old in tmp_path.glob("*.md"):
            old.unlink()
        (tmp_path / key).write_text(text := text + edit)
        own.ingest(tmp_path)
    assert own.forget(key="0001-c.md").erased["sources"] == 3
    assert [stored(label) for label in ("Revision", "Searchable", "Name")] == [0, 0, 0]


def test_forgetting_a_renamed_file_spares_the_one_that_took_its_key(own, tmp_path):
    (tmp_path / "a.md").write_text("The vault code is 4-8-15.")
    own.ingest(tmp_path)
    (tmp_path / "a.md").rename(tmp_path / "b.md")
    own.ingest(tmp_path)
    (tmp_path / "a.md").write_text("Parking is free.")
    own.ingest(tmp_path)
    assert "copy" in [one.reason for one in own.forget(key="b.md").remaining]
    assert [one.key for one in own.sources()] == ["a.md"]
