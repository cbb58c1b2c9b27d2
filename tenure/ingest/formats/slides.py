"""PowerPoint decks: each slide's title, its shapes from top to bottom, and its speaker notes."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from tenure.errors import InvalidInput
from tenure.ingest.document import Document
from tenure.ingest.formats.blocks import Block, clean, compose, linked, struck, table
from tenure.ingest.formats.file import File
from tenure.ingest.formats.office import Package

if TYPE_CHECKING:
    from pptx.slide import Slide
    from pptx.text.text import TextFrame

_REPEATED = frozenset({"SLIDE_NUMBER", "FOOTER", "DATE", "HEADER"})


def read_slides(file: File) -> Document:
    from pptx import Presentation

    package = Package(file)
    if not any("presentation" in name for name in package.related("", "officeDocument")):
        raise InvalidInput(f"{file.key} is not a PowerPoint deck. Give it its real suffix.")
    slides = list(Presentation(io.BytesIO(file.data)).slides)
    blocks = [
        replace(block, place=f"slide {number}") for number, slide in enumerate(slides, 1) for block in _slide(slide)
    ]
    document = compose(blocks, package.properties())
    if not document.sections and any(slide.element.xpath(".//p:pic") for slide in slides):
        raise InvalidInput(f"{file.key} is scanned, or holds only pictures: it has no text. Run it through OCR.")
    return document


def _slide(slide: "Slide") -> Iterator[Block]:
    title = slide.shapes.title
    name = " ".join(clean(title.text_frame.text).split()) if title is not None and title.has_text_frame else ""
    is_cover = bool(name and slide.element.xpath(".//p:ph[@type='ctrTitle']")) and _is_first(slide)
    # A slide without a title still ends the one before it.
    yield Block(name, 1 if is_cover else 2, title=name)
    yield from _shapes(shape for shape in slide.shapes if not name or shape != title)
    notes = slide.notes_slide.notes_text_frame if slide.has_notes_slide else None
    if notes is not None and notes.text.strip():
        yield Block(f"Speaker notes: {clean(notes.text).strip()}")


def _is_first(slide: "Slide") -> bool:
    return bool(slide.part.package.presentation_part.presentation.slides[0] == slide)


# python-pptx tells kinds of shape apart by attributes that its types do not declare.
def _shapes(shapes: Iterable[Any]) -> Iterator[Block]:
    for shape in sorted(shapes, key=lambda shape: (shape.top or 0, shape.left or 0)):
        if shape.is_placeholder and shape.placeholder_format.type.name in _REPEATED:
            continue
        if hasattr(shape, "shapes"):
            yield from _shapes(shape.shapes)
        elif shape.has_text_frame:
            yield from _paragraphs(shape.text_frame)
        elif getattr(shape, "has_table", False):
            yield Block(table([clean(cell.text) for cell in row.cells] for row in shape.table.rows))
        elif getattr(shape, "has_chart", False):
            yield from _chart(shape.chart.element)
        else:
            yield from _diagram(shape)


def _paragraphs(frame: "TextFrame") -> Iterator[Block]:
    paragraphs = [paragraph for paragraph in frame.paragraphs if paragraph.text.strip()]
    for paragraph in paragraphs:
        # Line breaks and fields lie between the runs.
        text, rest = "", clean(paragraph.text)
        for run in paragraph.runs:
            if words := clean(run.text):
                before, _, rest = rest.partition(words)
                text += before + _marked(words, run)
        text = (text + rest).strip()
        yield Block(f"{'  ' * paragraph.level}- {text}", item=True) if len(paragraphs) > 1 else Block(text)


def _marked(words: str, run: Any) -> str:
    if run._r.xpath("a:rPr[@strike != 'noStrike']"):
        return struck(words)
    is_link = run._r.xpath("a:rPr/a:hlinkClick[@r:id != '' and not(@action)]")
    return linked(words, run.hyperlink.address or "") if is_link else words


def _chart(chart: Any) -> Iterator[Block]:
    """From the XML, since python-pptx has no class for several kinds of chart."""
    yield Block(clean(" ".join(chart.xpath("c:chart/c:title//a:t/text()"))))
    rows: list[list[str]] = []
    for series in chart.iterfind(".//{*}ser"):
        labels, values = (
            {point.get("idx"): clean(point.findtext("{*}v", "")) for point in series.iterfind(f"{{*}}{part}//{{*}}pt")}
            for part in ("cat", "val")
        )
        name = clean(series.findtext("{*}tx//{*}v", ""))
        rows += [[name, labels.get(index, ""), value] for index, value in values.items()]
    yield Block(table(rows))


def _diagram(shape: Any) -> Iterator[Block]:
    """SmartArt keeps its words in a part of their own."""
    from pptx.oxml import parse_xml

    for relation in shape.element.xpath(".//@r:dm"):
        for paragraph in parse_xml(shape.part.related_part(relation).blob).iterfind(".//{*}p"):
            if text := clean("".join(run.text or "" for run in paragraph.iterfind(".//{*}t"))).strip():
                yield Block(f"- {text}", item=True)
