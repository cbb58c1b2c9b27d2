from tests.ingest.tables.files import csv_file

MAPPING = """\
type: Service
name: Service
key: Id
relations:
  owned_by: {type: Team, name: Owner}
  depends_on: {type: Service, name: Needs}
"""


def test_a_mapped_table_keeps_its_facts_in_step(own, tmp_path):
    def ingest(owner, mapping):
        rows = [
            ["Id", "Service", "Owner", "Needs", "Tier"],
            [1, "billing", owner, "auth", 1],
            [2, "auth", "Core", "", "top"],
        ]
        (tmp_path / "services.csv").write_bytes(csv_file(rows))
        (tmp_path / "services.mapping.yaml").write_text(mapping)
        report = own.ingest(tmp_path, collection="tables")
        assert not report.failed
        found = [fact for name in ("billing", "auth") for fact in own.facts(("Service", name))]
        return report, {
            (one.subject.name, one.predicate, one.object.name if one.object else one.value): one.id for one in found
        }

    report, first = ingest("Payments", MAPPING)
    assert report.added == 1
    assert set(first) == {
        ("billing", "owned_by", "Payments"),
        ("billing", "depends_on", "auth"),
        ("auth", "owned_by", "Core"),
    }
    assert len(own.entities(type="Service")) == 2
    grounds = own.why(first["auth", "owned_by", "Core"])
    assert [(one.place, "Owner: Core" in one.text) for one in grounds.passages] == [("row 3", True)]
    assert [one.key for one in grounds.sources] == ["services.csv"]
    assert ingest("Payments", MAPPING)[0].unchanged == 1

    _, second = ingest("Ledger", MAPPING)
    assert {said for said, _ in first.items() ^ second.items()} == {
        ("billing", "owned_by", "Payments"),
        ("billing", "owned_by", "Ledger"),
    }

    report, third = ingest("Ledger", MAPPING + "attributes: {tier: Tier}\n")
    assert report.updated == 1 and "Row 3, column Tier: 'top' is not a number" in str(report.warnings)
    assert {said for said, _ in second.items() ^ third.items()} == {("billing", "tier", 1)}
