"""The chain, its sealers and its checkpoints. The store is shared, so whatever is broken here is put back."""

import asyncio
import base64
import hashlib
import json
import subprocess
import sys
from contextlib import contextmanager, suppress

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from tenure import Conflict, InvalidInput
from tenure.governance import audit, checkpoints, sealing, verifying
from tenure.governance.checkpoints import Notary, store_id
from tenure.graph import chain
from tenure.graph.audit import record
from tenure.graph.ids import Ids
from tenure.graph.migrations import read_info
from tenure.graph.store import Store
from tenure.home import Home
from tenure.memory import Memory
from tenure.memory.writing import request_for
from tenure.ontology.audit import EventKind, event
from tenure.ontology.grants import Agent
from tests.conftest import wait_for

# Other tests leave timers behind. An event of theirs, sealed while the chain is broken, would keep it broken.
pytestmark = pytest.mark.first

OPERATOR = Agent(id="agt_auditor", name="auditor", read=("*",), operator=True)


@pytest.fixture
def last(mem, space):
    """The five latest events, oldest first, under the server's checkpoint."""
    for n in range(3):
        mem.record_call("count", {"n": n}, result=n, space=space)
    mem.audit_checkpoint()
    found = sorted(mem.audit_events(limit=5), key=lambda one: one.position)
    yield found
    assert mem.verify_audit().faults == []


@pytest.fixture
def tampered(cypher):
    """Puts back only what the statement could change: the server may move the head meanwhile."""

    @contextmanager
    def tamper(statement, **values):
        saved = cypher(
            """MATCH (n:AuditEvent|AuditChain) WHERE n.position > 0 OR (n:AuditChain AND $head)
               RETURN [labels(n)[0], properties(n)] ORDER BY coalesce(n.position, 1e18) DESC LIMIT 30""",
            head="AuditChain" in statement,
        )
        try:
            cypher(statement, **values)
            yield
        finally:
            cypher("UNWIND $saved AS was MERGE (n:$(was[0]) {id: was[1].id}) SET n = was[1]", saved=saved)

    return tamper


@pytest.fixture
def elsewhere(neo4j, server, tmp_path):
    """Runs a coroutine function on the memory of a second home that has the same database."""

    async def run(work):
        store = Store(neo4j)
        try:
            info = await read_info(store)
            return await work(Memory(store, Ids(info.salt), None, None, info.ontology_version, home=Home(tmp_path)))
        finally:
            await store.close()

    return lambda work: asyncio.run(run(work))


def faults(mem, checkpoint=None):
    found = mem.verify_audit(checkpoint)
    assert bool(found) == found.ok == (not found.faults)
    return [(fault.kind, fault.position) for fault in found.faults]


def note():
    return event(EventKind.WORKSPACE, "created", "tester")


@pytest.mark.parametrize(
    "edit",
    [
        "SET e.actor = 'someone else'",
        "SET e.at = toString(e.at)",
        "REMOVE e.audience",
        "SET e.tool = 'harmless'",
        "SET e.details = '{\"cost\":0}'",
        "REMOVE e.tool, e.details, e.salt",
    ],
)
def test_an_edited_event_is_found(mem, last, tampered, edit):
    with tampered(f"MATCH (e:AuditEvent {{id: $id}}) {edit}", id=last[1].id):
        assert faults(mem) == [("edited", last[1].position)]


def test_a_removed_event_is_found_and_the_command_fails(mem, server, last, tampered):
    with tampered("MATCH (e:AuditEvent {id: $id}) DELETE e", id=last[2].id):
        assert faults(mem) == [("removed", last[2].position)]
        assert "does not verify" in mem.audit_report(since=last[0].at)
        command = [sys.executable, "-m", "tenure", "audit", "verify"]
        done = subprocess.run(command, env=server.env, capture_output=True, text=True, check=False)
    assert done.returncode == 1 and f"position {last[2].position:,} is missing" in done.stdout


def test_reordered_events_are_found(mem, last, tampered):
    one, other = last[0].position, last[2].position
    with tampered(
        "MATCH (e:AuditEvent) WHERE e.position IN $p SET e.position = $p[0] + $p[1] - e.position", p=[one, other]
    ):
        assert faults(mem) == [("reordered", one), ("reordered", other)]


@pytest.mark.parametrize("position", [float("inf"), 2**63 - 1, 5_000_000_000])
def test_an_event_that_is_moved_far_out_is_found(mem, last, tampered, position):
    with tampered("MATCH (e:AuditEvent {id: $id}) SET e.position = $to", id=last[1].id, to=position):
        found = mem.verify_audit().faults
    assert (found[0].kind, found[0].position) == ("removed", last[1].position)
    assert any(last[1].id in fault.message for fault in found)


def test_a_cut_tail_is_found_and_no_checkpoint_is_signed_over_it(mem, server, last, tampered):
    kept = (server.home / "audit.checkpoint").read_text()
    cut = """
        MATCH (e:AuditEvent) WHERE e.position > $end DELETE e WITH count(*) AS cut
        MATCH (e:AuditEvent {position: $end}), (c:AuditChain) SET c.length = e.position, c.hash = e.hash
    """
    with tampered(cut, end=last[2].position):
        assert faults(mem) == [("cut", last[3].position)]
        with pytest.raises(Conflict, match="tail was cut off"):
            mem.audit_checkpoint()
        wait_for(lambda: "checkpoint is kept as it is" in (server.home / "server.log").read_text())
        assert (server.home / "audit.checkpoint").read_text() == kept


def test_an_erasure_leaves_the_chain_whole_and_covers_only_what_it_names(mem, agent, space, last, tampered, cypher):
    own = agent(write=(doomed := f"{space}-doomed"))
    call = own.record_call("zebra-7741", {"n": 1}, result=1)
    before = mem.verify_audit(saved := mem.audit_checkpoint())
    mem.forget_space(doomed, dry_run=True)
    assert {one.tool for one in mem.audit_events(subject=call)} == {"zebra-7741"}
    mem.forget_space(doomed)
    assert [one.action for one in mem.audit_events(kinds="erasure", limit=2)] == ["details_erased", "space_forgotten"]
    erased = mem.audit_events(subject=call)
    assert erased and all(one.erased and one.tool is None and one.details is None for one in erased)
    own.record_call("again", {}, result=1)
    assert {one.tool for one in own.audit_events()} == {"again"}
    mem.audit_checkpoint()
    after = mem.verify_audit(saved)
    assert after.ok and after.erased == before.erased + len(erased)

    [warrant] = cypher("MATCH (e:AuditEvent {id: $id}) RETURN e.erased_by", id=erased[0].id)
    pose = "MATCH (e:AuditEvent {id: $id}) SET e.erased_by = $by REMOVE e.tool, e.details, e.salt"
    with tampered(pose, id=last[4].id, by=warrant):
        assert faults(mem) == [("edited", last[4].position)]


def test_a_saved_checkpoint_is_checked_before_it_is_used(mem, last, tmp_path):
    saved = mem.audit_checkpoint()
    assert len(mem.verify_audit(saved).checkpoints) == 2
    with pytest.raises(InvalidInput, match="signature"):
        mem.verify_audit(json.dumps(json.loads(saved) | {"position": 1}))
    with pytest.raises(InvalidInput, match="not one that"):
        mem.verify_audit("{}")
    notary, signed = Notary(Home(tmp_path)), checkpoints.parse(saved)
    notary.sign("sto_other", signed.position, signed.hash, replacing="")
    assert faults(mem, notary.kept()) == [("checkpoint", None)]


def test_an_export_can_be_checked_without_tenure(mem, last, tmp_path):
    def sha256(*parts):
        return hashlib.sha256(json.dumps(parts, separators=(",", ":")).encode()).hexdigest()

    saved, count = json.loads(mem.audit_checkpoint()), mem.export_audit(file := tmp_path / "audit.jsonl")
    hashes = ["0" * 64]
    for position, e in enumerate(map(json.loads, file.read_text().splitlines()), 1):
        assert e["erased_by"] or e["digest"] == sha256(e["salt"], e["tool"], e["details"])
        covered = (e[name] for name in ("id", "at", "kind", "action", "actor", "subject", "audience", "digest"))
        hashes.append(sha256(hashes[-1], position, *covered))
    assert count == len(hashes) - 1 and hashes[saved["position"]] == saved["hash"]
    message = ["tenure-checkpoint", *(saved[name] for name in ("format", "store", "position", "hash", "signed_at"))]
    key = Ed25519PublicKey.from_public_bytes(base64.b64decode(saved["key"]))
    key.verify(base64.b64decode(saved["signature"]), json.dumps(message, separators=(",", ":")).encode())


def test_sealers_side_by_side_make_one_chain_and_hold_up_no_writer(mem, elsewhere, monkeypatch):
    monkeypatch.setattr(chain, "BATCH", 7)
    notes = [note() for _ in range(60)]

    async def work(memory):
        store = memory.store

        async def while_locked(lock):
            await chain.head(lock)
            await store.transact(lambda tx: record(tx, *notes[:20]))
            return await verifying.verify(lock, store_id(memory.ids), [])

        async def write_and_seal(some):
            await store.transact(lambda tx: record(tx, *some))
            await chain.seal(store)

        waiting = await store.transact(while_locked)
        await asyncio.gather(*(write_and_seal(notes[start : start + 10]) for start in range(20, 60, 10)))
        return waiting, await chain.by_id(store, [one.id for one in notes])

    waiting, sealed = elsewhere(work)
    assert not waiting.faults and waiting.unsealed >= 20 and waiting.unsealed_since <= notes[0].at
    assert len({one.position for one in sealed} - {0}) == 60 and faults(mem) == []


def test_what_a_dead_server_left_is_sealed_and_signed_by_another(mem, server, elsewhere):
    left = note()

    async def die_while_sealing(tx):
        await chain._seal_batch(tx)
        raise ConnectionAbortedError

    async def work(memory):
        await memory.store.transact(lambda tx: record(tx, left))
        with suppress(ConnectionAbortedError):
            await memory.store.transact(die_while_sealing)

    elsewhere(work)
    position = wait_for(lambda: next(one for one in mem.audit_events(actor="tester") if one.id == left.id).position)
    wait_for(lambda: json.loads((server.home / "audit.checkpoint").read_text())["position"] >= position)
    assert faults(mem) == []


def test_a_chain_that_grows_from_a_rewritten_past_is_not_signed(last, elsewhere):
    async def work(memory):
        store, notary = store_id(memory.ids), Notary(memory.home)
        kept = await audit.checkpoint(memory, OPERATOR)

        async def rewrite(tx):
            # The signed hash stays in its place, and the next event follows from another.
            await tx.column("MATCH (c:AuditChain) SET c.hash = 'that of another past'")
            await record(tx, note())
            await chain._seal_batch(tx)
            raise LookupError((await sealing.advance(tx, store, notary))[1].kind)

        with pytest.raises(LookupError, match="rewritten"):
            await memory.store.transact(rewrite)
        assert notary.kept() == kept

    elsewhere(work)


def test_a_home_that_is_ahead_of_its_database_waits_for_an_operator(mem, last, elsewhere, tmp_path):
    with pytest.raises(Conflict, match="nothing to accept"):
        mem.accept_audit_chain()

    async def work(memory):
        notary, head = Notary(memory.home), await chain.head(memory.store)
        notary.sign(store_id(memory.ids), head.length + 1, "of an event that the backup lacks", replacing="")
        ahead = notary.kept()
        # The chain grows past the checkpoint, which still contradicts it.
        await memory.store.transact(lambda tx: record(tx, note(), note()))
        await sealing._Rounds(memory).run()
        assert notary.kept() == ahead
        assert [fault.kind for fault in (await audit.verify(memory, OPERATOR)).faults] == ["rewritten"]
        request = request_for(memory, OPERATOR, str(tmp_path), [])
        assert await audit.accept(memory, OPERATOR, request) == await audit.accept(memory, OPERATOR, request) != ahead
        assert (await audit.verify(memory, OPERATOR)).faults == []
        assert [file.read_text().strip() for file in tmp_path.glob("audit.checkpoint.*")] == [ahead]

    elsewhere(work)
    [replaced] = mem.audit_events(kinds="checkpoint", since=last[0].at)
    assert (replaced.action, replaced.actor) == ("replaced", "auditor")


def test_the_sealer_notices_a_chain_that_is_back_where_it_last_looked(elsewhere, last, caplog):
    async def work(memory):
        rounds, notary = sealing._Rounds(memory), Notary(memory.home)
        await rounds.run()
        head = await chain.head(memory.store)
        notary.sign(store_id(memory.ids), head.length + 1, "of an event that was cut off", replacing=notary.kept())
        await rounds.run()

    elsewhere(work)
    assert "checkpoint is kept as it is" in caplog.text
