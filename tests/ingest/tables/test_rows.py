import io
import json
import re
import zipfile
from datetime import date, time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tenure import InvalidInput
from tenure.ingest.formats.file import NotContent
from tenure.ingest.formats.tables import companions, grid, is_mapping
from tests.ingest.tables.files import csv_file, places, read, workbook

STAFF = [["Name", "Team", "Desk"], ["Zoë", "Core, North", 12], ["Ben", "Edge", 7]]
ZOE, BEN = "Name: Zoë; Team: Core, North; Desk: 12", "Name: Ben; Team: Edge; Desk: 7"


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_row_is_a_passage(delimiter, encoding):
    assert places(read(csv_file(STAFF, encoding, delimiter=delimiter))) == {"row 2": ZOE, "row 3": BEN}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('a,b\n"x\ny",1\n\nz,2\n', {"row 2": "a: x\ny; b: 1", "row 4": "a: z; b: 2"}),
        ("sep=;\na;b\nx,y;1\n", {"row 2": "a: x,y; b: 1"}),
        ("a,b\rx,007\r", {"row 2": "a: x; b: 007"}),
        ("Name\nAnn\nBen\n", {"row 2": "Name: Ann", "row 3": "Name: Ben"}),
        ("Name\nDoe, Jane\nBen\n", {"row 2": "Name: Doe, Jane", "row 3": "Name: Ben"}),
        ("Price\n1,5\n2,5\n", {"row 2": "Price: 1,5", "row 3": "Price: 2,5"}),
        ("A,B\nX,1\n\nY,not yet\nZ,2", {"row 2": "A: X; B: 1", "row 4": "A: Y; B: not yet", "row 5": "A: Z; B: 2"}),
        ("Ann,12\nBen,7\n", {"row 1": "Ann; 12", "row 2": "Ben; 7"}),
        ("Ann,2025-01-01\nBen,2025-01-02\n", {"row 1": "Ann; 2025-01-01", "row 2": "Ben; 2025-01-02"}),
        (",2024,2025\nSales,5,6\n", {"row 2": "Sales; 2024: 5; 2025: 6"}),
        ("a,b\n", {"row 1": "a; b"}),
        ("a,,b,\nx,,y,\n,,,\np,,q,\n", {"row 2": "a: x; b: y", "row 4": "a: p; b: q"}),
        ("a,b\nx,1\na,b\ny,2\n", {"row 2": "a: x; b: 1", "row 4": "a: y; b: 2"}),
        ("a,b\nx,1\n\nc,d\ny,2\n", {"row 2": "a: x; b: 1", "row 5": "c: y; d: 2"}),
        (",Q1,,Q2,\nWho,In,Out,In,Out\nAnn,1,2,3,4\n", {"row 3": "Who: Ann; Q1 In: 1; Q1 Out: 2; Q2 In: 3; Q2 Out: 4"}),
        ("Who,Pay,Age\n,EUR,years\nAnn,1,2\n", {"row 3": "Who: Ann; Pay EUR: 1; Age years: 2"}),
    ],
)
def test_shapes(text, expected):
    document = read(text)
    assert (places(document), document.warnings) == (expected, ())


def test_a_title_heads_the_rows():
    document = read(csv_file([["Our staff"], [], *STAFF, [], ["Source: payroll"]]))
    assert places(document) == {"row 1": "Our staff", "row 4": ZOE, "row 5": BEN, "row 7": "Source: payroll"}
    assert document.sections[1].headings == ("Our staff",)


def test_bad_rows_are_reported_and_kept_without_labels():
    document = read('a,b\nx,1\ny,2,3\n"z,4\nv,5\nw,6\n')
    assert list(places(document).values()) == ["a: x; b: 1", "y; 2; 3", '"z; 4', "a: v; b: 5", "a: w; b: 6"]
    assert document.warnings[0].startswith("Row 3: it has 3 fields and the header 2")
    assert document.warnings[1].startswith("Row 4: it opens a quote")


def test_too_many_rows_and_none(monkeypatch):
    monkeypatch.setattr(grid, "MAX_ROWS", 2)
    for key, data in {"t.csv": csv_file(STAFF), "t.xlsx": workbook(S=STAFF), "t.json": "[1, 2, 3]"}.items():
        with pytest.raises(InvalidInput, match="more than 2 rows"):
            read(data, key=key)
    for key, data in {"t.csv": ",,\n", "t.xlsx": workbook(S=[]), "t.json": "[]", "t.jsonl": ""}.items():
        with pytest.raises(NotContent):
            read(data, key=key)


def test_a_workbook_reads_as_it_is_shown():
    def change(book):
        for cell, style in {"A2": "00000", "B2": "0.0%", "C2": '"€"#,##0.00'}.items():
            book["Q1"][cell].number_format = style
        book["Old"].sheet_state = "hidden"

    rows = [list("abcdefgh"), [42, 0.125, 1234.5, date(2025, 3, 4), time(9, 30), True, 0.1 + 0.2, "=A2*2"]]
    document = read(workbook(change, Q1=rows, Staff=STAFF, Old=STAFF), key="t.XLSX")
    assert places(document) == {
        "sheet Q1, row 2": "a: 00042; b: 12.5%; c: €1234.50; d: 2025-03-04; e: 09:30:00; f: true; g: 0.3",
        "sheet Staff, row 2": ZOE,
        "sheet Staff, row 3": BEN,
    }
    assert "no saved result (1, from H2)" in document.warnings[0] and "Old is hidden" in document.warnings[1]


def test_a_formula_gives_its_saved_result_whatever_size_the_sheet_claims():
    saved = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(workbook(S=[["a", "b"], ["x", "=1+2"]]))) as old,
        zipfile.ZipFile(saved, "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, re.sub(rb"<v ?/>|<v></v>", b"<v>3</v>", old.read(name)).replace(b"A1:B2", b"A1:A1"))
    document = read(saved.getvalue(), key="t.xlsx")
    assert (places(document), document.warnings) == ({"sheet S, row 2": "a: x; b: 3"}, ())


def test_merged_cells():
    rows = [["Plan"], ["Team", "Who", "Days"], [None, None, "On", "Off"], ["Core", "Ann", 1, 2], [None, "Ben", 3, 4]]

    def merge(book):
        for cells in ("A1:D1", "A2:A3", "B2:B3", "C2:D2", "A4:A5"):
            book["S"].merge_cells(cells)

    assert list(places(read(workbook(merge, S=rows), key="t.xlsx")).values()) == [
        "Plan",
        "Team: Core; Who: Ann; Days On: 1; Days Off: 2",
        "Team: Core; Who: Ben; Days On: 3; Days Off: 4",
    ]


def test_tables_side_by_side():
    rows = [["Who", "Desk", None, "City", "Size"], ["Ann", 1, None, "Oslo", 5], [None, None, None, "Rome", 6]]
    assert read(workbook(S=rows), key="t.xlsx").text.split("\n\n") == [
        "Who: Ann; Desk: 1",
        "City: Oslo; Size: 5",
        "City: Rome; Size: 6",
    ]


def test_bad_workbooks_name_their_cause():
    other = io.BytesIO()
    with zipfile.ZipFile(other, "w") as archive:
        archive.writestr("a.txt", "a")
    locked = b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le")
    for data, cause in (
        (workbook(S=STAFF)[:900], "cut short"),
        (locked, "encrypted"),
        (other.getvalue(), "no workbook"),
    ):
        with pytest.raises(InvalidInput, match=cause):
            read(data, key="t.xlsx")


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ([{"a": {"b": 1, "c": ["x", "y"]}, "d": None}], {"$[0]": "a.b: 1; a.c: x, y"}),
        ({"count": 1, "data": {"items": [{"a": True}]}}, {"$": "count: 1", "$.data.items[0]": "a: true"}),
        ({"x": {"a": 1}, "y z": {"a": 2}}, {"$.x": "key: x; a: 1", '$["y z"]': "key: y z; a: 2"}),
        ({"db": {"host": "h"}, "log": {"level": 2}}, {"$": "db.host: h; log.level: 2"}),
        ([{"a": [{"b": 1}, {"b": 2}]}], {"$[0]": "a[0].b: 1; a[1].b: 2"}),
        ([{"a": 1, "A": 2}, {"a": 3}], {"$[0]": "a: 1; A: 2", "$[1]": "a: 3"}),
        ([["a", "b"], ["x", 1]], {"$[1]": "a: x; b: 1"}),
        (["x", "\ud800"], {"$[0]": "x", "$[1]": "\ufffd"}),
    ],
)
def test_json(value, expected):
    assert places(read(json.dumps(value, indent=2), key="t.json")) == expected


@pytest.mark.parametrize("key", ["t.jsonl", "t.ndjson", "t.json"])
def test_json_lines(key):
    document = read('{"a": 1.10}\n\n{"a": oops}\n{"b": "x\u2028y"}\n', key=key)
    assert places(document) == {"line 1": "a: 1.10", "line 3": '{"a": oops}', "line 4": "b: x\ny"}
    assert document.warnings == ("Line 3: it is not JSON (Expecting value at column 7).",)


def test_json_with_comments_and_json_that_is_broken():
    assert read('{\n// why\n"url": "http://a/*,]", /* b */\n}', key="t.json").text == "url: http://a/*,]"
    assert "'a' twice" in read('{"a": 1, "a": 2}', key="t.json").warnings[0]
    for text, cause in (('[\n{"a": 1}\n{"a": 2}]', "line 3, column 1"), ("[" * 100_000, "nested too deeply")):
        with pytest.raises(InvalidInput, match=cause):
            read(text, key="t.json")


def test_the_mapping_of_a_table():
    keys = {"a/t.mapping.yml", "a/t.xlsx.mapping.yaml", "a/t.yaml"}
    assert companions("a/t.CSV", keys) == ["a/t.mapping.yml"]
    assert companions("a/t.xlsx", keys) == ["a/t.xlsx.mapping.yaml"]
    assert companions("a/t.md", keys) == companions("t.csv", keys) == []
    assert is_mapping("a/t.mapping.yml") and not is_mapping("a/t.yaml")


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.lists(st.lists(st.sampled_from(["", "", "a", "b", "Total", "1", "2024", "-"]), max_size=6), max_size=9))
def test_no_cell_below_the_header_is_lost(rows):
    rows = [*rows, ["last", "9"]]
    assert "last" in read(csv_file(rows)).text
    assert read(csv_file(rows)).text.count("1") == sum(row.count("1") for row in rows)
