"""How the statements of a mapped table are stored and kept in step."""

from datetime import UTC, datetime

import pytest

BILLING = ("Service", "billing")
SERVICES = "type: Service\nname: Name\nrelations:\n  owned_by: {type: Team, name: Owner}\n"


@pytest.fixture
def table(own, tmp_path):
    """Writes a table and its mapping, or without rows removes them, and ingests the folder."""
    (tmp_path / "readme.md").write_text("Lists.")

    def ingest(name, rows, mapping=SERVICES):
        for path, text in ((tmp_path / f"{name}.csv", rows), (tmp_path / f"{name}.mapping.yaml", mapping)):
            path.write_text(text) if rows else path.unlink()
        report = own.ingest(tmp_path, collection="lists", prune=True)
        assert not report.failed
        return report

    return ingest


def test_a_changed_owner_replaces_its_former_version_and_a_retired_table_says_nothing(own, table):
    table("services", "Name,Owner\nbilling,Payments\nsearch,Growth\n")
    [old], [search], then = own.facts(BILLING), own.facts(("Service", "search")), datetime.now(UTC)
    assert (old.extracted, old.valid_from, "Payments" in old.span.text) == (False, None, True)
    table("services", "Name,Owner\nsearch,Growth\nbilling,Platform\n")
    assert [fact.object.name for fact in own.facts(BILLING, history=True)] == ["Platform"]
    assert [fact.id for fact in own.facts(BILLING, known_at=then)] == [old.id]
    assert [fact.id for fact in own.facts(("Service", "search"))] == [search.id]
    assert not list(own.conflicts())
    table("services", None)
    assert not list(own.facts(BILLING)) and list(own.facts(BILLING, known_at=then))


def test_tables_that_disagree_conflict_and_forgetting_one_leaves_none_of_its_names(own, table):
    table("a", "Name,Owner\nbilling,Payments\n")
    table("b", "Name,Owner\nbilling,Growth\n")
    assert len(list(own.conflicts())) == 1
    own.forget(key="b.csv")
    assert [fact.object.name for fact in own.facts(BILLING)] == ["Payments"]
    assert [team.name for team in own.entities(type="Team")] == ["Payments"]


def test_rows_mean_the_entities_that_a_writer_would(own, table):
    ana = own.add_entity("Person", "Ana Silva", attributes={"email": "ana@example.com"})
    team = own.add_entity("Team", "Payments", aliases=["Money"])
    mapping = "type: Person\nname: Name\nattributes: {email: Mail}\nrelations:\n  member_of: {type: Team, name: Team}\n"
    rows = "A. Silva,ana@example.com,Money\nRui Costa,r1@example.com,Money\nRui Costa,r2@example.com,Money\n"
    table("staff", f"Name,Mail,Team\n{rows}", mapping)
    assert [fact.object.id for fact in own.facts(ana, predicate="member_of")] == [team.id]
    assert len(list(own.entities(type="Person", name="Rui Costa"))) == 2


def test_a_key_is_renamed_and_a_like_name_is_matched(own, table):
    own.add_entity("Organization", "Norte Foods International")
    mapping = "type: Service\nname: Name\nkey: Id\nrelations:\n  provided_by: {type: Organization, name: Vendor}\n"
    for name in ("billing", "invoicing"):
        table("services", f"Id,Name,Vendor\ns1,{name},Norte Foods Intl\n", mapping)
    assert [(one.name, one.key) for one in own.entities(type="Service")] == [("invoicing", "s1")]
    assert len(list(own.entities(type="Organization"))) == 1 or list(own.matches())
