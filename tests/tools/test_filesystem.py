import asyncio
import os
import subprocess
import sys

import psutil
import pytest

from tenure.ontology.vocabulary import CallStatus
from tenure.tools.driver import filesystem_driver

pytestmark = pytest.mark.anyio


@pytest.fixture(scope="module")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="module")
async def driver():
    driver = filesystem_driver()
    yield driver
    await driver.close()


@pytest.fixture
def workspace(tmp_path):
    (tmp_path / "work").mkdir()
    return tmp_path / "work"


@pytest.fixture
def fs(driver, workspace):
    return lambda tool, **arguments: driver.call(f"fs.{tool}", arguments, workspace)


async def test_the_tools_take_no_workspace_argument(driver):
    arguments = {spec.name: list(spec.input_schema["properties"]) for spec in await driver.tools()}
    assert arguments == {"fs.read": ["path"], "fs.write": ["path", "content"], "fs.list": ["path"]}


@pytest.mark.parametrize(
    "content",
    ['{"a": 1}', "null", "[1,  2]", '"quoted"', "1.0", "", "\ufeffé 日本\r\n\0\u2028", "\n" * 1_000_000],
    ids=lambda content: ascii(content[:10]),
)
async def test_text_comes_back_as_it_was_written(fs, workspace, content):
    written = await fs("write", path="./a/b/null", content=content)
    assert written.result == {"path": "a/b/null", "bytes": len(content.encode())}
    assert (workspace / "a/b/null").read_bytes() == content.encode()
    assert (await fs("read", path="a/b/null")).result == content


async def test_list(fs, workspace):
    await fs("write", path="null/plan.md", content="four")
    (workspace / "link").symlink_to("null")
    assert (await fs("list")).result["entries"] == [
        {"name": "link", "type": "link", "bytes": None},
        {"name": "null", "type": "folder", "bytes": None},
    ]
    for folder in ("null", "link"):
        listed = await fs("list", path=folder)
        assert listed.result == {"path": folder, "entries": [{"name": "plan.md", "type": "file", "bytes": 4}]}


async def test_a8_no_path_leaves_the_workspace(fs, workspace, tmp_path):
    outside = tmp_path / "work-other"
    outside.mkdir()
    (outside / "secret").write_text("private")
    (workspace / "folder").symlink_to(outside)
    (workspace / "file").symlink_to(outside / "secret")
    (workspace / "dangling").symlink_to(outside / "new")
    (workspace / "loop").symlink_to("loop")
    (workspace / "past-loop").symlink_to("loop/../folder")
    folders = ["../work-other", "a/../../work-other", str(outside), "folder", "loop/../folder", "past-loop"]
    files = ["file", "dangling", *(f"{folder}/{name}" for folder in folders for name in ("secret", "new/x"))]
    outcomes = [await fs("list", path=path) for path in [*folders, ".."]]
    for path in files:
        outcomes += [await fs("read", path=path), await fs("write", path=path, content="changed")]
    for outcome in outcomes:
        assert (outcome.status, outcome.result) == (CallStatus.FAILED, None)
        assert "refused" in outcome.error
        assert str(tmp_path) not in outcome.error
    assert {path.name: path.read_text() for path in outside.iterdir()} == {"secret": "private"}


@pytest.mark.parametrize(
    ("tool", "arguments", "expected"),
    [
        ("read", {"path": "gone.md"}, "'gone.md' does not exist"),
        ("read", {"path": "."}, "'.' is a folder"),
        ("read", {"path": "binary"}, "'binary' is not UTF-8 text"),
        ("read", {"path": "large"}, "the cap is 1,000,000 bytes"),
        ("read", {"path": ""}, "empty"),
        ("read", {"path": "a\0b"}, "NUL"),
        ("read", {"path": "n" * 300}, "cannot be used"),
        ("list", {"path": "binary"}, "'binary' treats a file as a folder"),
        ("list", {"path": "gone"}, "'gone' does not exist"),
        ("write", {"path": ".", "content": ""}, "'.' is a folder"),
        ("write", {"path": "new/", "content": ""}, "'new/' names a folder"),
        ("write", {"path": "binary/a", "content": ""}, "treats a file as a folder"),
        ("write", {"path": "binary", "content": "é" * 500_001}, "the cap is 1,000,000"),
        ("write", {"path": "binary", "content": "\ud800"}, "'content'"),
        ("write", {"path": "binary", "content": "", "workspace": "."}, "no argument 'workspace'"),
    ],
)
async def test_errors_name_the_cause_and_change_nothing(fs, workspace, tool, arguments, expected):
    files = {"binary": b"\xff\xfe", "large": b"x" * 1_000_001}
    for name, data in files.items():
        (workspace / name).write_bytes(data)
    outcome = await fs(tool, **arguments)
    assert outcome.status is CallStatus.FAILED
    assert expected in outcome.error
    assert str(workspace) not in outcome.error
    assert {path.name: path.read_bytes() for path in workspace.iterdir()} == files


async def test_a_missing_workspace_is_reported(driver, tmp_path):
    outcome = await driver.call("fs.write", {"path": "a", "content": ""}, tmp_path / "gone")
    assert "workspace folder does not exist" in outcome.error


async def test_agents_at_once_keep_to_their_own_workspaces(driver, tmp_path):
    folders = [tmp_path / str(number) for number in range(20)]
    for folder in folders:
        folder.mkdir()
    await asyncio.gather(*(driver.call("fs.write", {"path": "me", "content": f.name}, f) for f in folders))
    outcomes = await asyncio.gather(*(driver.call("fs.read", {"path": "me"}, f) for f in folders))
    assert [outcome.result for outcome in outcomes] == [folder.name for folder in folders]


async def test_a_file_is_replaced_whole_and_keeps_its_permissions(fs, workspace):
    versions = [letter * 100_000 for letter in "abcdef"]
    await fs("write", path="file", content=versions[0])
    (workspace / "file").chmod(0o700)
    mode = (workspace / "file").stat().st_mode
    calls = [c for v in versions for c in (fs("write", path="file", content=v), fs("read", path="file"))]
    outcomes = await asyncio.gather(*calls)
    assert {outcome.status for outcome in outcomes} == {CallStatus.SUCCEEDED}
    assert all(outcome.result in versions for outcome in outcomes[1::2])
    assert [(path.name, path.stat().st_mode) for path in workspace.iterdir()] == [("file", mode)]


def test_a9_the_server_exits_when_tenure_is_killed(tmp_path):
    program = """
import asyncio
from tenure.tools.driver import filesystem_driver
async def main():
    driver = filesystem_driver()
    print(len(await driver.tools()), flush=True)
    await asyncio.Event().wait()
asyncio.run(main())
"""
    environment = {**os.environ, "TMPDIR": str(tmp_path)}
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE, env=environment) as parent:
        try:
            assert parent.stdout.readline().strip() == b"3"
            children = psutil.Process(parent.pid).children(recursive=True)
        finally:
            parent.kill()
    assert children
    for _ in range(300):
        # An orphan stays a zombie where no init process reaps it, as in many containers.
        _, children = psutil.wait_procs(children, timeout=0.1)
        if not (children := [child for child in children if not is_zombie(child)]):
            break
    for child in children:
        child.kill()
    assert not children


def is_zombie(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
