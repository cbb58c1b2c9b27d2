import os
import uuid
from datetime import date
from pathlib import Path

import numpy as np
from llama_index.core import Document, SimpleDirectoryReader
from llama_index.core.node_parser import TokenTextSplitter
from llama_index.core.readers.base import BaseReader

from tenure.sdk.llama_documents import from_nodes


class PagedReader(BaseReader):
    """Gives a document for each page, as LlamaIndex's PDF readers do."""

    def load_data(self, file, extra_info):
        pages = enumerate(Path(file).read_text().split("\f"), 1)
        return [Document(text=text, metadata={"page_label": str(number), **extra_info}) for number, text in pages]


def load(folder, **options):
    return SimpleDirectoryReader(folder, file_extractor={".paged": PagedReader()}, **options).load_data()


def test_a_readers_documents_keep_their_keys_and_cite_their_pages(mem, space, tmp_path):
    def add(documents):
        report = mem.add_documents(documents, space=space)
        assert report.failed == []
        return report.added, report.updated, report.unchanged, [problem.key for problem in report.skipped]

    manual, note, blank = (tmp_path / name for name in ("manual.paged", "note.txt", "blank.txt"))
    manual.write_text("Boilers are serviced in May.\f\fThe lift carries eight people.\fRoofs leak.")
    note.write_text("Parking is free on Sundays.")
    blank.write_text(" ")
    assert add(load(tmp_path)) == (2, 0, 0, [str(blank)])
    [item] = mem.search("How many people fit in the lift?", limit=1, spaces=space)
    assert (item.key, item.text) == (str(manual), "The lift carries eight people.")
    assert "page 3" in item.citation

    os.utime(note, (0, 0))
    assert add(load(tmp_path))[:3] == add(load(tmp_path, filename_as_id=True))[:3] == (0, 0, 2)
    manual.write_text("Boilers are serviced in June.")
    assert add(load(tmp_path))[:3] == (0, 1, 1)
    assert all("lift" not in item.text for item in mem.search("lift", spaces=space))
    assert add(Document(text="Alone.", id_="own"))[0] == add([{"key": "dict", "text": "Beside it."}])[0] == 1


def test_overlapping_nodes_give_their_text_once(tmp_path):
    text = " ".join(f"Sentence number {number} says little." for number in range(80))
    (tmp_path / "long.txt").write_text(text)
    nodes = TokenTextSplitter(chunk_size=120, chunk_overlap=30).get_nodes_from_documents(load(tmp_path))
    assert sum(len(node.text) for node in nodes) > len(text)
    assert [(one["key"], one["text"]) for one in from_nodes(nodes)] == [(str(tmp_path / "long.txt"), text)]


def test_a_key_is_a_chosen_id_or_a_location_or_else_the_content():
    def keys():
        return [
            one["key"]
            for one in from_nodes(
                [
                    Document(text="a", id_="TICKET-7", metadata={"url": "https://example.com/board"}),
                    Document(text="b", metadata={"url": "https://example.com/b"}),
                    Document(text="c", id_=page, metadata={"page_id": page}),
                    Document(text="d", metadata={"source": "wiki"}),
                    Document(text="d", metadata={"source": "wiki", "team": "other"}),
                ]
            )
        ]

    page = str(uuid.uuid4())
    assert keys()[:3] == ["TICKET-7", "https://example.com/b", page]
    assert keys() == keys() and len(set(keys())) == 5


def test_metadata_becomes_json_that_is_the_same_in_every_run():
    metadata = {"day": date(2025, 3, 4), "tags": {"b", "a"}, "n": np.int64(3), "nan": float("nan"), "thing": object()}
    [one] = from_nodes([Document(text="Text.", metadata={**metadata, "path": Path("a"), "title": "T"})])
    assert one["title"] == "T"
    assert one["metadata"] == {
        "day": "2025-03-04",
        "tags": ["a", "b"],
        "n": 3,
        "nan": "nan",
        "thing": "<object object>",
        "path": "a",
        "title": "T",
    }
