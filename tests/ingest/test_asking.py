"""Extraction by a language model, which a server on loopback plays from a script."""

import asyncio
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tenure import Client, SetupError
from tenure.ingest.asking import read_answer
from tenure.ingest.patterns import Setting
from tenure.models.llm import LanguageModel
from tenure.server.assembly import load_models
from tenure.server.settings import Settings

KEY = "key-that-is-never-shown"
TEXT = "Nothing in Ledger moves without\nPayments signing off. The call went to Kafka in the end."
LEDGER = {"type": "Service", "name": "Ledger"}
OWNED = {
    "subject": LEDGER,
    "predicate": "owned_by",
    "object": {"type": "Team", "name": "Payments"},
    "quote": "Nothing in Ledger moves without Payments signing off.",
}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        status, said = self.server.script
        body = {"id": "1", "model": "m", "usage": {"input_tokens": 1, "output_tokens": 1}}
        if status is None:
            return
        if "/messages" in self.path:
            body |= {"type": "message", "role": "assistant", "content": [{"type": "text", "text": said}]}
        else:
            choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": said}}
            body |= {"object": "chat.completion", "created": 1, "choices": [choice], "usage": None}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def endpoint():
    """Its `script` is the status and the text of every answer. Without a status, it hangs up."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def asking(inside, server, endpoint, space, monkeypatch):
    memory, url = inside
    monkeypatch.setattr(memory.models, "extractor", LanguageModel("openai:m", f"{endpoint.url}/v1", KEY))
    with Client(url, token=server.token) as client:
        yield client.scoped(read=[space], write=space)


def test_only_what_fits_the_ontology_and_is_quoted_is_stored(asking, endpoint):
    facts = [
        OWNED,
        OWNED | {"predicate": "uses", "object": {"type": "Technology", "name": "Kafka"}, "quote": "Ledger uses Kafka."},
        OWNED | {"predicate": "depends_on", "object": {"type": "Service", "name": "Oracle"}},
        OWNED | {"predicate": "obeys"},
        OWNED | {"predicate": "reports_to"},
        OWNED | {"subject": {"type": "Spaceship", "name": "Ledger"}},
    ]
    decisions = [{"quote": "The call went to Kafka in the end."}, {"quote": "We chose Oracle."}]
    endpoint.script = 200, f"```json\n{json.dumps({'facts': facts, 'decisions': decisions})}\n```"
    assert not asking.add_documents([{"key": "d", "text": TEXT}]).warnings
    [fact], [decision] = asking.facts(("Service", "Ledger")), asking.decisions()
    assert (fact.text, fact.extracted, fact.span.text) == ("Ledger is owned by Payments", True, TEXT[:53])
    assert (decision.title, decision.extracted) == ("The call went to Kafka in the end.", True)
    assert "owned_by" in json.dumps(endpoint.requests)


@pytest.mark.parametrize(
    ("script", "cause"),
    [((200, "Certainly!"), "not the JSON"), ((401, KEY), "HTTP 401"), ((None, ""), "no usable answer")],
)
def test_a_failure_is_a_warning_and_the_document_is_stored(asking, endpoint, script, cause):
    endpoint.script = script
    report = asking.add_documents([{"key": "d", "text": f"{TEXT} We agreed to freeze deploys."}])
    assert report.added == 1 and cause in str(report.warnings[0].reason) and KEY not in str(report.warnings[0].reason)
    assert [decision.title for decision in asking.decisions()] == ["We agreed to freeze deploys."]


def test_a_fact_stays_while_its_quote_does_whatever_the_model_says_later(asking, endpoint):
    endpoint.script = 200, json.dumps({"facts": [OWNED]})
    asking.remember(TEXT, key="n")
    [fact] = asking.facts(("Service", "Ledger"))
    endpoint.script = 401, ""
    asking.remember(f"Minutes. {TEXT}", key="n")
    assert [one.id for one in asking.facts(("Service", "Ledger"))] == [fact.id]
    asking.remember("Ledger has no owner.", key="n")
    assert not list(asking.facts(("Service", "Ledger")))


def test_one_malformed_fact_costs_no_other():
    asked = read_answer(json.dumps({"facts": [{"subject": 3}, None, OWNED], "decisions": [7]}), Setting(TEXT))
    assert len(asked.found.statements) == 1 and asked.failure


def test_anthropic_is_spoken_too(endpoint):
    endpoint.script = 200, "Hello."
    assert asyncio.run(LanguageModel("anthropic:m", endpoint.url, KEY).ask("Be brief.", "Hi")) == "Hello."


def test_a_model_alone_does_not_switch_extraction_on(endpoint):
    settings = {"llm": "openai:m", "llm_url": endpoint.url}
    assert load_models(Settings(**settings)).extractor is None
    assert load_models(Settings(**settings, llm_extraction=True)).extractor


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"llm": "gpt"}, "openai:MODEL"), ({"llm": "openai:m"}, "TENURE_LLM_KEY"), ({"llm_extraction": True}, "no model")],
)
def test_settings_that_cannot_work_are_refused(settings, cause):
    with pytest.raises(SetupError, match=cause):
        load_models(Settings(**settings))
