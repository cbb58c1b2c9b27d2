"""What every write promises: once, whole, and only if it fits."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tenure import Client, Conflict, InvalidInput, NotFound, OntologyViolation, TenureError

BILLING, PAYMENTS = ("Service", "billing"), ("Team", "Payments")
WRITES = {
    "Revision": lambda mem, **more: mem.remember("Ana Silva froze deploys in Lisbon.", **more),
    "Fact": lambda mem, **more: mem.assert_fact(BILLING, "owned_by", PAYMENTS, **more),
    "DecisionVersion": lambda mem, **more: mem.decide("Use Postgres", about=BILLING, deciders="Ana", **more),
    "Name": lambda mem, **more: mem.add_entity(*BILLING, attributes={"tier": 1}, **more),
}


def at_once(work, writers=16):
    start = threading.Barrier(writers)
    with ThreadPoolExecutor(writers) as pool:
        return list(pool.map(lambda number: (start.wait(), work(number))[1], range(writers)))


@pytest.mark.parametrize("label", WRITES)
def test_sixteen_writers_of_one_thing_make_one_record(own, stored, label):
    [id] = {record.id for record in at_once(lambda _: WRITES[label](own))}
    nodes = stored()
    assert WRITES[label](own).id == id
    assert (stored(label), stored()) == (1, nodes)


def test_rival_writers_leave_one_current_version(own):
    at_once(lambda n: own.remember(f"The limit is {n}.", key="limit"))
    at_once(lambda n: own.assert_fact(BILLING, "owned_by", ("Team", f"Team {n}")))
    assert [source.version for source in own.sources()] == [16]
    assert (len(own.facts(BILLING)), len(own.facts(BILLING, history=True))) == (1, 16)


def test_a_retry_gets_the_first_answer_and_undoes_nothing(own):
    first = own.assert_fact(BILLING, "owned_by", PAYMENTS, idempotency_key="k")
    own.assert_fact(BILLING, "owned_by", ("Team", "Platform"))
    assert own.assert_fact(BILLING, "owned_by", PAYMENTS, idempotency_key="k").id == first.id
    assert [fact.object.name for fact in own.facts(BILLING)] == ["Platform"]
    messages = [{"role": "user", "content": "Hello again."}]
    reports = at_once(lambda _: own.add_conversation("chat", messages, idempotency_key="m"), 4)
    assert ([report.added for report in reports], len(own.sources())) == ([1] * 4, 1)


def test_a_key_is_for_one_request_of_one_caller(own, agent, space):
    own.remember("First.", idempotency_key="k")
    own.add_documents([{"key": "d", "text": "First.", "metadata": {"n": 1}}], idempotency_key="d")
    own.record_call("ping", {"n": 1}, idempotency_key="c")
    for other in (
        lambda: own.remember("Second.", idempotency_key="k"),
        lambda: own.decide("First.", idempotency_key="k"),
        lambda: own.add_documents([{"key": "d", "text": "First.", "metadata": {"n": 2}}], idempotency_key="d"),
        lambda: own.record_call("ping", {"n": 2}, idempotency_key="c"),
    ):
        with pytest.raises(Conflict, match="other arguments"):
            other()
    assert agent(write=space).remember("Third.", idempotency_key="k").text == "Third."


def test_a_note_retried_after_it_was_retired_stays_retired(own):
    note = own.remember("Short-lived.", key="n", idempotency_key="k")
    own.graphql('mutation { retireSources(collection: "notes", keys: ["n"]) { retired } }')
    assert own.remember("Short-lived.", key="n", idempotency_key="k") == note
    assert own.sources() == []


REFUSALS = [
    (lambda mem: mem.add_entity("Servise", "billing"), OntologyViolation, "Did you mean Service"),
    (lambda mem: mem.add_entity("Thing", "billing"), OntologyViolation, "not an entity type"),
    (lambda mem: mem.add_entity(*BILLING, attributes={"tier": 1, "regoin": "eu"}), OntologyViolation, "mean region"),
    (lambda mem: mem.add_entity("Service", " "), InvalidInput, "1 to 500"),
    (lambda mem: mem.assert_fact(BILLING, "ownedby", PAYMENTS), OntologyViolation, "Did you mean owned_by"),
    (lambda mem: mem.assert_fact(BILLING, "depends_on", PAYMENTS), OntologyViolation, "there is: owned_by"),
    (lambda mem: mem.assert_fact(BILLING, "owned_by", "Payments"), OntologyViolation, "takes an entity"),
    (lambda mem: mem.assert_fact(BILLING, "tier", "high"), OntologyViolation, "integer"),
    (lambda mem: mem.assert_fact(BILLING, "tier", 1, valid_to="2001-01-01"), InvalidInput, "before it began"),
    (lambda mem: mem.assert_fact(BILLING, "owned_by", "ent_" + "0" * 24), NotFound, "ent_0"),
    (lambda mem: mem.assert_fact("ent_0", "owned_by", PAYMENTS), NotFound, "ent_0"),
    (lambda mem: mem.assert_fact(BILLING, "tier", 1, evidence="src_0"), NotFound, "src_0"),
    (lambda mem: mem.decide("Go", about=[BILLING, "ent_0"]), NotFound, "ent_0"),
    (lambda mem: mem.decide("Go", about=BILLING, supersedes="dec_0"), NotFound, "dec_0"),
    (lambda mem: mem.decide("Go", deciders=[BILLING]), OntologyViolation, "decider"),
    (lambda mem: mem.record_call("ping", context="rcp_0"), NotFound, "rcp_0"),
    (lambda mem: mem.record_call("ping", status="running"), InvalidInput, "has ended"),
    (lambda mem: mem.facts(BILLING, "ownedby"), OntologyViolation, "Did you mean owned_by"),
]


def test_a_refusal_names_the_cause_and_writes_nothing(own, stored):
    for attempt, error, words in REFUSALS:
        with pytest.raises(error, match=words):
            attempt(own)
    assert (own.facts(BILLING), own.decisions(about=BILLING), stored()) == ([], [], 0)


def broken(*_):
    raise RuntimeError("out of order")


@pytest.mark.parametrize("label", WRITES)
def test_a_failed_embedder_stores_nothing_and_a_retry_works(inside, server, space, stored, monkeypatch, label):
    memory, url = inside
    with Client(url, server.token) as mem:
        with monkeypatch.context() as patch, pytest.raises(TenureError, match=r"embedder failed.*nothing was stored"):
            patch.setattr(memory.models.embedder, "embed", broken)
            WRITES[label](mem, space=space, idempotency_key=space)
        assert stored() == 0
        WRITES[label](mem, space=space, idempotency_key=space)
        assert stored(label) == 1


def test_a_fault_just_before_the_commit_stores_nothing(inside, server, space, stored, monkeypatch):
    monkeypatch.setattr("tenure.graph.requests.answer", broken)
    with Client(inside[1], server.token) as mem:
        for write in WRITES.values():
            with pytest.raises(TenureError, match="server failed"):
                write(mem, space=space)
    assert stored() == 0


def test_an_outcome_is_kept_although_the_embedder_fails(inside, server, mem, space, monkeypatch):
    memory, url = inside
    monkeypatch.setattr(memory.models.embedder, "embed", broken)
    with Client(url, server.token) as client:
        call = client.record_call("refund", error="card expired", space=space)
    assert [item.id for item in mem.search("refund card expired", spaces=space)] == [call.id]
