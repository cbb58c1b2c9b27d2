import json
from datetime import UTC, date, datetime

import pytest

from tenure import InvalidInput
from tenure.ingest.document import Named
from tests.ingest.tables.files import csv_file, facts, places, read, workbook

MAPPING = """\
type: Project
name: Project
attributes: {budget: Budget, deadline: Due date}
relations:
  owned_by: {type: Team, name: Owner}
"""
HEADER = ["Project", "Owner", "Budget", "Due date"]
ROWS = [["Atlas", "Café", "1234.5", "2025-03-04"], ["Borea", "Edge", "2000", "2025-01-23"]]
FACTS = [
    *[("Atlas", "budget", 1234.5), ("Atlas", "deadline", "2025-03-04"), ("Atlas", "owned_by", "Café")],
    *[("Borea", "budget", 2000), ("Borea", "deadline", "2025-01-23"), ("Borea", "owned_by", "Edge")],
]
DATATYPES = {"budget": "Project", "deadline": "Project", "employees": "Organization", "do_not_contact": "Contact"}


def column(attribute, cells, option=""):
    rows = [["Name", "Value"], *([f"n{number}", cell] for number, cell in enumerate(cells))]
    mapping = f"type: {DATATYPES[attribute]}\nname: Name\nattributes: {{{attribute}: Value}}\n{option}"
    document = read(csv_file(rows), mapping)
    return [value for *_, value in facts(document)], " ".join(document.warnings)


@pytest.mark.parametrize(
    "rows",
    [
        [HEADER, *ROWS],
        [[" PROJECT", "owner", "budget ", "due_date"], *ROWS],
        [["Projects of 2025"], [], HEADER, *ROWS],
        [["Exported by", "Ann"], ["On", "2025-01-01"], [], HEADER, *ROWS],
        [["Who", "", "Plan", ""], HEADER, *ROWS],
        [HEADER, ["", "", "EUR", ""], *ROWS],
        [HEADER, ROWS[0], [], ["", "", "", ""], ROWS[1]],
        [HEADER, ROWS[0], HEADER, ROWS[1]],
        [HEADER, *ROWS, ["Total", "", "3234.5", ""]],
        [HEADER, *ROWS, [], ["Total projects", "", "3234.5", ""]],
        [["", row[0], row[1], "", *row[2:], ""] for row in (HEADER, *ROWS)],
        [row[::-1] for row in (HEADER, *ROWS)],
        [["City", "Size"], ["Oslo", "5"], [], HEADER, *ROWS],
        [HEADER, ["-", "-", "-", "-"], *ROWS],
        [row[::-1] for row in (HEADER, *ROWS, ["Total", "", "3234.5", ""])],
    ],
)
def test_untidy_files_give_the_facts_of_a_clean_one(rows):
    for key, data in {"t.csv": csv_file(rows, "cp1252", delimiter=";"), "t.xlsx": workbook(S=rows)}.items():
        document = read(data, MAPPING, key)
        assert (facts(document), document.warnings) == (FACTS, ())


def test_typed_cells_and_json_give_the_same():
    typed = [["Atlas", "Café", 1234.5, date(2025, 3, 4)], ["Borea", "Edge", 2000, date(2025, 1, 23)]]
    records = [dict(zip(HEADER, row, strict=True)) for row in typed]
    assert facts(read(workbook(S=[HEADER, *typed]), MAPPING, "t.xlsx")) == FACTS
    assert facts(read(json.dumps({"total": 2, "rows": records}, default=str), MAPPING, "t.json")) == FACTS
    assert facts(read("\n".join(json.dumps(one, default=str) for one in records), MAPPING, "t.jsonl")) == FACTS


@pytest.mark.parametrize(
    ("attribute", "cells", "values"),
    [
        ("budget", ["1.234", "2,5", "1.234.567,89"], [1234, 2.5, 1234567.89]),
        ("budget", ["1,234", "0.125", "12,34,567"], [1234, 0.125, 1234567]),
        ("budget", ["1\xa0234,5 €", "−3 €", "€ 5,-"], [1234.5, -3, 5]),
        ("budget", ["$1,200.00", "($40)", "-$2", "$(7)"], [1200, -40, -2, -7]),
        ("budget", ["CHF 1'234.50", "1.5E+3", "１２", "n/a", "-", ""], [1234.5, 1500, 12]),
        ("budget", ["12.5%"], [0.125]),
        ("employees", ["1,234", "2,000"], [1234, 2000]),
        ("employees", ["12.0"], [12]),
        ("deadline", ["03/04/2025", "13/04/25"], ["2025-04-03", "2025-04-13"]),
        ("deadline", ["3/4/2025 5:30 PM", "4/13/2025"], ["2025-03-04", "2025-04-13"]),
        ("deadline", ["4.3.2025", "2025/03/04", "20250304", "45720", "2025年3月4日"], ["2025-03-04"] * 5),
        ("deadline", ["Tue, March 4th, 2025", "04-MAR-25", "4. März 2025", "4 de marzo de 2025"], ["2025-03-04"] * 4),
        ("deadline", ["2025-03-04T23:30:00.5-05:00"], ["2025-03-04"]),
        ("do_not_contact", ["TRUE", "no", "Ja", "0"], [True, False, True, False]),
    ],
)
def test_spellings(attribute, cells, values):
    assert column(attribute, cells) == (values, "")


@pytest.mark.parametrize(
    ("attribute", "cell", "option", "value"),
    [
        ("deadline", "03/04/2025", 'date_order: "dmy"', "2025-04-03"),
        ("deadline", "03/04/2025", 'date_order: "mdy"', "2025-03-04"),
        ("deadline", "25-03-04", 'date_order: "ymd"', "2025-03-04"),
        ("budget", "1.234", 'decimal_mark: ","', 1234),
        ("budget", "1.234", 'decimal_mark: "."', 1.234),
        ("employees", "1.000", 'decimal_mark: ","', 1000),
    ],
)
def test_an_ambiguous_value_is_named_with_the_option_that_settles_it(attribute, cell, option, value):
    values, warning = column(attribute, [cell])
    assert (
        not values and f"Row 2, column Value: '{cell}' is ambiguous" in warning and f"`{option}` for {value}" in warning
    )
    assert column(attribute, [cell], option) == ([value], "")


def test_a_column_that_contradicts_itself_settles_nothing():
    values, warning = column("deadline", ["13/01/2025", "01/14/2025", "03/04/2025"])
    assert values == ["2025-01-13", "2025-01-14"] and warning.startswith("Row 4")
    assert "does not fit" in column("deadline", ["01/14/2025"], "date_order: dmy")[1]
    assert "mixes $ and €" in column("budget", ["$1", "€2"])[1]


@pytest.mark.parametrize(
    ("attribute", "cell"),
    [
        *(("budget", cell) for cell in ("about 5", "1,23,4", "5k", "10²", "5-7", "ABC 5", "#REF!", "inf", "1e999")),
        *(("deadline", cell) for cell in ("31/02/2025", "March 2025", "2025", "3 March", "13/01/55", "by 4 May 2025")),
        ("employees", "2.5"),
        ("employees", "9" * 30),
        ("do_not_contact", "maybe"),
    ],
)
def test_a_bad_value_is_reported(attribute, cell):
    values, warning = column(attribute, [cell])
    assert not values and warning.startswith(f"Row 2, column Value: {cell!r}")


def test_bad_rows_cost_only_their_own_facts_and_stay_searchable():
    rows = [HEADER, ["", "Core", "1", ""], ["Cirrus", "", "lots", "2025-05-05"], ["Atlas", "x", "1", "234", ""], *ROWS]
    document = read(csv_file(rows), MAPPING)
    assert facts(document) == [("Cirrus", "deadline", "2025-05-05"), *FACTS]
    assert sorted(one[:5] for one in document.warnings) == ["Row 2", "Row 3", "Row 4"]
    assert "Budget: lots" in places(document)["row 3"]
    last = document.statements[-1]
    assert document.text[last.start : last.end] == places(document)["row 6"]


def test_rows_below_an_empty_one_are_never_dropped_in_silence():
    late = read(csv_file([HEADER, ROWS[0], [], ["Cirrus", "Core", "TBD", "TBD"], ROWS[1]]), MAPPING)
    assert (len(facts(late)), late.warnings) == (7, ())
    other = read(csv_file([HEADER, *ROWS, [], ["Notes"], ["Topic", "Page"], ["Tax", "3"]]), MAPPING)
    assert facts(other) == FACTS
    assert other.warnings == ("The table from row 6 has no column 'Project', so it gives no facts.",)


def test_a_title_or_a_wide_header_cell_costs_no_row():
    def merge(book):
        book["S"].merge_cells("B2:C2")

    book = workbook(merge, S=[["Name"], ["Name", "Address"], ["Ann", "Oslo", "NO"], ["Ben", "Rome", "IT"]])
    assert [one.subject.name for one in read(book, "type: Person\nname: Name", "t.xlsx").statements] == ["Ann", "Ben"]


def test_warnings_are_bounded():
    assert column("budget", ["x"] * 500)[1].endswith("row 22 and 479 more.")
    assert len(read(csv_file([HEADER, *ROWS * 99, *(["a"] * size for size in range(5, 99))]), MAPPING).warnings) == 51


def test_a_company_called_total():
    mapping = "type: Organization\nname: Name\nattributes: {country: Country, employees: Staff}"
    assert ("Total", "country", "FR") in facts(read("Name,Country,Staff\nAcme,US,1\nTotal,FR,9\n", mapping))
    assert (
        "Row 3: it was taken for a total" in read("Name,Country,Staff\nA,US,1\nTotal,,9\nB,US,2\n", mapping).warnings[0]
    )


@pytest.mark.parametrize(
    ("relation", "cell", "names"),
    [
        ("uses: {type: Service, name: B}", "auth, mail (eu, us)", ["auth", "mail (eu, us)"]),
        ("uses: {type: Service, name: B}", "a, b; c\nd", ["a, b", "c", "d"]),
        ("uses: {type: Service, name: B}", "a, b,\nc", ["a", "b", "c"]),
        ("uses: {type: Service, name: B, split: /}", "a/b", ["a", "b"]),
        ("works_at: B", "Acme, Inc., Initech", ["Acme, Inc.", "Initech"]),
        ("reports_to: B", "Doe, Jane", ["Doe, Jane"]),
        ("reports_to: B", "none", []),
        ("located_in: {name: B, split: none}", "Paris, Texas", ["Paris, Texas"]),
        ("located_in: B", "Paris, Texas", "split: none"),
        ("reports_to: B", "Jane; Joe", "holds one"),
    ],
)
def test_several_names_in_a_cell(relation, cell, names):
    document = read(csv_file([["A", "B"], ["Ann", cell]]), f"type: Person\nname: A\nrelations:\n  {relation}")
    found = [name for *_, name in facts(document)]
    if isinstance(names, str):
        assert not found and names in document.warnings[0]
    else:
        assert (found, document.warnings) == (names, ())


def test_keys_and_periods():
    text = "Id,Name,Boss,From,To\n01,Ann,02,2024-01-01,2025-01-01\n02,Ann,03,,present\n04,Cy,,2025-01-01,2024-01-01\n"
    mapping = "type: Person\nname: Name\nkey: Id\nrelations: {reports_to: {key: Boss}}\nvalid_from: From\nvalid_to: To"
    document = read(text, mapping)
    (fact,) = (one for one in document.statements if one.predicate)
    assert (fact.subject, fact.object) == (Named("Person", "Ann", "01"), Named("Person", "Ann", "02"))
    assert (fact.valid_from, fact.valid_to) == (datetime(2024, 1, 1, tzinfo=UTC), datetime(2025, 1, 1, tzinfo=UTC))
    assert "Row 4: its To is not after its From." in document.warnings
    assert "Row 3, column Boss: '03' is the key of no Person" in document.warnings[1]


def test_rows_that_contradict_each_other():
    text = "Name,Role,Mail\nAnn,cook,a@x.example\nANN,pilot,b@x.example\n"
    document = read(text, "type: Person\nname: Name\nattributes: {role: Role}")
    assert facts(document) == [("Ann", "role", "cook")] and "has one in row 2" in document.warnings[0]
    assert len(facts(read(text, "type: Person\nname: Name\nattributes: {role: Role, email: Mail}"))) == 4


def test_sheets_and_several_mappings():
    book = workbook(People=[["Name"], ["Ann"]], Teams=[["Name"], ["Core"]])
    both = "sheet: people\ntype: Person\nname: Name\n---\nsheet: Teams\ntype: Team\nname: Name"
    assert [one.subject for one in read(book, both, "t.xlsx").statements] == [
        Named("Person", "Ann"),
        Named("Team", "Core"),
    ]
    for line, cause in (("", "`sheet: People`"), ("sheet: Peeple", "Did you mean People")):
        with pytest.raises(InvalidInput, match=cause):
            read(book, f"type: Person\nname: Name\n{line}", "t.xlsx")


def test_nested_json():
    value = {"core": {"lead": {"name": "Ann"}, "tools": [{"name": "a, b"}, {"name": "c"}]}, "edge": {"lead": None}}
    mapping = "type: Team\nname: key\nrelations: {led_by: lead.name, uses: {type: Service, name: tools.name}}"
    assert [name for *_, name in facts(read(json.dumps(value), mapping, "t.json"))] == ["Ann", "a, b", "c"]


def test_records_may_differ_in_letter_case():
    lines = '{"name": "Ann", "role": "cook"}\n{"Name": "Ben", "ROLE": "pilot"}'
    assert len(facts(read(lines, "type: Person\nname: name\nattributes: {role: role}", "t.jsonl"))) == 2


def test_options():
    assert read("a:b\nЖук:1\n".encode("cp1251"), 'separator: ":"\nencoding: cp1251').text == "a: Жук; b: 1"
    assert places(read("x,y\na,b\nc,d\n", "header_row: 2")) == {"row 1": "x; y", "row 3": "a: c; b: d"}
    headless = read("Ann,cook\nBen,pilot\n", "header_row: none\ntype: Person\nname: A\nattributes: {role: B}")
    assert facts(headless) == [("Ann", "role", "cook"), ("Ben", "role", "pilot")]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("attributes", "atributes", r"t.mapping.yaml, line 3 .*Did you mean attributes\?"),
        ("type: Project", "type: Projekt", "line 1 .*Did you mean Project"),
        ("budget:", "budgit:", "line 3 .*Did you mean budget"),
        ("Budget", "Bugdet", "line 3 .*t.csv has no column 'Bugdet'. Did you mean Budget"),
        ("name: Owner", "column: Owner", "line 5 .*Valid here: key, name, split, type"),
        ("type: Team, ", "", "say which type.*Organization, Person, Team"),
        ("type: Team", "type: Place", "cannot point at a Place"),
        ("budget:", "owned_by:", "Move it under `relations`"),
        ("name: Project\n", "", "needs a `name`"),
        ("name: Project", "name: Project\nkey:", "line 3 .*nothing follows it"),
        ("name: Project", "name: Project\ndate_order: uk", "'dmy', 'mdy' or 'ymd'"),
        ("name: Project", "name: Project\nencoding: rot13", "is no encoding"),
        ("name: Project", "name: Project\nencoding: ascii", "is not in ascii"),
        ("name: Project", "name: Project\nheader_row: 9", "row 9 of t.csv is empty"),
        (MAPPING, "# later", "holds no mapping"),
    ],
)
def test_a_bad_mapping_fails_the_file(old, new, message):
    with pytest.raises(InvalidInput, match=message):
        read(csv_file([HEADER, *ROWS]), MAPPING.replace(old, new))


def test_two_columns_of_one_name_are_not_guessed_between():
    with pytest.raises(InvalidInput, match=r"column A.*column B"):
        read("Name,Name\nAnn,Core\n", "type: Person\nname: Name")
