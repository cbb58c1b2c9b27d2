import subprocess

import pytest

from tenure import InvalidInput
from tenure.sdk import folder


def make(root, files):
    for key, text in files.items():
        (root / key).parent.mkdir(parents=True, exist_ok=True)
        (root / key).write_text(text, encoding="utf-8")
    return root


def kept(path, *ignore):
    return [file.key for file in folder.walk(*folder.locate(path), ignore).files]


def git(top, *words):
    return subprocess.run(["git", *words], cwd=top, check=True, capture_output=True, text=True).stdout


def test_gitignore_files_are_read_as_git_reads_them(tmp_path):
    rules = {
        ".gitignore": "\ufeff*.log\r\n/top.md\nbuild/\n!build/kept.md\n!\n[z-a]\ndocs/**/old\n\\#x.md\nspace.md  \n",
        "docs/.gitignore": "!wanted.log\n/local.md\ndrafts/*\n!drafts/final.md\n",
    }
    names = "top.md local.md a.log wanted.log build/kept.md old/a.md x/old/a.md #x.md space.md drafts/a.md"
    keys = [prefix + name for prefix in ("", "docs/", "docs/sub/") for name in [*names.split(), "drafts/final.md"]]
    make(tmp_path, rules | dict.fromkeys([*keys, "other/build"], "text"))
    git(tmp_path, "init")
    for root in (tmp_path, tmp_path / "docs", tmp_path / "docs/sub"):
        listed = git(root, "-c", "core.excludesFile=", "ls-files", "--others", "--exclude-standard").split()
        assert kept(root) == sorted(key for key in listed if not key.endswith(".gitignore"))


@pytest.mark.parametrize("rule", ["data/", "data/*", "*"])
def test_naming_an_ignored_folder_takes_what_is_in_it(tmp_path, rule):
    git(make(tmp_path, {".gitignore": rule, "data/a.md": "", "data/sub/b.md": ""}), "init")
    assert kept(tmp_path / "data") == ["a.md", "sub/b.md"]
    assert kept(tmp_path / "data/a.md", "*") == ["a.md"]


def test_the_option_goes_before_tenureignore_and_that_before_git_and_the_defaults(tmp_path):
    clutter = ["node_modules/x/README.md", "package-lock.json", "sub/~$offer.docx", "a.md~", ".git/notes.md"]
    files = dict.fromkeys([*clutter, "a.md", "b.md", "c.md", ".github/guide.md"], "")
    make(tmp_path, files | {".gitignore": "a.md\n!package-lock.json", ".tenureignore": "!a.md\nb.md\n!.github/\n!.git"})
    assert kept(tmp_path) == [".github/guide.md", "a.md", "c.md"]
    assert kept(tmp_path, "!b.md", "c.*") == [".github/guide.md", "a.md", "b.md"]
    ignored = folder.walk(tmp_path, True, ["c.*"]).ignored
    assert [ignored[key] for key in ("node_modules", "b.md", "c.md")] == [
        "It is ignored by default.",
        "It is ignored by .tenureignore.",
        "It is ignored by the ignore option.",
    ]


def test_an_ignored_file_is_gone_only_once_it_is_deleted(tmp_path):
    listing = folder.walk(make(tmp_path, {"old/a.md": "", "b.md": ""}), True, ["old/", "b.md"])
    assert listing.surely_gone(["old/a.md", "old/deleted.md", "b.md", "c.md"]) == ["old/deleted.md", "c.md"]


@pytest.mark.parametrize("pattern", ["!", "a\\", 7])
def test_a_bad_pattern_is_named(tmp_path, pattern):
    with pytest.raises(InvalidInput, match="is not an ignore pattern"):
        kept(tmp_path, pattern)
