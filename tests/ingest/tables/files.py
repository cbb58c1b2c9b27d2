"""Tables as their usual tools write them, and short views of what is read."""

import csv
import io

import openpyxl

from tenure.ingest.formats.file import File
from tenure.ingest.formats.tables import read_table


def csv_file(rows, encoding="utf-8", **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue().encode(encoding)


def workbook(change=lambda book: None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    change(book)
    data = io.BytesIO()
    book.save(data)
    return data.getvalue()


def read(data, mapping=None, key="t.csv"):
    companions = {"t.mapping.yaml": mapping.encode()} if mapping is not None else {}
    return read_table(File(key, data.encode() if isinstance(data, str) else data, companions))


def places(document):
    return {section.place: document.text[section.start : section.end] for section in document.sections}


def facts(document):
    return [
        (one.subject.name, one.predicate, one.object.name if one.object else one.value)
        for one in document.statements
        if one.predicate
    ]
