import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from tenure.errors import InvalidInput
from tenure.ingest import formats
from tenure.ingest.document import Document
from tenure.ingest.formats.file import File, NotContent
from tenure.ingest.formats.workers import Workers
from tests.ingest.mails import mail, post

SERVER = """
import sys
from tenure.ingest.formats.file import File
from tenure.ingest.formats.workers import Workers
from tests.ingest.test_workers import misbehave
Workers().read(misbehave, File("hang", b""))
"""


def misbehave(file):
    print(os.getpid(), flush=True)
    match file.key:
        case "hang":
            threading.Event().wait()
        case "crash":
            os._exit(1)
        case "raise":
            raise KeyError(file.data)
        case "skip":
            raise NotContent("Nothing in it.")
    return Document(file.data.decode(), title=str(os.getpid()))


@pytest.fixture
def workers():
    made = Workers(most=1)
    yield made
    made.close()


def pid(workers):
    return int(workers.read(misbehave, File("fine", b"")).title)


def test_one_process_serves_many_files_and_outlives_their_errors(workers):
    first = pid(workers)
    with pytest.raises(NotContent, match="Nothing in it"):
        workers.read(misbehave, File("skip", b""))
    with pytest.raises(InvalidInput, match=r"raise is corrupt: its parser failed with KeyError\. "):
        workers.read(misbehave, File("raise", b"private"))
    with ThreadPoolExecutor(4) as threads:
        texts = threads.map(lambda n: workers.read(misbehave, File("fine", b"%d" % n)).text, range(20))
    assert list(texts) == [str(n) for n in range(20)]
    assert pid(workers) == first != os.getpid()


@pytest.mark.parametrize(
    ("key", "limit", "message"),
    [("crash", None, "crashed its parser"), ("hang", "_seconds", "limit of 1 seconds"), ("hang", "_memory", "memory")],
)
def test_a_reader_that_goes_wrong_is_ended_and_replaced(workers, monkeypatch, key, limit, message):
    first = pid(workers)
    with monkeypatch.context() as patch, pytest.raises(InvalidInput, match=message):
        if limit:
            patch.setattr(workers, limit, 1)
        workers.read(misbehave, File(key, b""))
    assert not psutil.pid_exists(first)
    assert pid(workers) != first


@pytest.mark.parametrize("key", ["a.eml", "a.mbox", "ops/2024-03-01.json"])
def test_mail_and_slack_have_the_limit_on_time(monkeypatch, key):
    data = json.dumps([post("Hello.")]).encode() if key.endswith(".json") else bytes(mail("Hello."))
    monkeypatch.setattr(formats, "_workers", lambda: Workers(seconds=0))
    with pytest.raises(InvalidInput, match="limit of 0 seconds"):
        formats.read_file(key, data)


def test_an_idle_process_ends():
    process = psutil.Process(pid(Workers(idle=1)))
    assert psutil.wait_procs([process], timeout=60) == ([process], [])


def test_a_busy_process_ends_when_the_server_is_killed():
    with subprocess.Popen(
        [sys.executable, "-c", SERVER], stderr=subprocess.PIPE, cwd=Path(__file__).parents[2]
    ) as server:
        assert int(server.stderr.readline()) != server.pid
        server.kill()
        # The worker shares the pipe, which ends only when both are gone.
        assert server.communicate(timeout=60) == (None, b"")
