import json
import shutil
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tenure.errors import SetupError
from tenure.home import Home

HOLD = """
import sys
from tenure.home import Home
home = Home(sys.argv[1])
with home.serving():
    home.announce("http://127.0.0.1:1")
    print(flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "a höme")


def test_locate_follows_the_setting_and_refuses_an_empty_one(home, monkeypatch):
    monkeypatch.setenv("TENURE_HOME", str(home.path))
    assert Home.locate().path == home.path
    monkeypatch.setenv("TENURE_HOME", "")
    with pytest.raises(SetupError, match="TENURE_HOME is set but empty"):
        Home.locate()


def test_looking_creates_nothing(home):
    assert (home.server(), home.kept_port(), home.path.exists()) == (None, None, False)


def test_racing_callers_get_one_port_and_one_private_token(home):
    with ThreadPoolExecutor(8) as pool:
        answers = set(pool.map(lambda _: (Home(home.path).port(), Home(home.path).owner_token()), range(8)))
    assert answers == {(home.port(), home.owner_token())}
    assert home.owner_token().startswith("tnr_")
    if sys.platform != "win32":
        assert stat.S_IMODE(home.path.stat().st_mode) == 0o700
        assert stat.S_IMODE((home.path / "owner.token").stat().st_mode) == 0o600


def test_a_server_is_starting_then_ready_then_gone(home):
    with home.serving():
        assert home.server().url is None
        home.announce("http://127.0.0.1:1")
        with pytest.raises(SetupError, match="tenure stop"), Home(home.path).serving():
            pass
        assert home.server().url == "http://127.0.0.1:1"
    assert home.server() is None


def test_a_killed_server_is_not_believed(home):
    command = [sys.executable, "-c", HOLD, str(home.path)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        assert home.server().is_alive()
        holder.kill()
    assert home.server() is None
    with home.serving():
        assert home.server().url is None


def test_a_reused_process_id_or_a_copied_home_is_not_believed(home, tmp_path):
    with home.serving():
        copy = shutil.copytree(home.path, tmp_path / "copy", ignore=shutil.ignore_patterns("*.lock"))
        assert Home(copy).server() is None
        file = home.path / "server.json"
        state = json.loads(file.read_text())
        for text in (json.dumps({**state, "started": state["started"] - 1}), "{", "[]"):
            file.write_text(text)
            assert home.server() is None


def test_a_home_that_is_a_file_names_the_fix(home):
    home.path.write_text("")
    with pytest.raises(SetupError, match="Set TENURE_HOME"):
        home.owner_token()
