import socket
import subprocess
import sys

import pytest

from tenure import SetupError
from tenure.home import Home
from tenure.server.doctor import diagnose
from tenure.server.settings import Settings


@pytest.mark.parametrize(
    ("name", "value"),
    [("PORT", "eighty"), ("PORT", "70000"), ("NEO4J_HEAP", "lots"), ("NEO4J_URI", ""), ("NEO4J_PASSWORD", " ")],
)
def test_a_bad_setting_is_named(name, value, monkeypatch, tmp_path):
    monkeypatch.setenv(f"TENURE_{name}", value)
    with pytest.raises(SetupError, match=f"TENURE_{name}"):
        Settings.read()
    [finding] = diagnose(Home(tmp_path))
    assert not finding.ok and f"TENURE_{name}" in finding.detail and finding.fix


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("NEO4J_URI", "bolt://127.0.0.1:{closed}"),
        ("NEO4J_URI", "ftp://127.0.0.1:{closed}"),
        ("NEO4J_URI", "bolt://127.0.0.1:{closed}x"),
        ("NEO4J_URI", "bolt://[::1"),
        ("NEO4J_URI", "{http}"),
        ("NEO4J_PASSWORD", "wrong"),
        ("NEO4J_DATABASE", "absent"),
    ],
)
def test_doctor_names_the_setting_that_keeps_neo4j_away(server, name, value, monkeypatch, tmp_path):
    for variable, setting in server.env.items():
        monkeypatch.setenv(variable, setting)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        value = value.format(closed=unused.getsockname()[1], http=server.url.replace("http", "bolt"))
        monkeypatch.setenv(f"TENURE_{name}", value)
        [finding] = [finding for finding in diagnose(Home(tmp_path)) if not finding.ok]
    assert f"TENURE_{name}" in f"{finding.detail} {finding.fix}"


def test_serve_says_in_one_line_why_it_cannot_start(server, tmp_path):
    def refusal(**variables):
        command = [sys.executable, "-m", "tenure", "serve"]
        done = subprocess.run(command, env=server.env | variables, capture_output=True, text=True, timeout=120)
        assert done.returncode == 1 and "Traceback" not in done.stderr
        return done.stderr

    elsewhere = {"TENURE_HOME": str(tmp_path / "home")}
    assert "tenure stop" in refusal()
    assert "TENURE_PORT" in refusal(**elsewhere, TENURE_PORT=server.url.rpartition(":")[2])
    assert "TENURE_NEO4J_PASSWORD" in refusal(**elsewhere, TENURE_NEO4J_PASSWORD="wrong")
