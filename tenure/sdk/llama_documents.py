"""Takes LlamaIndex's documents and nodes by their attributes, since the SDK must not import it."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence, Set
from pathlib import PurePath
from typing import Any, Protocol

from tenure.sdk.json_values import MAX_DEPTH, as_text, salvage

_RANDOM_ID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}")
_LOCATIONS = ("file_path", "url", "URL", "source", "file_name", "filename")
_PLACES = {"page_label": "page", "page_number": "page", "page": "page", "slide_number": "slide", "sheet_name": "sheet"}
# They change when a file is copied or touched, which would make every run an update.
_VOLATILE = ("creation_date", "last_modified_date", "last_accessed_date")
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


class Node(Protocol):
    """A LlamaIndex document or node."""

    @property
    def node_id(self) -> str: ...

    def get_content(self) -> str: ...


def is_node(given: object) -> bool:
    return hasattr(given, "get_content") and hasattr(given, "node_id") and hasattr(given, "metadata")


def from_nodes(nodes: Sequence[Any]) -> list[dict[str, Any]]:
    """One `DocumentInput` for all the pages or chunks of each origin. Its text may be empty."""
    groups: dict[tuple[str | None, str | None], list[Any]] = {}
    for node in nodes:
        key = _stable_key(node)
        groups.setdefault((key, None if key else _parent_id(node)), []).append(node)
    return [_joined(key, parts) for (key, _), parts in groups.items()]


def _parent_id(node: Any) -> str:
    return str(getattr(node, "ref_doc_id", None) or node.node_id)


def _stable_key(node: Any) -> str | None:
    id, metadata = _parent_id(node), node.metadata
    named = ((name, metadata.get(name)) for name in _LOCATIONS)
    written = ((name, str(value)) for name, value in named if isinstance(value, str | PurePath))
    # "source" is as often a label, such as "wiki", or a page number, which unrelated documents share.
    location = next((one for name, one in written if one.strip() and (name != "source" or "/" in one)), None)
    is_random = _RANDOM_ID.fullmatch(id) and id not in (value for value in metadata.values() if isinstance(value, str))
    is_a_part = location and re.fullmatch(rf"{re.escape(location)}_part_\d+", id)
    key = location if is_random or is_a_part else id
    return as_text(key) if key else None


def _joined(key: str | None, parts: list[Any]) -> dict[str, Any]:
    pieces: list[str] = []
    places: list[dict[str, Any]] = []
    length, reached = 0, dict[str, int]()
    for node in parts:
        piece, continues = _unseen(node, reached)
        if not piece.strip():
            continue
        gap = "\n\n" if pieces and not continues else ""
        if (place := _place(node.metadata)) and (not places or places[-1]["name"] != place):
            places.append({"start": length + len(gap), "name": place})
        pieces.append(gap + piece)
        length += len(pieces[-1])
    text, metadata = "".join(pieces), _shared([_plain(node.metadata) for node in parts])
    key = key or hashlib.sha256(json.dumps([text, metadata], sort_keys=True).encode()).hexdigest()[:12]
    document: dict[str, Any] = {"key": key, "text": text, "metadata": metadata, "places": places}
    for field, names in (("title", ("title", "document_title")), ("url", ("url", "URL"))):
        document[field] = next((metadata[name] for name in names if isinstance(metadata.get(name), str)), None)
    return document


def _unseen(node: Any, reached: dict[str, int]) -> tuple[str, bool]:
    """A chunk's text without what it repeats of the chunks before it, and whether it goes on where they ended."""
    text = str(node.get_content() or "")
    start, end = getattr(node, "start_char_idx", None), getattr(node, "end_char_idx", None)
    if start is None or end is None or end - start != len(text):
        return as_text(text), False
    parent = _parent_id(node)
    before = reached.get(parent)
    # A chunk that lies wholly before that point came out of order, and may be new.
    reached[parent] = end
    if before is None or not start <= before <= end:
        return as_text(text), False
    return as_text(text[before - start :]), True


def _place(metadata: Mapping[str, Any]) -> str | None:
    for name, word in _PLACES.items():
        if (label := metadata.get(name)) is not None and as_text(label).strip():
            return f"{word} {as_text(label)}"
    # PyMuPDF's reader keeps the page's number there.
    return f"page {metadata['source']}" if str(metadata.get("source")).isdecimal() else None


def _shared(each: list[dict[str, Any]]) -> dict[str, Any]:
    kept = {name: value for name, value in each[0].items() if name not in _VOLATILE}
    return {name: value for name, value in kept.items() if all(other.get(name) == value for other in each)}


def _plain(value: Any, depth: int = 0) -> Any:
    """As JSON, and the same in every process: a set has no order, and an object's address means nothing."""
    if depth < MAX_DEPTH // 4:
        if hasattr(value, "tolist"):
            return _plain(value.tolist(), depth + 1)
        if isinstance(value, Mapping):
            return {as_text(name): _plain(part, depth + 1) for name, part in value.items()}
        if isinstance(value, list | tuple | Set):
            parts = [_plain(part, depth + 1) for part in value]
            return sorted(parts, key=repr) if isinstance(value, Set) else parts
    plain = salvage(value)
    return _ADDRESS.sub("", plain) if isinstance(plain, str) and not isinstance(value, str) else plain
