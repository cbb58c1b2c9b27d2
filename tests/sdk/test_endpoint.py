import asyncio
import os
import socket

import pytest

from tenure import AsyncClient, Client, InvalidInput, SetupError, Unauthenticated, Unavailable
from tenure.home import Home
from tenure.sdk import exchange


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name in ("TENURE_URL", "TENURE_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("TENURE_HOME", str(tmp_path / "home"))
    return Home.locate()


@pytest.fixture
def closed_url():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"


def test_a_constructor_touches_nothing(home):
    Client().close()
    AsyncClient()
    assert not home.path.exists()


@pytest.mark.parametrize("name", ["url", "token"])
def test_an_empty_setting_is_an_error(name, monkeypatch):
    with pytest.raises(InvalidInput, match=f"{name} is set but empty"):
        Client(**{name: ""})
    monkeypatch.setenv(f"TENURE_{name.upper()}", "")
    with pytest.raises(SetupError, match=f"TENURE_{name.upper()} is set but empty"):
        Client()


@pytest.mark.parametrize("url", ["localhost:8000", "http://", "http://localhost:x", "http://a:b@localhost"])
def test_a_malformed_url_is_refused(url):
    with pytest.raises(InvalidInput, match="url must"):
        Client(url, "token")


def test_another_server_never_gets_the_owners_token(home, closed_url):
    home.owner_token(), home.port()
    with pytest.raises(Unauthenticated, match="needs a token"):
        Client(closed_url).tools()


def test_a_server_that_is_not_there_is_unavailable(closed_url, monkeypatch):
    monkeypatch.setattr(exchange, "BACKOFF", (0,))
    with pytest.raises(Unavailable, match=closed_url), Client(closed_url, "token") as mem:
        mem.tools()
    with pytest.raises(Unavailable, match=closed_url):
        asyncio.run(AsyncClient(closed_url, "token").tools())


def test_a_server_that_exits_gives_its_cause_and_is_not_shadowed(tmp_path, monkeypatch):
    (tmp_path / "tenure.py").write_text("raise SystemExit('shadowed')")
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/typer.py").write_text("raise SystemExit('a broken installation')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "lib"), prepend=os.pathsep)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SetupError, match=r"did not start: a broken installation.*server\.log"):
        Client().tools()
