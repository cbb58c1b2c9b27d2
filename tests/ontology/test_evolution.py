"""All tests share one ontology, so each gives its types and relations names of its own."""

import asyncio
import json
import subprocess
import sys
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from tenure import Client, Conflict, Forbidden, InvalidInput, NotFound, OntologyViolation
from tenure.graph import requests
from tests.conftest import wait_for

PACK = """
name: shipping_#
types:
  Vessel#:
    attributes: {imo: text, flag: text, tonnage: number}
    keys: [imo]
  Tanker#: {parent: Vessel#}
  Barge#: {attributes: {tonnage: number}}
relations:
  docked_#: {phrase: is docked at, domain: [Vessel#], range: [Place], cardinality: one}
  visits_#: {domain: [Vessel#], range: [Place, Team]}
"""
RENAME_RELATION = ("docked_#: {phrase: is docked at", "moored_#: {was: docked_#, phrase: lies moored in")
BERGEN, OSLO = ("Place", "Bergen"), ("Place", "Oslo")


class Fleet:
    def __init__(self):
        self.tag = uuid.uuid4().hex[:8]
        self.marit = (self("Tanker#"), "Marit")

    def __call__(self, text):
        return text.replace("#", self.tag)

    def pack(self, *edits):
        text = PACK
        for old, new in edits:
            assert old in text
            text = text.replace(old, new)
        return self(text)


@pytest.fixture
def fleet(mem):
    fleet = Fleet()
    mem.apply_ontology(fleet.pack())
    return fleet


def test_one_organisation_is_a_lead_an_employer_and_a_client(own):
    lead = own.add_entity("Lead", "Acme", attributes={"lead_score": 7, "domain": "acme.example"})
    own.assert_fact(("Opening", "Welder"), "opening_at", ("Employer", "ACME Ltd."))
    own.add_entity("Client", "Acme Holdings", attributes={"domain": "acme.example", "payment_days": 30})
    own.assert_fact(("Organization", "acme"), "account_managed_by", ("Person", "Ana"))
    [[acme], *others] = [own.entities(type=type) for type in ("Organization", "Lead", "Employer", "Client")]
    assert acme.id == lead.id and others == [[acme]] * 3
    assert {"Lead", "Employer", "Client"} <= set(acme.types) and acme.attributes["lead_score"] == 7


def test_a_pack_is_versioned_and_every_server_follows(mem, own, inside, server, space):
    fleet, before = Fleet(), mem.ontology().version
    for refused in (own.apply_ontology, own.preview_ontology):
        with pytest.raises(Forbidden):
            refused(fleet.pack())
    assert ("added", fleet("Tanker#")) in [(d.action, d.name) for d in mem.preview_ontology(fleet.pack()).differences]
    with pytest.raises(OntologyViolation):
        own.add_entity(*fleet.marit)
    applied = mem.apply_ontology(fleet.pack().replace("\n", "\r\n").encode("utf-16"), reason="Ships")
    assert applied.version == before + 1 and mem.apply_ontology(fleet.pack()) == applied == own.ontology()
    assert fleet("shipping_#") not in own.ontology(before).packs
    assert [(one.reason, one.author) for one in own.ontology_history()][before:] == [("Ships", "owner")]
    with pytest.raises(NotFound):
        own.ontology(before + 2)
    with Client(inside[1], server.token) as other:
        first = other.add_entity(*fleet.marit, attributes={"imo": "9074729"}, space=space)
    assert own.add_entity(fleet("Vessel#"), "Marit II", attributes={"imo": "9074729"}).id == first.id


def test_a_removal_can_be_retried(mem, fleet):
    removal = {"remove": fleet("shipping_#"), "idempotency_key": fleet.tag}
    assert mem.apply_ontology(**removal) == mem.apply_ontology(**removal) == mem.ontology()
    with pytest.raises(InvalidInput, match="no pack called"):
        mem.apply_ontology(remove=fleet("shipping_#"))


def test_renames_migrate_the_records(mem, own, fleet):
    odd = (fleet("Vessel#"), "She is docked at last")
    fact = own.assert_fact(odd, fleet("docked_#"), BERGEN, valid_from="2025-01-01")
    own.assert_fact(odd, "tonnage", 900)
    barge = own.add_entity(fleet("Barge#"), "Flat", attributes={"tonnage": 40})
    renamed = fleet.pack(
        ("Vessel#", "Ship#"),
        ("  Ship#:", "  Ship#:\n    was: Vessel#"),
        ("text, tonnage: number", "text, weight: {type: number, was: tonnage}"),
        RENAME_RELATION,
    )
    preview = mem.preview_ontology(renamed)
    assert (preview.breaks, preview.migrated_entities, preview.migrated_facts) == ([], 1, 2)
    assert mem.apply_ontology(renamed) == mem.apply_ontology(renamed)

    ship = own.add_entity(fleet("Ship#"), odd[1])
    assert (ship.id, ship.types, ship.attributes) == (fact.subject.id, [fleet("Ship#")], {"weight": 900})
    assert own.get(barge.id).attributes == {"tonnage": 40}
    assert own.get(fact.id).text == "She is docked at last lies moored in Bergen"
    assert own.search("moored")[0].id == fact.id
    own.assert_fact(ship, fleet("moored_#"), OSLO)
    assert [one.object.name for one in own.facts(ship, fleet("moored_#"))] == ["Oslo"]
    with pytest.raises(OntologyViolation):
        own.add_entity(*odd)


def test_a_type_folds_into_another_of_its_family_and_its_name_is_free_again(mem, own, fleet):
    marit = own.add_entity(*fleet.marit)
    mem.apply_ontology(fleet.pack(("  Tanker#: {parent: Vessel#}\n", ""), ("keys:", "was: Tanker#\n    keys:")))
    assert own.get(marit.id).types == [fleet("Vessel#")]
    mem.apply_ontology(fleet.pack(("{parent: Vessel#}", "")))
    assert own.add_entity(*fleet.marit).id != marit.id


def test_a_breaking_change_is_shown_and_refused_until_the_records_are_put_right(mem, own, fleet):
    marit = own.add_entity(*fleet.marit, attributes={"flag": "NO"})
    twin = own.add_entity(fleet("Vessel#"), "Sigrid", attributes={"flag": "no"})
    weight = own.assert_fact(marit, "tonnage", 1.5)
    left = own.assert_fact(marit, fleet("docked_#"), BERGEN, valid_from="2025-01-01")
    docked = own.assert_fact(marit, fleet("docked_#"), OSLO, valid_from="2025-02-01")
    visit = own.assert_fact(marit, fleet("visits_#"), ("Team", "Pilots"), valid_from="2025-01-01")
    own.assert_fact(marit, fleet("visits_#"), OSLO, valid_from="2025-02-01")
    whole, many = ("text, tonnage: number", "text, tonnage: integer"), ("cardinality: one", "cardinality: many")
    version = mem.ontology().version
    for edit, words, records in [
        (("Tanker#:", "Ferry#:"), "has entities", [marit]),
        (("{parent: Vessel#}", "{parent: Product}"), "family", [marit]),
        (("docked_#", "moored_#"), "has facts", [left, docked]),
        (("[Place, Team]", "[Place]"), "domain or range", [visit]),
        (("[Place, Team]", "[Place, Team], cardinality: one"), "would end", [visit]),
        (many, "bring back", [left]),
        (whole, "of type integer", [weight]),
        (("[imo]", "[imo, flag]"), "share a value", [marit, twin]),
    ]:
        first = mem.preview_ontology(fleet.pack(edit)).breaks[0]
        assert words in first.reason and (first.count, first.ids) == (len(records), sorted(one.id for one in records))
        with pytest.raises(Conflict, match=words):
            mem.apply_ontology(fleet.pack(edit))
    assert mem.ontology().version == version
    own.correct_fact(weight, value=2)
    own.end_fact(left, "2025-02-01")
    assert mem.apply_ontology(fleet.pack(whole, many)).version == version + 1


def paused(monkeypatch, owner, name):
    """Holds the first call of a coroutine function: it sets one event, and waits for the other."""
    reached, go, real = threading.Event(), threading.Event(), getattr(owner, name)

    async def waiting(*arguments):
        reached.set()
        await asyncio.to_thread(go.wait, 60)
        return await real(*arguments)

    monkeypatch.setattr(owner, name, waiting)
    return reached, go


def test_a_write_checked_before_a_change_does_not_land_behind_it(
    mem, fleet, inside, server, space, stored, monkeypatch
):
    reached, go = paused(monkeypatch, inside[0].models, "embed_one")
    with Client(inside[1], server.token) as other, ThreadPoolExecutor(1) as thread:
        write = thread.submit(other.assert_fact, fleet.marit, fleet("docked_#"), BERGEN, space=space)
        assert reached.wait(60)
        mem.apply_ontology(fleet.pack(RENAME_RELATION))
        go.set()
        with pytest.raises(OntologyViolation, match="not a relation"):
            write.result()
    assert stored("Fact") == 0


def test_a_change_waits_for_an_open_write_and_migrates_it(mem, own, fleet, inside, server, space, cypher, monkeypatch):
    reached, go = paused(monkeypatch, requests, "answer")
    with Client(inside[1], server.token) as other, ThreadPoolExecutor(2) as threads:
        write = threads.submit(other.assert_fact, fleet.marit, fleet("docked_#"), BERGEN, space=space)
        assert reached.wait(60)
        change = threads.submit(mem.apply_ontology, fleet.pack(RENAME_RELATION))
        blocked = "SHOW TRANSACTIONS YIELD status, currentQuery WHERE status STARTS WITH 'Blocked' RETURN currentQuery"
        wait_for(lambda: any("Gate" in statement for statement in cypher(blocked)), 30)
        go.set()
        change.result()
        assert own.get(write.result().id).predicate == fleet("moored_#")


def test_the_commands(server, own, tmp_path):
    def tenure(*words):
        command = [sys.executable, "-m", "tenure", "ontology", *map(str, words)]
        return subprocess.run(command, env=server.env, capture_output=True, encoding="utf-8", check=False)

    fleet, file = Fleet(), tmp_path / "shipping.yaml"
    file.write_text(fleet.pack(), encoding="utf-8-sig")
    assert "version" in tenure("apply", file, "--reason", "Ships").stdout
    assert "tonnage:number" in tenure("show", "--pack", fleet("shipping_#")).stdout
    assert fleet("Tanker#") in json.loads(tenure("export", "--format", "json_schema").stdout)["$defs"]
    assert fleet("visits_#") in tenure("history").stdout
    marit = own.add_entity(*fleet.marit)
    done = tenure("preview", "--remove", fleet("shipping_#"))
    assert done.returncode == 1 and marit.id in done.stdout
