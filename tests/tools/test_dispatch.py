"""The one path of a call, through the server and the real filesystem driver."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tenure import Conflict, InvalidInput, NotFound

PLAN = {"path": "plan.md", "content": "First."}


def test_a_call_runs_once_under_its_key(own, server):
    with ThreadPoolExecutor(8) as pool:
        [call] = set(pool.map(lambda _: own.call_tool("fs.write", PLAN, idempotency_key="k"), range(8)))
    file = server.home / "workspaces" / own.graphql("{ me { id } }")["me"]["id"] / "plan.md"
    assert (call.status, call.arguments, file.read_text()) == ("succeeded", PLAN, "First.")
    file.unlink()
    assert own.call_tool("fs.write", PLAN, idempotency_key="k") == call
    with pytest.raises(Conflict):
        own.call_tool("fs.write", PLAN | {"content": "Second."}, idempotency_key="k")
    assert not file.exists()
    assert own.call_tool("fs.write", PLAN).id != call.id and file.exists()


def test_a_call_without_a_grant_is_denied_and_recorded(own, agent, space):
    own.call_tool("fs.write", PLAN)
    bot = agent(write=space, tools="fs.read")
    assert [tool.name for tool in bot.tools()] == ["fs.read"]
    denied = bot.call_tool("fs.write", PLAN)
    assert denied.status == "denied" and "fs.read" in denied.error
    assert own.calls(status="denied") == [denied]
    assert bot.call_tool("fs.read", {"path": "plan.md"}).status == "failed"


def test_a_malformed_call_is_an_error_and_no_record(own):
    with pytest.raises(NotFound, match=r"Did you mean fs\.write"):
        own.call_tool("fs.wirte", PLAN)
    with pytest.raises(InvalidInput, match="content"):
        own.call_tool("fs.write", {"path": "plan.md"})
    assert own.calls() == []


def test_an_agent_that_may_write_nowhere_still_reads_its_own_calls(agent, mem, space):
    bot = agent(read=space, tools="fs.read")
    call = bot.call_tool("fs.read", {"path": "absent.md"})
    assert mem.get(call) == bot.get(call) == call
    assert agent(read=space).calls() == []


def test_a_call_was_running_until_its_ending_was_known(own):
    call = own.call_tool("fs.write", PLAN)
    [then] = own.calls(status="running", known_at=call.started_at)
    assert (then.arguments, then.result, then.duration_ms) == (PLAN, None, None)


def test_a_call_that_never_ended_is_uncertain_and_not_repeated(own, cypher):
    call = own.call_tool("fs.write", PLAN, idempotency_key="k")
    own.call_tool("fs.write", PLAN | {"content": "Second."})
    # As a server leaves it when it is killed between the intent and the outcome.
    cypher(
        """
        MATCH (c:ToolCall {id: $id})-[:HAS]->(ending) WHERE ending:Outcome OR ending.role = 'outcome'
        SET c.status = 'running', c.ended_at = c.known_to, c.deadline = c.known_from
        DETACH DELETE ending
        """,
        id=call.id,
    )
    assert own.call_tool("fs.write", PLAN, idempotency_key="k").status == "uncertain"
    assert [one.id for one in own.calls(status="uncertain")] == [call.id]
    assert "Second." in str(own.call_tool("fs.read", {"path": "plan.md"}).result)
