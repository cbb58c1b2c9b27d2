"""Decision records that were exported from a wiki, or written in Word."""

from io import BytesIO

import docx

from tenure.ingest.decision_records import Link, read_record, resolve_links
from tenure.ingest.formats import read_file


def page(title, status):
    return f"""<html><head><title>{title}</title></head><body><h1>{title}</h1>
    <table><tr><th>Status</th><td>{status}</td></tr><tr><th>Date</th><td><time>05 Mar 2024</time></td></tr>
    <tr><th>Approver</th><td><a href="/people/ana">Ana Ruiz</a></td></tr></table>
    <h2>Options considered</h2><ul><li>Cron</li><li>A queue</li></ul>
    <h2>Decision</h2><p>We will use a queue.</p></body></html>""".encode()


def test_wiki_pages():
    files = {
        "Cron_101.html": page("Use cron", '<s>Decided</s> Superseded by <a href="Queue_202.html">this page</a>'),
        "Queue_202.html": page("Use a queue", '<span class="lozenge">DECIDED</span>'),
    }
    old, new = records = [read_record(key, read_file(key, data)) for key, data in files.items()]
    assert (old.status, new.status, str(new.at.date())) == ("superseded", "accepted", "2024-03-05")
    assert (new.alternatives, new.deciders) == (("Cron",), ("Ana Ruiz",))
    links = resolve_links({key: record.links for key, record in zip(files, records, strict=True)})
    assert links == {Link("Queue_202.html", "Cron_101.html", "supersedes")}


def test_a_word_file():
    file, saved = docx.Document(), BytesIO()
    file.add_heading("ADR 7: Use a queue", 0)
    table = file.add_table(3, 2)
    for row, texts in zip(table.rows, [("Status", ""), ("Date", "5 March 2024"), ("Supersedes", "ADR 2")], strict=True):
        row.cells[0].text, row.cells[1].text = texts
    status = table.cell(0, 1).paragraphs[0]
    status.add_run("Rejected").font.strike = True
    status.add_run(" Accepted")
    file.add_heading("Decision", 1)
    file.add_paragraph("We will use a queue.")
    file.save(saved)
    found = read_record("Queue.docx", read_file("Queue.docx", saved.getvalue()))
    assert (found.label, found.status, str(found.at.date())) == ("ADR 7", "accepted", "2024-03-05")
    assert (found.summary, [one.number for one in found.links.references]) == ("We will use a queue.", [2])
