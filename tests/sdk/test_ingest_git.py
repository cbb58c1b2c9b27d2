"""What ingest takes from git."""

import pytest

from tenure import InvalidInput
from tests.sdk.git_repository import BO, Repository

RECORD = "# 1. Use Postgres\n\n## Status\n\nAccepted\n\n## Context\n\nWe need transactions.\n\n## Decision\n\nUse it.\n"


def test_a_record_gets_its_commits_date_and_survives_a_rename_with_an_edit(mem, space, tmp_path):
    repository = Repository(tmp_path)
    repository.commit("Decide", "2024-03-01", {"adr/0001-postgres.md": RECORD}, author=BO)
    mem.ingest(tmp_path / "adr", space=space)
    [before] = mem.decisions(spaces=space)
    assert before.decided_at.date().isoformat() == "2024-03-01"
    repository.commit("Tidy", "2024-05-01", {"adr/0001-postgres.md": None, "adr/db/0001-store.md": RECORD + "Soon.\n"})
    report = mem.ingest(tmp_path / "adr", space=space)
    assert (report.added, report.retired) == (1, 1)
    assert [(one.id, one.key) for one in mem.decisions(spaces=space)] == [(before.id, "db/0001-store.md")]


def test_committing_changes_only_the_record_that_lacked_a_date(mem, space, tmp_path):
    def sync(**options):
        report = mem.ingest(tmp_path, space=space, **options)
        return report.added, report.updated, report.unchanged

    repository = Repository(tmp_path)
    (tmp_path / "0001-postgres.md").write_text(RECORD)
    (tmp_path / "note.md").write_text("Refunds take five days.")
    assert (sync(), sync()) == ((2, 0, 0), (0, 0, 2))
    repository.commit("Decide", "2024-03-01")
    assert (sync(dry_run=True), sync(), sync()) == ((0, 1, 1), (0, 1, 1), (0, 0, 2))


def test_history_sends_only_the_commits_that_are_neither_stored_nor_forgotten(mem, space, tmp_path):
    def sync(**options):
        totals = []
        report = mem.ingest(
            tmp_path, space=space, collection="c", git_history=True, progress=lambda _, n: totals.append(n), **options
        )
        assert report.failed == []
        return report.added, report.unchanged, max(totals, default=0)

    repository = Repository(tmp_path)
    repository.commit("Describe refunds", "2024-03-01", {"a.md": "Refunds take five days."})
    secret = repository.commit("Raise the pool size to end the timeouts", "2024-03-02", author=BO)
    assert (sync(dry_run=True), sync(), sync(prune=True)) == ((3, 0, 0), (3, 0, 3), (0, 3, 0))
    [item] = mem.search("timeouts of the pool", limit=1, spaces=space)
    assert (item.collection, item.key) == ("c commits", secret)
    mem.forget(key=secret, space=space)
    repository.commit("Say nothing new", "2024-03-03")
    assert sync() == (1, 3, 1)
    assert secret not in {source.key for source in mem.sources(spaces=space)}


def test_history_outside_a_repository_is_refused_before_anything_is_stored(mem, space, tmp_path):
    (tmp_path / "a.md").write_text("Refunds take five days.")
    with pytest.raises(InvalidInput, match="not in a git repository"):
        mem.ingest(tmp_path, space=space, git_history=True)
    assert mem.sources(spaces=space) == []
