import hashlib
import os
import subprocess
import zipfile

import pytest

from tenure import Client, InvalidInput
from tenure.sdk import folder
from tenure.sdk.collection import default_names


def make(root, *keys):
    for key in keys:
        (root / key).parent.mkdir(parents=True, exist_ok=True)
        (root / key).write_text(key, encoding="utf-8")
    return root


def scan(path):
    return folder.scan(*folder.locate(path), [".md"])


def test_keys_are_paths_below_the_folder_and_only_supported_files_are_hashed(tmp_path):
    root = make(tmp_path / ".docs", "a.md", "sub/ö b.MD", "logo.png", ".secret.md", ".cache/c.md")
    assert {file.key: file.sha256 for file in scan(root).files} == {
        "a.md": hashlib.sha256(b"a.md").hexdigest(),
        "logo.png": "",
        "sub/ö b.MD": hashlib.sha256("sub/ö b.MD".encode()).hexdigest(),
    }
    assert [file.key for file in scan(root / "sub/ö b.MD").files] == ["ö b.MD"]


def test_an_archive_that_is_no_slack_export_is_skipped_whatever_its_size(tmp_path, monkeypatch):
    for name, member in (("backup.ZIP", "photo.jpg"), ("slack.zip", "export/users.json")):
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            archive.writestr(member, "[]")
    monkeypatch.setattr(folder, "MAX_FILE_BYTES", 12)
    listing = folder.scan(make(tmp_path, "cut.zip"), True, [".zip"])
    assert [(one.key, "not a Slack export" in one.reason) for one in listing.skipped] == [("backup.ZIP", True)]
    assert [(one.key, "over the limit" in one.reason) for one in listing.failed] == [("slack.zip", True)]
    assert [file.key for file in listing.files] == ["cut.zip"]


def test_links_are_followed_only_to_visible_files_inside(tmp_path):
    root = make(tmp_path, "outside.md", "docs/a.md", "docs/.env") / "docs"
    links = {
        "in.md": "a.md",
        "out.md": "../outside.md",
        "up": "..",
        "env.md": ".env",
        "self": ".",
        "dead.md": "x",
    }
    for name, target in links.items():
        (root / name).symlink_to(target)
    listing = scan(root)
    assert [file.key for file in listing.files] == ["a.md", "in.md"]
    assert {problem.key for problem in listing.skipped} == {"out.md", "up", "env.md", "self"}
    assert [problem.key for problem in listing.failed] == ["dead.md"]


def test_what_could_not_be_read_is_failed_and_never_gone(tmp_path, monkeypatch):
    make(tmp_path, "a.md", "far-too-large.md", "locked/b.md")
    scandir = os.scandir

    def refusing(path):
        # File modes would not stop the root user.
        if path.name == "locked":
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    with monkeypatch.context() as patch:
        patch.setattr(folder, "MAX_FILE_BYTES", 12)
        patch.setattr(os, "scandir", refusing)
        listing = scan(tmp_path)
    assert {problem.key for problem in listing.failed} == {"far-too-large.md", "locked"}
    stored = ["far-too-large.md", "locked/b.md", "locked/deep/c.md", "locked-out.md"]
    assert listing.surely_gone(stored) == ["locked-out.md"]


@pytest.mark.parametrize(("name", "message"), [("a.md", "prune needs a folder"), ("nowhere", "Cannot read")])
def test_a_wrong_path_is_refused_before_connecting(tmp_path, name, message):
    with pytest.raises(InvalidInput, match=message):
        Client("http://localhost", "token").ingest(make(tmp_path, "a.md") / name, prune=True)


def test_in_git_the_collection_is_the_same_on_every_checkout(tmp_path):
    top = make(tmp_path / "clone", "docs/adr/1.md")

    def git(*words):
        identity = ["-c", "user.name=T", "-c", "user.email=t@example.com", "-c", "commit.gpgsign=false"]
        subprocess.run(["git", *identity, *words], cwd=top, check=True, capture_output=True)

    git("init")
    assert default_names(top / "docs/adr") == (["clone/docs/adr"], None)
    git("remote", "add", "origin", "git@example.com:acme/shop.git")
    git("add", ".")
    git("commit", "-m", "Start")
    git("worktree", "add", "../other")
    assert default_names(top) == (["shop"], None)
    assert default_names(tmp_path / "other/docs/adr") == (["shop/docs/adr"], None)


def test_outside_git_names_grow_and_the_origin_tells_namesakes_apart(tmp_path):
    names, origin = default_names(tmp_path / "a/docs")
    assert names[:2] == ["docs", "a/docs"]
    assert origin not in (None, default_names(tmp_path / "b/docs")[1])
