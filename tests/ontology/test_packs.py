import json

import pytest
import rdflib
from jsonschema import Draft202012Validator
from rdflib import OWL, RDF, RDFS, Graph, Namespace

from tenure import InvalidInput
from tenure.ontology.differences import differences
from tenure.ontology.exports import NAMESPACE, OntologyFormat, export
from tenure.ontology.pack import shipped_packs
from tenure.ontology.pack_files import parse
from tenure.ontology.revision import revise
from tenure.ontology.rules import Ontology

SHIPPED = Ontology(*shipped_packs())
SHIPPING = """\
name: shipping
types:
  Vessel:
    attributes: {imo: text, tonnage: number}
    keys: imo
  Tanker: {parent: Vessel}
  Harbour:
extend:
  Organization: {attributes: {fleet_size: integer}}
relations:
  docked_at: {domain: Vessel, range: [Harbour, Place], cardinality: one}
"""
BOMB = "name: a\nx0: &a0 [x, x]\n" + "".join(f"x{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9))


def change(text, old=SHIPPED, remove=(), version=1):
    return revise(old, parse("p.yaml", text) if text else [], remove, version)


def test_a_pack_inherits_and_extends():
    new = change("\ufeff" + SHIPPING.replace("\n", "\r\n") + "---\n").new
    assert new.attributes("Tanker").items() >= {"imo": "text", "url": "text"}.items()
    assert new.keys("Tanker") == ["imo"] and new.kin("Tanker") == ["Vessel", "Tanker"]
    assert new.attributes("Lead")["fleet_size"] == "integer" and "fleet_size" not in SHIPPED.attributes("Lead")


def test_words_that_yaml_takes_for_values_stay_words_and_anchors_work():
    text = """
    name: no
    types:
      No: {abstract: yes, description: 1.10, attributes: &both {on: boolean, null: text}}
      Off: {attributes: {<<: *both, y: date}}
    """
    [(pack, _)] = parse("p.yaml", text)
    assert (pack.name, pack.types["No"].abstract, pack.types["No"].description) == ("no", True, "1.10")
    assert list(pack.types["Off"].attributes) == ["on", "null", "y"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("# nothing", "holds no pack"),
        ("types: {}", "line 1: `name` is missing"),
        ("name: a\ntypes:\n  A:\n  A:", "line 4: 'A' is already on line 3"),
        ("name: a\ntypes:\n\tA:", "line 3.*spaces in place of tabs"),
        ("```yaml\nname: a\n```", "line 1.*Markdown fence"),
        ("name:\xa0a\ntypes: {}", "line 2.*no-break space"),
        ("name: a\ntypes: {A: [", "line 2: this is not YAML"),
        ("name: a\n\x07", "line 2.*U.0007"),
        ("name: !!python/name:str a", "takes no tags"),
        ("name: a\ntypes: &t {A: *t}", "aliases"),
        pytest.param(BOMB, "aliases", id="bomb"),
        pytest.param("- " * 5000, "nested too deeply", id="deep"),
        ("name: a\ntypes:\n  ship:", "line 3.*such as CargoShip"),
        ("name: a\ntypes:\n  A:\n    parnet: B", r"line 4 \(types.A.parnet\).*Did you mean parent"),
        ("name: a\ntypes:\n  A:\n    attributes: {b: string}", "line 4.*write 'text', 'integer'"),
        ("name: a\ntypes:\n  A:\n    attributes: {b:text}", "line 4.*not a valid name"),
        ("name: a\ntypes:\n  A: {parent: Persn}", "line 3.*Did you mean Person"),
        ("name: a\ntypes:\n  A: {parent: B}\n  B: {parent: A}", "line 3.*inherits from itself"),
        ("name: a\ntypes:\n  Lead:", "line 3.*sales already has Lead.*`extend`"),
        ("name: a\ntypes:\n  A: {keys: [serial]}", "line 3.*not an attribute of A"),
        ("name: a\ntypes:\n  A: {attributes: {url: date}}", "line 3.*Thing.url, of type text"),
        ("name: a\ntypes:\n  A: {attributes: {uses: text}}", "line 3.*both a relation and an attribute"),
        ("name: a\ntypes:\n  A: {was: Lead}", "line 3.*Lead is still declared"),
        ("name: a\nrelations:\n  has: {domain: Person}", "line 3.*`range` is missing"),
        ("name: a\nrelations:\n  has:\n    domain: Person\n    range:\n    - Team\n    - Tem", "line 7.*mean Team"),
        ("name: a\n---\nname: a", "line 3.*twice"),
        ("name: core", "relies on the type Thing"),
    ],
)
def test_a_fault_is_named_with_its_line(text, words):
    with pytest.raises(InvalidInput, match=words):
        change(text)


def test_other_packs_follow_a_rename_and_the_family_outlives_the_name():
    ferries = "---\nname: ferries\ntypes: {Ferry: {parent: Vessel, keys: imo}}"
    first = change(SHIPPING + ferries).new
    with pytest.raises(InvalidInput, match=r"stored pack ferries \(types.Ferry.parent\)"):
        change("", first, remove=["shipping"])
    text = SHIPPING.replace("Vessel", "Ship").replace("  Ship:", "  Ship:\n    was: Vessel")
    text = text.replace("imo: text", "hull: {type: text, was: imo}").replace("keys: imo", "keys: hull")
    second = change(text, first, version=2)
    assert second.new.family("Ferry") == first.family("Ferry") and second.new.keys("Ferry") == ["hull"]
    assert [(one.name, one.detail) for one in differences(second) if one.action != "changed"] == [
        ("Ship", "was Vessel"),
        ("Ship.hull", "was Ship.imo"),
    ]
    third = change("name: jars\ntypes: {Vessel: }", second.new, version=3).new
    assert third.family("Vessel") != third.family("Ship")
    assert change(text, third, version=4).new.packs == third.packs


def test_the_exports_say_what_the_ontology_does():
    ontology = change(SHIPPING).new
    assert change(export(ontology, 1, OntologyFormat.YAML), ontology).new.packs == ontology.packs

    graph, own = Graph().parse(data=export(ontology, 1, OntologyFormat.OWL), format="turtle"), Namespace(NAMESPACE)
    assert (own.Tanker, RDFS.subClassOf, own.Vessel) in graph and (own.tonnage, RDFS.range, rdflib.XSD.decimal) in graph
    assert [(one, RDF.type, OWL.FunctionalProperty) in graph for one in (own.docked_at, own.uses)] == [True, False]
    assert list(graph.items(graph.value(own.Vessel, OWL.hasKey))) == [own.imo]
    union = graph.value(graph.value(own.docked_at, RDFS.range), OWL.unionOf)
    assert list(graph.items(union)) == [own.Harbour, own.Place]

    schema = json.loads(export(ontology, 1, OntologyFormat.JSON_SCHEMA))
    Draft202012Validator.check_schema(schema)
    valid, ship = Draft202012Validator(schema).is_valid, {"type": "Tanker", "name": "Marit"}
    assert valid(ship | {"attributes": {"tonnage": 1.5}}) and not valid(ship | {"attributes": {"tonnage": "x"}})
    fact = {"subject": ship, "predicate": "docked_at", "object": {"type": "Harbour", "name": "Bergen"}}
    assert valid(fact) and not valid(fact | {"object": ship})
