import io
from datetime import UTC, datetime

import pytest
from PIL import Image
from reportlab.lib.pdfencrypt import StandardEncryption
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Paragraph, SimpleDocTemplate, Table

from tenure.errors import InvalidInput
from tenure.ingest.formats import read_file

SCAN = object()


def pdf(*pages, each=lambda canvas, number: None, top=700, **options):
    buffer = io.BytesIO()
    canvas = Canvas(buffer, **options)
    for number, lines in enumerate(pages, 1):
        each(canvas, number)
        if lines is SCAN:
            canvas.drawImage(ImageReader(Image.new("L", (8, 8))), 0, 0, 595, 842)
        else:
            for index, line in enumerate(lines):
                canvas.drawString(72, top - 14 * index, line)
        canvas.showPage()
    canvas.save()
    return buffer.getvalue()


def sections(document):
    return [(s.place, s.headings, document.text[s.start : s.end]) for s in document.sections]


def test_pages_bookmarks_and_properties():
    def describe(canvas, number):
        canvas.setTitle("Annual review")
        canvas.setAuthor("Ana Ruiz; Lind, Bo")
        canvas.setDateFormatter(lambda *_: "D:20240305100000+02'00'")
        for title, level in {1: [("Results", 0)], 2: [("Costs", 1)]}.get(number, []):
            canvas.bookmarkPage(title)
            canvas.addOutlineEntry(title, title, level)

    pages = ["Results", "Sales rose."], ["Exports too.", "1.1 Costs", "Rent fell."], [], ["Wages held."]
    document = read_file("review.pdf", pdf(*pages, each=describe))
    assert (document.title, document.authors) == ("Annual review", ("Ana Ruiz", "Bo Lind"))
    assert (document.at, document.warnings) == (datetime(2024, 3, 5, 8, tzinfo=UTC), ())
    assert sections(document) == [
        ("page 1", ("Results",), "Results\n\nSales rose."),
        ("page 2", ("Results",), "Exports too."),
        ("page 2", ("Results", "Costs"), "1.1 Costs\n\nRent fell."),
        ("page 4", ("Results", "Costs"), "Wages held."),
    ]


def test_what_the_program_filled_in_is_not_believed():
    document = read_file("a.pdf", pdf(["Sales rose."], invariant=True))
    assert (document.title, document.authors, document.at) == (None, (), None)


def test_paragraphs_run_on_and_rows_do_not():
    first, second = "The team in Oslo met Ana Ruiz of Acme Freight and agreed. " * 7, "Nobody objected. " * 12
    buffer, style = io.BytesIO(), getSampleStyleSheet()["BodyText"]
    rows = Table([["Rent of the northern warehouse", "120"], ["Rent of the southern warehouse", "340"]])
    SimpleDocTemplate(buffer).build([Paragraph(first, style), Paragraph(second, style), rows])
    assert read_file("a.pdf", buffer.getvalue()).text.replace("\n\n", "\n").split("\n") == [
        first.strip(),
        second.strip(),
        "Rent of the northern warehouse 120",
        "Rent of the southern warehouse 340",
    ]


def test_broken_words_are_mended_and_compounds_kept():
    lines = [
        "The on-call team plans a migra-",
        "tion, which the engineer who is on-",
        "call runs with the Franco-",
        "German unit.",
    ]
    assert read_file("a.pdf", pdf(lines)).text == (
        "The on-call team plans a migration, which the engineer who is on-call runs with the Franco-German unit."
    )


def test_running_headers_are_kept_once_and_page_numbers_never():
    def margins(canvas, number):
        canvas.drawString(72, 810, "Acme confidential")
        canvas.drawString(280, 30, f"Page {number} of 3")

    document = read_file("a.pdf", pdf(["One."], ["Two."], ["Three."], each=margins))
    assert [text.split() for _, _, text in sections(document)] == [
        ["Acme", "confidential", "One."],
        ["Two."],
        ["Three."],
    ]


def test_rows_that_differ_in_figures_are_no_header():
    document = read_file("a.pdf", pdf(*([f"Invoice {n}", f"Total {n * 3}"] for n in (10, 52, 94)), top=800))
    assert document.text.count("Invoice") == document.text.count("Total") == 3


def test_a_partly_scanned_file_names_the_pages():
    document = read_file("a.pdf", pdf(SCAN, ["Signed below."], SCAN, SCAN))
    assert sections(document) == [("page 2", (), "Signed below.")]
    assert document.warnings == ("Pages 1, 3-4 are scanned, with no text to read. Run the file through OCR.",)


def test_a_file_that_only_forbids_printing_is_read():
    assert read_file("a.pdf", pdf(["Open."], encrypt=StandardEncryption("", "owner", canPrint=0))).text == "Open."


@pytest.mark.parametrize(
    ("cause", "data"),
    [
        ("scanned", pdf(SCAN, SCAN)),
        ("scanned", pdf(SCAN, each=lambda canvas, _: canvas.drawString(9, 9, "Scanned by Acme"))),
        ("encrypted", pdf(["Closed."], encrypt="open sesame")),
        ("corrupt: it is cut short", pdf(["Half."])[:400]),
        ("corrupt: it is not a PDF", b"<html>Sign in</html>"),
        ("corrupt: it is empty", b""),
        ("blank", pdf([])),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_fails_with_its_cause(cause, data):
    with pytest.raises(InvalidInput, match=rf"a\.pdf is {cause}"):
        read_file("a.pdf", data)
