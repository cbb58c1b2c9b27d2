from datetime import UTC, datetime

import pytest

from tenure.errors import InvalidInput
from tenure.ingest.decision_records import read_record
from tenure.ingest.formats import read_file
from tenure.ingest.formats.file import NotContent
from tenure.ingest.formats.html import html_text

PAGE = """<!doctype html><html><head><title>On call | Acme Wiki</title>
<meta name="author" content="Zoë Marsh"><meta property="article:published_time" content="2024-03-05T10:00:00+02:00">
<script>track("visit")</script><style>p {color: red}</style></head>
<body class="sidebar"><header><a href="/">Acme Wiki</a></header><nav><a href="a.html">Home</a></nav>
<div class="cookie-banner">We use cookies</div>
<h1>On call<a class="headerlink" href="#top">¶</a></h1>
<p>Pages go to <b>one</b>
   person &amp; a <a href="../team/back%20up.html#rota">deputy</a>.<!-- draft --><span hidden>Unseen</span></p>
<section id="navigation"><h2>Steps</h2>
<ol><li>Answer<ul><li><s>By phone</s> In chat</ul><li>Fix it, see <a href="https://example.com">the docs</a></ol>
<pre>if down:
    restart()</pre></section>
<h2>Rota</h2><table><tr><th>Day<th>Who<tr><td>Monday<td><p>Ana<p>Bo</table>
<h2>Nothing else to do</h2>
<footer>All rights reserved</footer></body></html>"""


def sections(document):
    return [(s.headings, document.text[s.start : s.end]) for s in document.sections]


def test_a_page():
    document = read_file("wiki/on-call.HTML", PAGE.encode())
    assert (document.title, document.authors) == ("On call", ("Zoë Marsh",))
    assert document.at == datetime(2024, 3, 5, 8, tzinfo=UTC)
    assert sections(document) == [
        ((), "Pages go to one person & a deputy."),
        (("Steps",), "1. Answer\n  - ~~By phone~~ In chat\n2. Fix it, see the docs\n\nif down:\n    restart()"),
        (("Rota",), "| Day | Who |\n| Monday | Ana; Bo |"),
        (("Nothing else to do",), "Nothing else to do"),
    ]
    assert [(document.text[x.start : x.end], x.target, x.by) for x in document.links] == [
        ("deputy", "../team/back up.html", "path")
    ]
    assert [document.text[start:end] for start, end in document.literals] == ["if down:\n    restart()"]


def test_only_the_main_element_is_read():
    page = b"<div>Sign in</div><main><p>Refunds take a week.</p><aside>Except abroad.</aside></main>"
    assert read_file("a.html", page).text == "Refunds take a week.\n\nExcept abroad."


def test_a_form_or_a_table_around_the_page_is_only_layout():
    page = b"<title>Plan</title><form><table><tr><td><h1>Goals</h1>Grow.<h1>Risks</h1>Rain.<td>Aside</table></form>"
    document = read_file("a.html", page)
    assert (document.title, sections(document)) == ("Plan", [(("Goals",), "Grow."), (("Risks",), "Rain.\n\nAside")])


@pytest.mark.parametrize(
    ("text", "label", "encoding"),
    [
        ("Łódź", "iso-8859-2", "iso-8859-2"),
        ("“5 €”", "iso-8859-1", "cp1252"),
        ("会議", "Shift_JIS", "cp932"),
        ("Łódź", "windows-1252", "utf-8"),
        ("Łódź", "utf-8", "utf-16"),
        ("Łódź", "windows-1250", "utf-16"),
        ("Café", "no-such-charset", "cp1252"),
    ],
)
def test_charsets(text, label, encoding):
    assert read_file("a.htm", f'<meta charset="{label}"><p>{text}'.encode(encoding)).text == text


def test_a_decision_record():
    page = """<h1>ADR 7: Use queues</h1><table><tr><th>Status<td>Accepted<tr><th>Date<td>2024-02-01</table>
    <h2>Context</h2><p>Calls time out.<h2>Decision</h2><p>We use a queue.<h2>Consequences</h2><p>Delay."""
    document = read_file("adr/0007-queues.html", page.encode())
    assert (document.headline, document.fields["status"]) == ("ADR 7: Use queues", "Accepted")
    assert [heading.title for heading in document.outline] == ["Context", "Decision", "Consequences"]
    assert read_record("adr/0007-queues.html", document).status == "accepted"


@pytest.mark.parametrize("page", [b"", b"<div id=app></div><script>render()</script>"])
def test_a_page_without_text_is_skipped(page):
    with pytest.raises(NotContent, match="no text"):
        read_file("a.html", page)


def test_tags_that_are_never_closed():
    assert html_text("<font>word " * 900).split() == ["word"] * 900
    with pytest.raises(InvalidInput, match="nest too deeply"):
        html_text("<div>word " * 5000)


def test_the_text_of_a_mail_keeps_quotations_and_what_follows_the_page():
    markup = "<body>Yes.<br>Ana<blockquote>Ship it?<br>Bo</blockquote><footer>Acme</footer></body></html>List rules"
    assert html_text(markup) == "Yes.\nAna\n\n> Ship it?\n> Bo\n\nAcme\n\nList rules"
