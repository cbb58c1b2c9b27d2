import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tenure.errors import SetupError
from tenure.runtime import children, progress
from tenure.runtime.downloads import Download
from tenure.runtime.progress import Progress

# Writes half of the download, then waits for a line before it writes the rest.
FETCHER = """
import sys
from pathlib import Path
from tenure.runtime.downloads import Download
from tenure.runtime.progress import Progress

download = Download("the parts", Path(sys.argv[1]))

def fetch(staged):
    (staged / "first").write_text(sys.argv[2])
    (download.workspace / "resumable").write_text(sys.argv[2])
    print("half way")
    input()
    (staged / "second").write_text(sys.argv[2])

download.ensure(fetch, Progress(print))
"""


@pytest.fixture
def download(tmp_path):
    return Download("the parts", tmp_path / "cache" / "parts")


def fetch_whole(staged):
    (staged / "whole").write_text("content")


def read_until(process, text):
    assert any(text in line for line in process.stdout)


def test_a_killed_download_publishes_nothing_and_the_next_starts_clean(download, python):
    killed = python(FETCHER, download.folder, "killed")
    read_until(killed, "half way")
    killed.kill()
    killed.wait()
    assert not download.folder.exists()

    def fetch(staged):
        assert list(staged.iterdir()) == []
        assert (download.workspace / "resumable").read_text() == "killed"
        fetch_whole(staged)

    folder = download.ensure(fetch, Progress(print))
    assert (folder / "whole").read_text() == "content"
    assert not download.workspace.exists()


def test_two_processes_fetch_once(download, python):
    first = python(FETCHER, download.folder, "one")
    read_until(first, "half way")
    second = python(FETCHER, download.folder, "two")
    read_until(second, "Waiting for another process")
    first.communicate("\n")
    assert "half way" not in second.communicate("\n")[0]
    assert (first.returncode, second.returncode) == (0, 0)
    assert [(download.folder / name).read_text() for name in ("first", "second")] == ["one", "one"]


def test_waiting_for_another_process_can_be_aborted(download, python):
    read_until(python(FETCHER, download.folder, "one"), "half way")
    aborted = threading.Event()
    with pytest.raises(SetupError, match="stopped"):
        download.ensure(fetch_whole, Progress(lambda line: aborted.set(), aborted))
    assert not download.folder.exists()


def test_an_abort_kills_the_downloading_child(tmp_path, wait_for):
    log, work = tmp_path / "log", Progress(print)
    command = [sys.executable, "-uc", "import os, threading; print(os.getpid()); threading.Event().wait()"]
    with ThreadPoolExecutor() as pool:
        running = pool.submit(children.run, command, cwd=tmp_path, env=None, log=log, progress=work)
        child = psutil.Process(int(wait_for(lambda: log.exists() and log.read_text())))
        work.aborted.set()
        with pytest.raises(SetupError, match="stopped"):
            running.result()
    assert not child.is_running()


@pytest.mark.parametrize("name", ["whole", ".manifest.json"])
@pytest.mark.parametrize("harm", [lambda path: path.unlink(), lambda path: path.write_text("cut")])
def test_a_damaged_download_is_fetched_again(download, name, harm):
    harm(download.ensure(fetch_whole, Progress(print)) / name)
    lines = []
    download.ensure(fetch_whole, Progress(lines.append))
    assert "damaged" in lines[0]
    assert download.damage(read_contents=True) is None


def test_a_slow_download_keeps_reporting(download, monkeypatch, wait_for):
    monkeypatch.setattr(progress, "HEARTBEAT_SECONDS", 0.01)
    lines = []

    def fetch(staged):
        (staged / "big").write_bytes(bytes(2_000_000))
        wait_for(lambda: any("2 MB" in line for line in lines))

    download.ensure(fetch, Progress(lines.append))
    assert (lines[0], lines[-1]) == ("Fetching the parts", "Fetched the parts")


def test_a_cache_that_cannot_be_written_is_named(download):
    download.folder.parent.write_text("a file in the way")
    with pytest.raises(SetupError, match=r"Could not save the parts in .*writable"):
        download.ensure(fetch_whole, Progress(print))
