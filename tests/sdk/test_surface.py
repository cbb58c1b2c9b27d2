import inspect
import pickle
import pydoc
import subprocess
import sys

import tenure
from tenure import AsyncClient, CallStatus, Client, Context, NewAgent

METHODS = """add_agent add_conversation add_documents add_entity assert_fact call_tool calls close context
decide decisions entities facts get graphql ingest record_call remember search sources tools"""
EXPORTS = """Agent AsyncClient CallStatus Client Conflict Context Decision DecisionLink DecisionStatus Entity
Explanation Fact Forbidden IngestReport InvalidInput Item ItemKind NewAgent NotFound OntologyViolation Passage Problem
Receipt SetupError Source SourceKind TenureError Tool ToolCall Trust Unauthenticated Unavailable"""
HEAVY = "fastapi llama_index mcp neo4j numpy onnxruntime pydantic spacy strawberry tokenizers uvicorn"


def test_the_exported_names():
    assert sorted(tenure.__all__) == EXPORTS.split()
    assert all(getattr(tenure, name).__doc__ for name in tenure.__all__)


def test_importing_a_client_loads_no_server_library():
    code = "import sys; from tenure import AsyncClient, Client; import tenure.sdk.transport; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "tenure.sdk.client" in loaded
    assert set(loaded).isdisjoint(HEAVY.split())


def test_both_clients_have_the_same_documented_methods():
    assert [name for name in dir(Client) if name[0] != "_" and name != "url"] == METHODS.split()
    plain, awaited = Client("http://localhost", "t"), AsyncClient("http://localhost", "t")
    for name in METHODS.split():
        one, other = getattr(plain, name), getattr(awaited, name)
        assert inspect.signature(one) == inspect.signature(other)
        assert one.__doc__ and one.__doc__ == other.__doc__
        assert inspect.iscoroutinefunction(other) and not inspect.iscoroutinefunction(one)
    assert inspect.signature(plain.context).return_annotation is Context
    assert "budget: int = 1000" in pydoc.plaintext.document(Client)


def test_enums_are_strings_and_carry_unknown_values():
    assert CallStatus("FAILED") is CallStatus.FAILED == "failed"
    newer = pickle.loads(pickle.dumps(CallStatus("paused")))
    assert newer == "paused" and isinstance(newer, CallStatus) and "paused" not in list(CallStatus)


def test_reprs_hold_no_token():
    agent = NewAgent("agt_1", "triage", ["eng"], [], [], False, False, "tnr_secret")
    assert repr(agent) == "NewAgent(id='agt_1', name='triage')"
    assert "secret" not in repr(Client("http://localhost", "tnr_secret"))
