import asyncio
import subprocess
import sys

import psutil
import pytest

from tenure.errors import InvalidInput, Unavailable
from tenure.ontology.vocabulary import CallStatus
from tenure.tools.driver import Driver, Outcome, ToolSpec

pytestmark = pytest.mark.anyio

SERVER = """
import os, pathlib, time
from mcp.server.mcpserver import MCPServer
server = MCPServer("test", log_level="CRITICAL")

@server.tool()
def pid() -> int:
    return os.getpid()

@server.tool()
def environment() -> list[str]:
    return list(os.environ)

@server.tool()
def echo(text: str) -> str:
    return text

@server.tool()
def wait(file: str) -> str:
    pathlib.Path(file + ".waiting").touch()
    while not os.path.exists(file):
        time.sleep(0.01)
    return "released"

@server.tool()
def crash() -> str:
    raise RuntimeError

@server.tool()
def die() -> str:
    os._exit(1)

server.run()
"""
HANG = "import time; time.sleep(600)"


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
async def make():
    """Makes drivers, and checks that closing them leaves no process behind."""
    before = set(psutil.Process().children(recursive=True))
    drivers = []

    def make(program=SERVER, **options):
        drivers.append(Driver("t", [sys.executable, "-c", program], **options))
        return drivers[-1]

    yield make
    for driver in drivers:
        await driver.close()
    assert set(psutil.Process().children(recursive=True)) <= before


@pytest.fixture
def call(tmp_path):
    return lambda driver, tool, **arguments: driver.call(f"t.{tool}", arguments, tmp_path)


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():  # noqa: ASYNC110 (the condition is in another process)
            await asyncio.sleep(0.01)


async def test_first_calls_share_one_server_which_errors_and_cancellation_leave_running(make, call):
    driver = make()
    first, *others = [asyncio.create_task(call(driver, "pid")) for _ in range(10)]
    await asyncio.sleep(0)
    first.cancel()
    (pid,) = {outcome.result for outcome in await asyncio.gather(*others)}
    assert first.cancelled()
    assert (await call(driver, "crash")).status is CallStatus.FAILED
    assert "t.echo" in (await call(driver, "ehco")).error
    assert "'text'" in (await call(driver, "echo", text="\ud800")).error
    assert await call(driver, "pid") == Outcome(CallStatus.SUCCEEDED, pid)


async def test_the_server_gets_no_secrets_and_no_modules_from_the_cwd(make, call, tmp_path, monkeypatch):
    (tmp_path / "mcp.py").write_text("raise SystemExit")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TENURE_TOKEN", "made-up")
    names = (await call(make(), "environment")).result
    assert "PATH" in names
    assert "TENURE_TOKEN" not in names


async def test_output_beyond_the_cap_is_cut_and_says_so(make, call):
    driver = make(output_cap=5)
    assert (await call(driver, "echo", text="12345")).result == "12345"
    cut = {"truncated": True, "bytes": 6, "text": "éé"}
    assert await call(driver, "echo", text="ééé") == Outcome(CallStatus.SUCCEEDED, cut)


async def test_a9_a_hang_at_start_times_out(make, call):
    driver = make(HANG, timeout=0.2)
    with pytest.raises(Unavailable, match="timed out"):
        await driver.tools()
    outcome = await call(driver, "pid")
    assert outcome.status is CallStatus.FAILED
    assert "timed out" in outcome.error


async def test_a9_a_hang_in_a_call_replaces_the_server_but_spares_other_calls(make, call, tmp_path):
    driver = make()
    pid = (await call(driver, "pid")).result
    other = asyncio.create_task(call(driver, "wait", file=str(tmp_path / "go")))
    await until((tmp_path / "go.waiting").exists)
    driver.timeout = 0.2
    hung = await call(driver, "wait", file=str(tmp_path / "never"))
    assert hung.status is CallStatus.UNCERTAIN
    assert "timed out" in hung.error
    driver.timeout = 30
    assert (await call(driver, "pid")).result not in (pid, None)
    (tmp_path / "go").touch()
    assert (await other).result == "released"
    await until(lambda: not psutil.pid_exists(pid))


async def test_a_server_that_dies_is_started_again(make, call):
    driver = make()
    assert (await call(driver, "die")).status is CallStatus.UNCERTAIN
    server = psutil.Process((await call(driver, "pid")).result)
    server.kill()
    await until(lambda: not server.is_running())
    assert await call(driver, "echo", text="back") == Outcome(CallStatus.SUCCEEDED, "back")


async def test_a_server_that_cannot_start(make, call, tmp_path):
    missing = Driver("t", [str(tmp_path / "absent")])
    for driver, reason in [(missing, "'absent' cannot be run"), (make("raise SystemExit(1)"), "it exited")]:
        with pytest.raises(Unavailable, match=reason):
            await driver.tools()
        assert (await call(driver, "pid")).status is CallStatus.FAILED
        await driver.close()


async def test_closing_ends_calls_in_flight_and_is_final(make, call, tmp_path):
    running, starting = make(), make(f"open({str(tmp_path / 'started')!r}, 'w'); {HANG}")
    sent = asyncio.create_task(call(running, "wait", file=str(tmp_path / "never")))
    unsent = asyncio.create_task(call(starting, "pid"))
    await until(lambda: (tmp_path / "never.waiting").exists() and (tmp_path / "started").exists())
    await asyncio.gather(running.close(), running.close(), starting.close())
    assert (await sent).status is CallStatus.UNCERTAIN
    assert (await unsent).status is CallStatus.FAILED
    assert "closed" in (await call(running, "pid")).error


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({}, "'count' is a required"),
        ({"count": "1"}, "'count' of t.x is invalid: '1' is not of type 'integer'"),
        ({"count": True}, "'count'"),
        ({"count": "1" * 10_000}, "is not of type 'integer'"),
        ({"count": 1, "cuont": 1}, "no argument 'cuont'. It takes: count, data"),
        ({"count": 1, "data": float("nan")}, "'data'"),
        ({"count": 1, "data": {1: 2}}, "'data'"),
        ({"count": 1, "data": b""}, "'data'"),
        ([], "must be an object"),
    ],
)
def test_validation_names_the_argument(arguments, expected):
    properties = {"count": {"type": "integer"}, "data": {}}
    spec = ToolSpec("t.x", "", {"type": "object", "properties": properties, "required": ["count"]})
    spec.validate({"count": 1, "data": [None, 1.5]})
    with pytest.raises(InvalidInput, match=expected) as caught:
        spec.validate(arguments)
    assert len(str(caught.value)) < 300


def test_unknown_arguments_are_refused_in_a_composed_schema():
    spec = ToolSpec("t.x", "", {"allOf": [{"properties": {"a": {}}}]})
    spec.validate({"a": 1})
    with pytest.raises(InvalidInput, match="'b'"):
        spec.validate({"a": 1, "b": 2})


def test_making_a_driver_does_not_import_mcp():
    program = "import sys, tenure.tools.driver as d; d.filesystem_driver(); print('mcp' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program]).strip() == b"False"
