import os
import subprocess
from datetime import UTC, datetime

import pytest

from tenure.errors import InvalidInput
from tenure.sdk.documents import message
from tenure.sdk.git_history import MAX_MESSAGE, Origin, commits, origins
from tests.sdk.git_repository import BO, Repository

QUEUE = "".join(f"Line {number} on why jobs run from a queue.\n" for number in range(20))


def noon(day):
    return datetime.fromisoformat(f"{day}T12:00").replace(tzinfo=UTC)


@pytest.fixture
def repo(tmp_path):
    return Repository(tmp_path / "repo")


@pytest.fixture
def renamed(repo):
    repo.commit("Record the queue", "2021-03-01", {"docs/queue.md": QUEUE, "main.py": "pass"})
    repo.commit("Fix the code", "2021-06-01", {"main.py": "print()"}, BO)
    repo.commit("Number it", "2022-01-10", {"docs/queue.md": None, "docs/1-queue.md": QUEUE + "More.\n"}, BO)
    repo.commit("Add a cache", "2023-05-05", {"docs/2-cache.md": "Cache prices."}, BO)
    return repo


def test_commits_that_touch_the_folder_are_messages_oldest_first(repo):
    first = repo.commit("Use Postgres\n\nMySQL lost writes.", "2021-03-01", {"docs/db.md": "a", "main.py": "pass"})
    repo.commit("Fix the code", "2021-06-01", {"main.py": "print()"})
    repo.commit("Rename", "2021-07-01", {"docs/db.md": None, "docs/store.md": "a"}, "bo <bo@old.example>")
    (repo.path / ".mailmap").write_text(f"{BO} <bo@old.example>\n")
    one, two = commits(repo.path / "docs")
    assert one == {
        "key": first,
        "speaker": "Ana Ruiz",
        "at": noon("2021-03-01"),
        "text": "Use Postgres\n\nMySQL lost writes.\n\nFiles: db.md (added)",
        "metadata": {"commit": first},
    }
    assert (two["speaker"], two["text"]) == ("Bo Lind", "Rename\n\nFiles: store.md (renamed from db.md)")
    assert message("commit", one)["key"] == first
    assert len(list(commits(repo.path))) == 3


def test_a_commit_is_bounded(repo):
    repo.commit("word " * 10_000, "2021-03-01", {f"{number:03}.md": "a" for number in range(50)})
    [commit] = commits(repo.path)
    assert commit["text"].endswith("019.md (added), and 30 more")
    assert len(commit["text"]) < MAX_MESSAGE + 1000


@pytest.mark.parametrize("folder", ["", "docs"])
def test_a_merge_is_kept_only_if_it_says_something(repo, folder):
    repo.commit("Start", "2021-01-01", {"docs/a.md": "a"})
    for branch, text in (("one", "Merge branch 'one'"), ("two", "Merge pull request #2\n\nLegal approved this.")):
        repo.git("switch", "-c", branch)
        repo.commit(f"Write {branch}", "2021-02-01", {f"docs/{branch}.md": branch}, BO)
        repo.git("switch", "main")
        repo.git("merge", "--no-ff", "-m", text, branch)
    subjects = [commit["text"].split("\n")[0] for commit in commits(repo.path / folder)]
    assert subjects == ["Start", "Write one", "Write two", "Merge pull request #2"]
    assert origins(repo.path / "docs")["two.md"] == Origin(noon("2021-02-01"), "Bo Lind")


def test_origins_follow_renames_in_one_call(renamed, monkeypatch):
    calls, popen = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda command, **more: calls.append(command) or popen(command, **more))
    assert origins(renamed.path / "docs") == {
        "1-queue.md": Origin(noon("2021-03-01"), "Ana Ruiz", ("queue.md",)),
        "2-cache.md": Origin(noon("2023-05-05"), "Bo Lind"),
    }
    assert len(calls) == 1


def test_origins_follow_a_folder_that_was_moved_twice(renamed):
    for old, new in (("docs", "notes"), ("notes", "adr")):
        renamed.git("mv", old, new)
        renamed.commit("Move", "2024-01-01")
    formers = ("../notes/1-queue.md", "../docs/1-queue.md", "../docs/queue.md")
    assert origins(renamed.path / "adr")["1-queue.md"] == Origin(noon("2021-03-01"), "Ana Ruiz", formers)


def test_a_restored_file_keeps_its_origin_and_a_reused_name_does_not(renamed):
    renamed.commit("Oops", "2024-01-01", {"docs/2-cache.md": None})
    assert "2-cache.md" not in origins(renamed.path / "docs")
    renamed.commit("Revert", "2024-01-02", {"docs/2-cache.md": "Cache prices.", "docs/queue.md": "Another."})
    found = origins(renamed.path / "docs")
    assert (found["2-cache.md"].at, found["queue.md"].at) == (noon("2023-05-05"), noon("2024-01-02"))


def test_the_end_of_a_shallow_clone_is_no_origin(renamed, tmp_path):
    renamed.git("clone", "--depth=2", renamed.path.as_uri(), tmp_path / "clone")
    assert origins(tmp_path / "clone/docs") == {
        "1-queue.md": Origin(),
        "2-cache.md": Origin(noon("2023-05-05"), "Bo Lind"),
    }
    assert next(commits(tmp_path / "clone"))["text"] == "Number it"
    assert len(list(commits(tmp_path / "clone/docs"))) == 1


def test_a_partial_clone_fetches_nothing(renamed, tmp_path):
    renamed.git("config", "uploadpack.allowFilter", "true")
    renamed.git("clone", "--filter=blob:none", renamed.path.as_uri(), tmp_path / "clone")
    packs = set((tmp_path / "clone/.git/objects/pack").iterdir())
    assert origins(tmp_path / "clone/docs")["2-cache.md"].at == noon("2023-05-05")
    assert list(commits(tmp_path / "clone")) == list(commits(renamed.path))
    assert set((tmp_path / "clone/.git/objects/pack").iterdir()) == packs


def test_odd_names_are_read_as_they_are(repo):
    names = ["naïve ✓.md", "two\nlines.md", '"quoted".md', "-dash.md", "a" * 40, " space .md"]
    files = {f":(odd)*/{name}": ascii(name) for name in [*names, os.fsdecode(b"latin\xe9.md")]}
    repo.commit("f" * 40, "2021-03-01", files | {":(odd)other/x.md": "x"})
    found = origins(repo.path / ":(odd)*")
    assert found.keys() > set(names) and len(found) == len(names) + 1
    [commit] = commits(repo.path / ":(odd)*")
    assert "naïve ✓.md (added)".encode() in commit["text"].encode()


def test_configuration_changes_nothing_and_runs_nothing(renamed, tmp_path, monkeypatch):
    head, _, text = renamed.git("cat-file", "commit", "HEAD").partition("\n\n")
    signature = "gpgsig -----BEGIN PGP SIGNATURE-----\n \n -----END PGP SIGNATURE-----"
    (tmp_path / "signed").write_text(f"{head}\n{signature}\n\n{text} ✓\n")
    renamed.git("reset", renamed.git("hash-object", "-t", "commit", "-w", tmp_path / "signed"))
    renamed.git("notes", "add", "-m", "A note")
    renamed.git("branch", "grafted", renamed.git("rev-list", "--max-parents=0", "HEAD"))
    folder = renamed.path / "docs"
    expected = list(commits(folder)), origins(folder)
    assert expected[1]["1-queue.md"].at == noon("2021-03-01")

    program = tmp_path / "program"
    program.write_text(f"#!/bin/sh\ntouch '{tmp_path}/ran'\n")
    program.chmod(0o755)
    (renamed.path / ".gitattributes").write_text("* diff=own\n")
    settings = {
        **dict.fromkeys(("gpg.program", "core.pager", "core.fsmonitor", "diff.external", "diff.own.textconv"), program),
        **dict.fromkeys(("log.showSignature", "log.follow", "diff.relative", "log.abbrevCommit"), "true"),
        "log.showRoot": "false",
        "color.ui": "always",
        "diff.renames": "copies",
        "format.pretty": "oneline",
        "i18n.logOutputEncoding": "UTF-16",
        "diff.orderFile": "missing",
        "log.date": "relative",
    }
    for name, value in settings.items():
        renamed.git("config", name, value)
    monkeypatch.setenv("GIT_DIR", str(Repository(tmp_path / "other").path / ".git"))
    assert (list(commits(folder)), origins(folder)) == expected
    assert not (tmp_path / "ran").exists()


def test_no_commits_no_repository_and_no_git(repo, tmp_path, monkeypatch):
    assert (list(commits(repo.path)), origins(repo.path), origins(tmp_path)) == ([], {}, {})
    with pytest.raises(InvalidInput, match="not in a git repository"):
        list(commits(tmp_path))
    repo.commit("Start", "2021-01-01", {"a.md": "a"})
    monkeypatch.setenv("PATH", str(tmp_path))
    assert origins(repo.path) == {}
    with pytest.raises(InvalidInput, match="Cannot run git"):
        list(commits(repo.path))


def test_a_damaged_repository_fails_with_the_cause(renamed):
    tree = renamed.git("rev-parse", "HEAD~2^{tree}")
    (renamed.path / ".git/objects" / tree[:2] / tree[2:]).unlink()
    with pytest.raises(InvalidInput, match=f"git cannot read the history.*{tree}"):
        origins(renamed.path)
