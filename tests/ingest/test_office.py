import io
import zipfile
from datetime import UTC, datetime, timedelta

import docx
import pptx
import pytest
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from PIL import Image
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from pptx.opc.package import Part as DeckPart
from pptx.opc.packuri import PackURI as DeckURI

from tenure.errors import InvalidInput
from tenure.ingest.decision_records import read_record
from tenure.ingest.formats import archives, read_file
from tenure.ingest.formats.file import File
from tenure.ingest.formats.properties import believable

RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
MARCH = datetime(2024, 3, 5, 8, tzinfo=UTC)


def saved(made):
    buffer = io.BytesIO()
    made.save(buffer)
    return buffer.getvalue()


def zipped(**members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def picture():
    buffer = io.BytesIO()
    Image.new("L", (8, 8)).save(buffer, "PNG")
    return buffer


def fill(table, *rows):
    for row, values in zip(table.rows, rows, strict=True):
        for cell, value in zip(row.cells, values, strict=True):
            cell.text = value


def run(text):
    return f'<w:r><w:t xml:space="preserve">{text}</w:t></w:r>'


def add_xml(word, content):
    other = 'xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006"'
    word.element.body.insert(-1, parse_xml(f"<w:p {nsdecls('w', 'r')} {other}>{content}</w:p>"))


def sections(document):
    return [(s.place, s.headings, document.text[s.start : s.end]) for s in document.sections]


def test_a_word_document():
    word = docx.Document()
    word.core_properties.author, word.core_properties.created = "Zoë Marsh", MARCH
    word.sections[0].header.paragraphs[0].text = "Internal use"
    word.sections[0].footer.paragraphs[0].text = "Page 1 of 2"
    word.add_heading("Travel policy", 0)
    word.add_heading("Booking", 1)
    word.add_paragraph("Ask first", "List Number")
    word.add_paragraph("Then book", "List Number")
    fill(word.add_table(2, 2), ("City", "Limit"), ("Oslo", "200"))
    word.add_paragraph("Keep receipts", "List Bullet")
    word.styles.add_style("House heading", 1).base_style = word.styles["Heading 2"]
    word.add_paragraph("Trains", "House heading")
    paragraph = word.add_paragraph()
    paragraph.add_run("First ").font.strike = True
    paragraph.add_run("Second class.")
    document = read_file("travel.docx", saved(word))
    assert (document.title, document.authors, document.at) == ("Travel policy", ("Zoë Marsh",), MARCH)
    assert sections(document) == [
        (None, ("Booking",), "1. Ask first\n2. Then book\n\n| City | Limit |\n| Oslo | 200 |\n\n- Keep receipts"),
        (None, ("Booking", "Trains"), "~~First~~ Second class."),
        ("header or footer", (), "Internal use"),
    ]


def test_changes_notes_comments_boxes_and_links():
    word = docx.Document()
    notes = f'<w:footnotes {nsdecls("w")}><w:footnote w:id="7"><w:p>{run("Net.")}</w:p></w:footnote></w:footnotes>'
    part = Part(PackURI("/word/footnotes.xml"), "application/xml", notes.encode(), word.part.package)
    word.part.relate_to(part, f"{RELATIONS}/footnotes")
    link = word.part.relate_to("rates.docx", f"{RELATIONS}/hyperlink", is_external=True)
    box = f"<w:txbxContent><w:p>{run('In a box.')}</w:p></w:txbxContent>"
    add_xml(
        word,
        f"{run('Pay ')}<w:del><w:r><w:delText>ten</w:delText></w:r></w:del><w:moveFrom>{run('late')}</w:moveFrom>"
        f'<w:ins>{run("five")}</w:ins><w:r><w:footnoteReference w:id="7"/></w:r>'
        f"<w:sdt><w:sdtContent>{run(' by ')}</w:sdtContent></w:sdt>"
        f'<w:hyperlink r:id="{link}">{run("rate")}</w:hyperlink>'
        f"<w:r><mc:AlternateContent><mc:Choice>{box}</mc:Choice>"
        f"<mc:Fallback>{box}</mc:Fallback></mc:AlternateContent></w:r>",
    )
    word.add_comment(word.add_paragraph("Due Friday.").runs, "Too soon.", author="Bo")
    document = read_file("a.docx", saved(word))
    assert document.text.split("\n\n") == [
        "Pay five[^1] by rate",
        "[^1]: Net.",
        "In a box.",
        "Due Friday.",
        "[Comment by Bo: Too soon.]",
    ]
    assert [(document.text[x.start : x.end], x.target) for x in document.links] == [("rate", "rates.docx")]
    assert (document.authors, document.at) == ((), None)


@pytest.mark.parametrize("style", ["nested", "flat", "bold"])
def test_a_decision_record_in_word(style):
    word = docx.Document()

    def heading(text, level):
        if style == "bold":
            word.add_paragraph().add_run(text).bold = True
        else:
            word.add_heading(text, level if style == "nested" else 1)

    heading("ADR 7: Use queues", 1)
    fill(word.add_table(2, 2), ("Status", "Accepted"), ("Date", "2024-02-01"))
    for title in ("Context", "Decision", "Consequences"):
        heading(title, 2)
        word.add_paragraph("We use a queue.")
    document = read_file("0007.docx", saved(word))
    assert (document.headline, document.at) == ("ADR 7: Use queues", datetime(2024, 2, 1, tzinfo=UTC))
    assert [heading.title for heading in document.outline] == ["Context", "Decision", "Consequences"]
    assert read_record("0007.docx", document).status == "accepted"


def test_a_deck():
    deck = pptx.Presentation()
    cover, plan, figures, last = (deck.slides.add_slide(deck.slide_layouts[layout]) for layout in (0, 1, 6, 5))
    cover.shapes.title.text = "Roadmap"
    plan.shapes.title.text = "Plan"
    plan.placeholders[1].text = "Hire\nShip"
    plan.notes_slide.notes_text_frame.text = "Mention the delay."
    group = figures.shapes.add_group_shape()
    group.shapes.add_textbox(0, 9000, 100, 100).text = "Below the table"
    fill(figures.shapes.add_table(2, 2, 0, 0, 100, 100).table, ("Team", "Size"), ("Core", "4"))
    data = CategoryChartData()
    data.categories = ["May"]
    data.add_series("Sales", [12])
    figures.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 20000, 100, 100, data)
    figures.shapes.add_picture(picture(), 0, 0)
    last.shapes.title.text = "Questions"
    document = read_file("roadmap.pptx", saved(deck))
    assert (document.title, document.authors, document.at) == ("Roadmap", (), None)
    assert sections(document) == [
        ("slide 1", (), "Roadmap"),
        ("slide 2", ("Plan",), "Plan\n\n- Hire\n- Ship\n\nSpeaker notes: Mention the delay."),
        ("slide 3", (), "| Team | Size |\n| Core | 4 |\n\nBelow the table\n\n| Sales | May | 12 |"),
        ("slide 4", ("Questions",), "Questions"),
    ]


def test_links_and_smartart_on_a_slide():
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[6])
    paragraph = slide.shapes.add_textbox(0, 0, 100, 100).text_frame.paragraphs[0]
    paragraph.text = "See\vthe plan"
    paragraph.runs[1].hyperlink.address = "plan.docx"
    drawing = "http://schemas.openxmlformats.org/drawingml/2006"
    data = f'<dataModel xmlns:a="{drawing}/main"><a:p><a:r><a:t>Design</a:t></a:r></a:p></dataModel>'
    part = DeckPart(DeckURI("/ppt/diagrams/data1.xml"), "application/xml", slide.part.package, data.encode())
    graphic = slide.shapes.add_table(1, 1, 0, 500, 100, 100).element.xpath(".//a:graphicData")[0]
    graphic.clear()
    graphic.set("uri", f"{drawing}/diagram")
    relation = slide.part.relate_to(part, f"{RELATIONS}/diagramData")
    graphic.append(parse_xml(f'<relIds {nsdecls("r")} r:dm="{relation}"/>'))
    document = read_file("a.pptx", saved(deck))
    assert document.text == "See\nthe plan\n\n- Design"
    assert [(document.text[x.start : x.end], x.target) for x in document.links] == [("the plan", "plan.docx")]


def test_files_of_pictures_fail():
    word, deck = docx.Document(), pptx.Presentation()
    word.add_picture(picture())
    deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_picture(picture(), 0, 0)
    for key, made in (("a.docx", word), ("a.pptx", deck)):
        with pytest.raises(InvalidInput, match="scanned"):
            read_file(key, saved(made))


@pytest.mark.parametrize("key", ["a.docx", "a.pptx"])
def test_a_bad_file_fails_with_its_cause(key):
    other = saved(pptx.Presentation() if key == "a.docx" else docx.Document())
    for data, cause in (
        (other, "is not a (Word|PowerPoint)"),
        (other[:2000], "is corrupt: it is cut short"),
        (b"", "is corrupt: it is empty"),
        (b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "is encrypted"),
        (b"\xd0\xcf\x11\xe0" + bytes(100), "Office 97-2003"),
        (zipped(**{"_rels/.rels": "<open"}), "not well-formed"),
    ):
        with pytest.raises(InvalidInput, match=cause):
            read_file(key, data)


def test_an_archive_over_a_limit_is_refused(monkeypatch):
    monkeypatch.setattr(archives, "MAX_EXPANDED_BYTES", 1000)
    monkeypatch.setattr(archives, "MAX_MEMBERS", 1)
    with pytest.raises(InvalidInput, match="expands to 5,000 bytes, and the limit is 1,000"):
        archives.open_zip(File("a.docx", zipped(a=bytes(5000))))
    with pytest.raises(InvalidInput, match="holds 2 files"):
        archives.open_zip(File("a.docx", zipped(a="", b="")))


@pytest.mark.parametrize(
    ("created", "modified", "expected"),
    [
        (MARCH, MARCH + timedelta(days=9), MARCH),
        (MARCH - timedelta(days=3000), MARCH, MARCH),
        (datetime(1970, 1, 1, tzinfo=UTC), None, None),
        (datetime(2999, 1, 1, tzinfo=UTC), MARCH, MARCH),
    ],
)
def test_the_date_that_is_believed(created, modified, expected):
    assert believable("", [], created, modified).at == expected
