import pytest

from tenure import OntologyViolation
from tenure.ontology.consistency import check
from tenure.ontology.pack import shipped_pack, shipped_packs
from tenure.ontology.rules import Ontology, nearest

CORE = Ontology(shipped_pack("core"))


def test_types_inherit_attributes_and_relations():
    assert {"email", "role", "url"} <= CORE.attributes("Person").keys()
    assert set(CORE.subtypes("Party")) == {"Party", "Person", "Team", "Organization"}
    assert [CORE.holds_one(name) for name in ("owned_by", "depends_on", "tier")] == [True, False, True]
    with pytest.raises(OntologyViolation, match="takes Person or Team or Organization"):
        CORE.check_relation("Service", "owned_by", "Place")


def test_nearest_offers_close_names_or_else_all():
    assert nearest("team", ["Team", "Place"]) == "Did you mean Team?"
    assert nearest("zzz", ["Team", "Place"]) == "Valid here: Place, Team."


@pytest.mark.parametrize(
    ("predicate", "given", "kept"), [("budget", 2.0, 2), ("budget", 2.5, 2.5), ("deadline", "20250301", "2025-03-01")]
)
def test_a_value_has_one_stored_form(predicate, given, kept):
    assert repr(CORE.check_value("Project", predicate, given)) == repr(kept)


@pytest.mark.parametrize(
    ("predicate", "value"),
    [("budget", True), ("budget", "2"), ("budget", float("nan")), ("deadline", "2025-02-30"), ("status", ["a"])],
)
def test_a_value_of_the_wrong_type_is_refused(predicate, value):
    with pytest.raises(OntologyViolation, match=f"Project.{predicate} takes"):
        CORE.check_value("Project", predicate, value)


def test_the_shipped_packs_are_consistent_and_each_needs_only_the_core():
    check(shipped_packs(), {})
    for pack in shipped_packs()[1:]:
        check([shipped_pack("core"), pack], {})
    shipped = Ontology(*shipped_packs())
    assert shipped.kin("Client") == ["Organization", "Lead", "Employer", "Client"]
    with pytest.raises(OntologyViolation, match=r"takes Person or Team or Organization\."):
        shipped.check_relation("Service", "owned_by", "Place")
