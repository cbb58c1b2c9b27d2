"""Web pages: their main content, without scripts and navigation."""

import codecs
import re
from contextlib import suppress
from typing import TYPE_CHECKING

from tenure.errors import InvalidInput
from tenure.ingest.document import Document
from tenure.ingest.formats.blocks import clean, compose, render
from tenure.ingest.formats.dates import find_date
from tenure.ingest.formats.decoding import decode
from tenure.ingest.formats.file import File, NotContent
from tenure.ingest.formats.html_blocks import read_blocks
from tenure.ingest.formats.properties import Properties, believable

if TYPE_CHECKING:
    from lxml.html import HtmlElement

_CHARSET = re.compile(rb"""<(?:meta[^<>]+charset|\?xml[^<>]+encoding)\s*=\s*["']?([\w-]+)""", re.IGNORECASE)
# Browsers read these labels as the larger code pages that Windows wrote under them.
_SUPERSETS = {"iso8859-1": "cp1252", "ascii": "cp1252", "shift_jis": "cp932", "gb2312": "gb18030", "euc_kr": "cp949"}
# libxml2 drops what follows the end of the page, such as a footer that a mailing list added.
_PAGE_END = re.compile(r"</(?:body|html)\s*>", re.IGNORECASE)
_UNSEEN = frozenset({"title", "script", "style", "noscript", "template", "svg", "iframe", "select", "xml"})
_HIDDEN = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_FURNITURE_ROLES = frozenset({"navigation", "banner", "contentinfo", "search", "menu", "menubar", "dialog"})
_FURNITURE_NAMES = re.compile(
    r"(?:site-|main-|top-)?(?:nav(?:bar|igation)?|menu|sidebar|footer)|breadcrumbs?(?:-section)?|toc|skip-link"
    r"|cookies?[-_](?:banner|notice|consent|bar)|headerlink|hash-link",
    re.IGNORECASE,
)
_AUTHORS = ("author", "dc.creator", "dcterms.creator", "article:author", "citation_author")
_CREATED = ("article:published_time", "datepublished", "date", "dc.date", "dcterms.date", "dcterms.created", "created")
_MODIFIED = ("article:modified_time", "datemodified", "dcterms.modified", "last-modified")


def read_html(file: File) -> Document:
    page = _parse(_decode(file), file.key)
    properties = _properties(page)
    _drop_unseen(page)
    document = compose(read_blocks(_main(page)), properties)
    if not document.sections:
        raise NotContent(f"{file.key} has no text outside scripts and navigation. Save the page as a browser shows it.")
    return document


def html_text(markup: str) -> str:
    """All the text that `markup` shows. Lists, tables and quotations are spelled as in Markdown."""
    page = _parse(markup, "The HTML")
    _drop_unseen(page)
    return render(read_blocks(page))[0]


def _decode(file: File) -> str:
    """A declared charset is believed unless the bytes are UTF-8: editors convert a page and leave its label."""
    declared = _CHARSET.search(file.data, 0, 8192)
    is_utf8 = not file.data.isascii() and file.data.decode(errors="ignore").encode() == file.data
    if declared and not is_utf8:
        with suppress(LookupError, UnicodeError):
            name = codecs.lookup(declared[1].decode()).name
            if not name.startswith("utf"):
                return file.data.decode(_SUPERSETS.get(name, name))
    return decode(file.key, file.data)


def _parse(markup: str, what: str) -> "HtmlElement":
    from lxml import etree, html

    parser = html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    markup = clean(_PAGE_END.sub("", markup).replace("\r\n", "\n").replace("\r", "\n"))
    try:
        page = html.document_fromstring(markup.encode(), parser)
    except etree.ParserError:
        return html.Element("html")
    if fatal := parser.error_log.filter_from_fatals():
        raise InvalidInput(f"{what} cannot be read past line {fatal[0].line}: its tags nest too deeply. Close them.")
    return page


def _drop_unseen(page: "HtmlElement") -> None:
    for element in list(page.iterdescendants()):
        hidden = element.get("hidden") is not None or _HIDDEN.search(element.get("style", ""))
        # A page may hide all of itself until its scripts have run.
        if element.tag in _UNSEEN or (hidden and element.tag != "body"):
            _drop(element)


def _drop(element: "HtmlElement") -> None:
    # `drop_tree` would assign the tail anew, which lxml refuses if it holds a control character.
    element.clear(keep_tail=True)
    element.tag = "span"


def _main(page: "HtmlElement") -> "HtmlElement":
    marked = [element for element in page.xpath("//main | //*[@role='main']") if element.text_content().strip()]
    main: HtmlElement = marked[0] if len(marked) == 1 else page
    size = len(main.text_content())
    for element in list(main.iterdescendants()):
        if element.tag == "nav" or (
            # A wrapper of the whole page may be named for the sidebar that it makes room for.
            _is_furniture(element) and element.find(".//h1") is None and len(element.text_content()) < 0.9 * size
        ):
            _drop(element)
    return main


def _is_furniture(element: "HtmlElement") -> bool:
    if element.tag in ("header", "footer", "aside"):
        in_content = any(True for _ in element.iterancestors("main", "article", "section"))
        return not in_content and not element.xpath("ancestor::*[@role='main']")
    if element.tag == "a" and element.get("href", "").startswith("#") and element.text_content().strip() in "#¶§🔗":
        return True
    if element.tag == "button":
        return not any(True for _ in element.iterancestors("h1", "h2", "h3", "h4"))
    if element.get("role") in _FURNITURE_ROLES:
        return True
    names = element.get("class", "").split()
    # The id of a section or a heading is made of its title, which may well be "Navigation".
    if element.tag in ("div", "ul") and "section" not in names:
        names.append(element.get("id", ""))
    return any(map(_FURNITURE_NAMES.fullmatch, names))


def _properties(page: "HtmlElement") -> Properties:
    stated: dict[str, list[str]] = {}
    for meta in page.iter("meta"):
        name = meta.get("name") or meta.get("property") or meta.get("itemprop") or meta.get("http-equiv") or ""
        stated.setdefault(name.casefold(), []).append(clean(meta.get("content", "")))

    def values(names: tuple[str, ...]) -> list[str]:
        return next((stated[name] for name in names if name in stated), [])

    published = values(_CREATED) or page.xpath("//time[@pubdate or @itemprop='datePublished']/@datetime")
    published = published or page.xpath("//article//header//time/@datetime")
    return believable(
        clean(page.findtext("head/title") or "") or "".join(values(("og:title",))[:1]),
        [name for name in values(_AUTHORS) if "://" not in name],
        # A date of publication is never a template's, so a later revision does not replace it.
        find_date(" ".join(published or values(_MODIFIED))),
        None,
    )
