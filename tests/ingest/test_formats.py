import io
import json
import zipfile
from datetime import UTC, datetime
from email.message import EmailMessage

import docx
import openpyxl
import pytest

from tenure.errors import InvalidInput
from tenure.ingest.document import Named
from tenure.ingest.formats import companions, read_file, read_text
from tenure.ingest.formats.file import NotContent
from tenure.ingest.formats.limits import MAX_FILE_BYTES, MAX_PROSE_BYTES
from tenure.ontology.pack import shipped_pack
from tenure.ontology.rules import Ontology

NOTE = """\
---
title: Café rota
date: 2024-03-05T10:00:00+02:00
authors: [Zoë Marsh, Ivo Brandt <ivo@example.com>]
version: 1.10
ticket: 0015
pages: 3
draft: false
---
# Café rota

Who opens – and when.

## Weekdays

```sh
# not a heading
```

### `Early` shift

Six o’clock.

Weekends
--------

Closed.
"""

PROPOSAL = """\
XEP: 12
Title: Quiet builds
Author: Ana Ruiz <ana@example.com>,
        Bo Lind, Jr.
Created: 05-Mar-2021

Abstract
========

Builds print less::

    Sample
    ======

Detail
------

Only errors.

Plan
====

Next month.
"""


def outline(document):
    return [(s.headings, document.text[s.start : s.end]) for s in document.sections]


def test_markdown():
    document = read_file("notes/ROTA.MD", NOTE.encode())
    assert (document.text, document.title) == (NOTE, "Café rota")
    assert document.at == datetime(2024, 3, 5, 8, tzinfo=UTC)
    assert document.authors == ("Zoë Marsh", "Ivo Brandt")
    assert outline(document) == [
        ((), "Who opens – and when."),
        (("Weekdays",), "```sh\n# not a heading\n```"),
        (("Weekdays", "Early shift"), "Six o’clock."),
        (("Weekends",), "Closed."),
    ]


def test_metadata_is_json_and_keeps_what_yaml_would_change():
    metadata = json.loads(json.dumps(read_text(NOTE, None).metadata))
    assert [metadata[name] for name in ("version", "ticket", "pages", "draft")] == ["1.10", "0015", 3, False]


@pytest.mark.parametrize("block", ["title: [open", "a: &a [*a]", "title: a: b", 'title: "\\ud83d"'])
def test_front_matter_that_does_not_parse_is_text(block):
    text = f"---\n{block}\n---\nBody."
    document = read_text(text, None)
    assert (document.metadata, outline(document)) == ({}, [((), text)])


def test_front_matter_alone_is_kept():
    assert outline(read_text("---\nowner: Ana\n---\n", None)) == [((), "---\nowner: Ana\n---")]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-16-le", "utf-32", "cp1252"])
def test_encodings_and_line_ends_make_no_difference(encoding, newline):
    assert read_file("a.md", NOTE.replace("\n", newline).encode(encoding)) == read_file("a.md", NOTE.encode())


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Señor Müller paid £5.", "cp1252"),
        ("Мы решили перенести базу данных на новый сервер в конце месяца, после проверки копий.", "cp1251"),
        ("私たちは月末にデータベースを新しいサーバーへ移すことを決めました。", "cp932"),
        ("Zdecydowaliśmy, że usługa płatności zostanie przeniesiona, gdy zespół skończy testy.", "cp1250"),
    ],
)
def test_legacy_encodings(text, encoding):
    assert read_file("a.txt", text.encode(encoding)).text == text


def test_a_stray_byte_does_not_spoil_utf8():
    assert read_file("a.txt", "Zoë’s café".encode() + b" \x96 open").text == "Zoë’s café – open"


@pytest.mark.parametrize("data", [b"%PDF-1.7 ...", bytes(range(256)) * 4, b"\x00" * 64, b"\xff\xfea\x00\x00\xd8"])
def test_binary_files_are_refused(data):
    with pytest.raises(InvalidInput, match=r"logo\.md is binary"):
        read_file("logo.md", data)


def test_an_unknown_suffix_is_refused():
    with pytest.raises(InvalidInput, match="not a supported kind"):
        read_file("logo.png", b"text")


@pytest.mark.parametrize("key", ["a.md", "a.rst", "a.txt"])
@pytest.mark.parametrize("data", [b"", b" \n", b"\xef\xbb\xbf"])
def test_an_empty_file_has_no_sections(key, data):
    assert read_file(key, data).sections == ()


def test_a_header_block():
    document = read_file("xep-12.rst", PROPOSAL.encode())
    assert (document.title, document.authors) == ("Quiet builds", ("Ana Ruiz", "Bo Lind, Jr."))
    assert document.at == datetime(2021, 3, 5, tzinfo=UTC)
    assert [s.headings for s in document.sections] == [(), ("Abstract",), ("Abstract", "Detail"), ("Plan",)]


def test_an_overlined_title_and_a_field_list():
    document = read_file("a.rst", b"=======\n Guide\n=======\n\n:Author: Ana\n\nUse\n===\n\nRun it.\n")
    assert (document.title, document.authors) == ("Guide", ("Ana",))
    assert outline(document)[1] == (("Use",), "Run it.")


def test_plain_text_has_no_markdown_headings():
    assert outline(read_file("a.txt", b"# of seats: 4\nAna: fine")) == [((), "# of seats: 4\nAna: fine")]


def test_a_callers_text_is_kept_as_given():
    text = "# Other\r\n\r\nOne\u2028line.\r\n\r\n## Next\r\nTwo.\r\n"
    document = read_text(text, "Given")
    assert (document.text, document.title) == (text, "Given")
    assert outline(document) == [(("Other",), "One\u2028line."), (("Other", "Next"), "Two.")]


@pytest.mark.parametrize(
    "written",
    ["2024-03-25", "2024/3/25", "25 March 2024", "Mar 25th, 2024", "25.03.2024", "3/25/2024", "25/03/2024"],
)
def test_date_spellings(written):
    assert read_text(f"**Date:** {written}", None).at == datetime(2024, 3, 25, tzinfo=UTC)


@pytest.mark.parametrize("written", ["03/04/2025", "YYYY-MM-DD", "2024-02-31", "release 3"])
def test_a_doubtful_date_is_not_guessed(written):
    assert read_text(f"Date: {written}", None).at is None


def links(document):
    return [(document.text[link.start : link.end], link.target, link.by) for link in document.links]


def test_links_in_a_vault():
    note = """\
---
aliases: [Rota, 2024]
owner: "[[Ana Ruiz]]"
---
See [[Teams/Core#Members|the team]], ![[Plan v1.2.md]], [notes](<../old notes.md> "Old"), [the guide][g] and
[setup](/docs/setup/). Not ![[logo.png]], [[#Top]], [the web](https://example.com/a.md) or `[[code]]`.

    [indented](code.md)

[g]: guide%201.md#start
"""
    document = read_file("a.md", note.encode())
    assert document.aliases == ("Rota", "2024")
    assert links(document) == [
        ("[[Ana Ruiz]]", "Ana Ruiz", "name"),
        ("[[Teams/Core#Members|the team]]", "Core", "name"),
        ("[[Plan v1.2.md]]", "Plan v1.2", "name"),
        ('[notes](<../old notes.md> "Old")', "../old notes.md", "path"),
        ("[g]", "guide 1.md", "path"),
        ("[setup](/docs/setup/)", "setup", "name"),
    ]
    assert 'owner: "[[Ana Ruiz]]"' in outline(document)[0][1]


def test_front_matter_is_kept_when_the_body_only_embeds():
    assert outline(read_text("---\ntags: jazz\n---\n![[Albums.base]]"))[0] == ((), "---\ntags: jazz\n---")


def test_links_in_restructured_text():
    text = b"See :doc:`setup`, :doc:`the API </api/index>` and `rules <../rules.rst>`_::\n\n    :doc:`sample`\n"
    assert [link[1:] for link in links(read_file("a.rst", text))] == [
        ("setup.rst", "path"),
        ("index", "name"),
        ("../rules.rst", "path"),
    ]


@pytest.mark.parametrize(("key", "limit"), [("a.md", MAX_PROSE_BYTES), ("a.pdf", MAX_FILE_BYTES)])
def test_a_file_over_the_limit_is_refused(key, limit):
    with pytest.raises(InvalidInput, match=f"the limit is {limit:,}"):
        read_file(key, bytes(limit + 1))


def test_a_large_text_reads_like_a_small_one():
    body = "word " * 250_000
    assert outline(read_file("a.md", f"# Title\n\n## Part\n\n{body}".encode())) == [(("Part",), body.strip())]


def test_what_pasting_leaves_behind():
    document = read_file("a.md", "\x1b[1;32mSee\x1b[0m [[Opening\xa0hours]]".encode())
    assert (document.text[:4], document.links[0].target) == ("See ", "Opening hours")


def test_a_workbook_is_read_with_its_mapping():
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in (["Name", "Owner"], ["billing", "Payments"]):
        book.active.append(row)
    book.save(saved)
    assert companions("a.xlsx", {"a.xlsx", "a.mapping.yaml", "b.mapping.yaml"}) == ["a.mapping.yaml"]
    mapping = {"a.mapping.yaml": b"type: Service\nname: Name\n"}
    document = read_file("a.xlsx", saved.getvalue(), mapping, Ontology(shipped_pack("core")))
    assert {statement.subject for statement in document.statements} == {Named("Service", "billing")}


@pytest.mark.parametrize(("key", "separator"), [("a.eml", b""), ("a.mbox", b"From - Mon Mar 25 09:00:00 2024\n")])
def test_attachments_are_read_like_files(key, separator):
    word, saved, message = docx.Document(), io.BytesIO(), EmailMessage()
    word.add_paragraph("Rent is due in May.")
    word.save(saved)
    message["From"], message["Subject"] = "ana@example.com", "Lease"
    message.set_content("Both attached.")
    for name, content in (("lease.docx", saved.getvalue()), ("broken.pdf", b"%PDF-1.7")):
        message.add_attachment(content, "application", "octet-stream", filename=name)
    document = read_file(key, separator + bytes(message))
    assert "Rent is due in May." in document.text
    assert ["broken.pdf is corrupt" in warning for warning in document.warnings] == [True]


def test_json_and_archives_are_told_apart_by_their_content():
    def zipped(files):
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
            for name, content in files.items():
                archive.writestr(name, content)
        return buffer.getvalue()

    key, day = "general/2024-03-25.json", b'[{"user": "U1", "ts": "1711357200.000100", "text": "Shipped."}]'
    listings = {"users.json": b'[{"id": "U1", "real_name": "Ana"}]', "channels.json": b"[]"}
    assert companions(key, {key, *listings}) == list(listings)
    for document in (read_file(key, day, listings), read_file("export.zip", zipped({key: day, **listings}))):
        assert [section.speaker for section in document.sections] == ["Ana"]
    assert "Oslo" in read_file(key, b'[{"city": "Oslo"}]').text
    with pytest.raises(NotContent, match="not a Slack export"):
        read_file("photos.zip", zipped({"a.png": b""}))
