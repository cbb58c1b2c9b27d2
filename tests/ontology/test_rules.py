import pytest
from pydantic import ValidationError

from tenure import OntologyViolation
from tenure.ontology.pack import Pack, shipped_pack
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


@pytest.mark.parametrize(
    ("types", "relations", "words"),
    [
        ({"A": {"parent": "B"}, "B": {"parent": "A"}}, {}, "inherits from itself"),
        ({"Ship": {"parent": "Shipp"}}, {}, "Did you mean Ship"),
        ({"A": {}}, {"has": {"domain": ["A"], "range": ["B"]}}, "not an entity type"),
        ({"A": {"attributes": {"has": "text"}}}, {"has": {"domain": ["A"], "range": ["A"]}}, "both a relation"),
        ({"lower": {}}, {}, "pattern"),
        ({"A": {"parnet": "A"}}, {}, "Extra inputs"),
    ],
)
def test_an_inconsistent_pack_is_refused(types, relations, words):
    with pytest.raises((OntologyViolation, ValidationError), match=words):
        Ontology(Pack.model_validate({"name": "bad", "types": types, "relations": relations}))
