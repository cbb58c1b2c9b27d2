import json

import pytest
from typer.testing import CliRunner

from tenure import InvalidInput
from tenure.cli.app import build


@pytest.fixture
def run(server, mem, space):
    token = mem.add_agent(space, write=space, trusted=True).token

    def run(*words):
        environment = {"TENURE_URL": server.url, "TENURE_TOKEN": token}
        done = CliRunner().invoke(build(), [*words, "--json"], env=environment, catch_exceptions=False)
        return json.loads(done.stdout)

    return run


def test_entities_facts_and_decisions_can_be_stated(run):
    billing = run("entity", "add", "Service", "billing", "--alias", "invoicing")
    assert billing["aliases"] == ["invoicing"]
    owned = run("assert", "Service:billing", "owned_by", "Team:Payments", "--valid-from", "2025-01-01")
    assert (owned["object"]["name"], owned["valid_from"][:10]) == ("Payments", "2025-01-01")
    assert run("assert", billing["id"], "version", "--value", "17")["value"] == "17"
    assert run("assert", billing["id"], "tier", "--json-value", "1")["value"] == 1
    for wrong in (["Payments"], [], ["--json-value", "one"], ["Team:Payments", "--value", "x"]):
        with pytest.raises(InvalidInput):
            run("assert", "Service:billing", "owned_by", *wrong)

    old = run("decide", "Use MySQL", "--at", "2024-01-01")
    new = run("decide", "Use Postgres", "--about", "Service:invoicing", "--decider", "Ana", "--supersedes", old["id"])
    assert (new["about"][0]["id"], new["deciders"]) == (billing["id"], ["Ana"])
    assert run("get", old["id"])["status"] == "superseded"
