import json
import os
import subprocess
import sys
from importlib.metadata import version

import pytest


def tenure(env, *words, stdin=""):
    command = [sys.executable, "-m", "tenure", *map(str, words)]
    return subprocess.run(command, env=env, input=stdin, capture_output=True, encoding="utf-8", check=False)


def data(env, *words, stdin=""):
    done = tenure(env, *words, "--json", stdin=stdin)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.fixture
def idle(tmp_path):
    """The environment of a home in which nothing has run."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("TENURE_")}
    return {**env, "TENURE_HOME": str(tmp_path / "home")}


def test_version_and_help_load_no_server(idle):
    assert tenure(idle, "--version").stdout == f"tenure {version('tenure')}\n"
    done = tenure({**idle, "PYTHONPROFILEIMPORTTIME": "1"}, "--help")
    assert "ingest" in done.stdout
    assert "tenure.cli" in done.stderr and "tenure.server" not in done.stderr and "pydantic" not in done.stderr


def test_status_starts_nothing(idle, tmp_path):
    done = tenure(idle, "status", "--json")
    assert (done.returncode, json.loads(done.stdout)["status"]) == (1, "stopped")
    assert not (tmp_path / "home").exists()


def test_an_error_is_one_line(idle):
    done = tenure({**idle, "TENURE_URL": ""}, "search", "x")
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith("Error: TENURE_URL is set but empty") and done.stderr.count("\n") == 1


def test_commands_against_a_server(server, space, tmp_path):
    env = server.env
    assert data(env, "status")["url"] == server.url
    note = data(env, "remember", "-", "--space", space, stdin="Deploys [b]freeze[/] on Fridays.")
    assert "[b]freeze[/]" in tenure(env, "context", "When do deploys freeze?", "--space", space).stdout
    assert "[b]freeze[/]" in tenure(env, "get", note["id"]).stdout
    assert note["id"] in tenure(env, "sources", "--space", space).stdout
    token = tenure(env, "agent", "add", f"cli-{space}", "--read", space).stdout.strip()
    assert data({**env, "TENURE_TOKEN": token}, "graphql", "{ me { read } }") == {"me": {"read": [space]}}

    (tmp_path / "good.md").write_text("Refunds take five days.")
    (tmp_path / "broken.md").symlink_to("nowhere.md")
    done = tenure(env, "ingest", tmp_path, "--space", space)
    assert (done.returncode, "1 added" in done.stdout, "Failed broken.md" in done.stderr) == (1, True, True)
