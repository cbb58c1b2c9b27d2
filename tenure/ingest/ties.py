"""Ties a link to its document, and a reply to its message, through a name that both work out alone.

Neither needs the other to be stored, so the order of arrival does not matter. Such a name is a salted hash behind
an `@`: no text spells it, and it gives away nothing of a file or a message that was forgotten.
"""

import posixpath
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field

from tenure.graph.ids import Ids
from tenure.graph.sources import Collection
from tenure.ingest.analysis import Analysed
from tenure.ingest.document import Link
from tenure.ingest.formats import SUFFIXES
from tenure.ontology.names import normalise
from tenure.ontology.vocabulary import SourceKind

_MOST_A_PASSAGE = 50
_FRONT_PAGES = ("index", "_index", "readme")


@dataclass(slots=True)
class Ties:
    """The names that a passage is reached by, and those that it leads to."""

    anchors: list[str] = field(default_factory=list)
    refers_to: list[str] = field(default_factory=list)


def ties_of(ids: Ids, collection: Collection, one: Analysed) -> list[Ties]:
    """For each passage. A link reaches within its collection, and a reply within its space."""

    def in_folder(by: str, target: str) -> str:
        return f"@{ids.digest(collection.id, by, target)[:16]}"

    found = [Ties() for _ in one.passages]
    if one.draft.kind is not SourceKind.DOCUMENT or not found:
        return found
    own = list(dict.fromkeys(in_folder(*name) for name in _names_of(one)))[:_MOST_A_PASSAGE]
    found[0].anchors += own
    starts = [section.start for section, _ in one.passages]
    for link in one.document.links:
        # One in a heading or in the front matter counts for the passage that follows.
        index = max(0, bisect_right(starts, link.start) - 1)
        index += link.start >= one.passages[index][0].end and index + 1 < len(found)
        target, targets = in_folder(*_target(one.draft.key, link)), found[index].refers_to
        if target not in own and target not in targets and len(targets) < _MOST_A_PASSAGE:
            targets.append(target)
    for (section, _), ties in zip(one.passages, found, strict=True):
        if section.message:
            ties.anchors.append(message_anchor(ids, collection, section.message))
        if section.replies_to and section.replies_to != section.message:
            ties.refers_to.append(message_anchor(ids, collection, section.replies_to))
    return found


def message_anchor(ids: Ids, collection: Collection, message: str) -> str:
    return f"@{ids.digest(collection.space, 'message', message)[:16]}"


def _names_of(one: Analysed) -> Iterator[tuple[str, str]]:
    path = _bare(one.draft.key)
    folder, stem = posixpath.split(path)
    yield "path", path
    for name in (
        stem,
        posixpath.basename(folder) if stem in _FRONT_PAGES else None,
        one.document.title,
        *one.document.aliases,
    ):
        if name:
            yield "name", normalise(name)


def _target(key: str, link: Link) -> tuple[str, str]:
    if link.by == "path":
        return "path", _bare(posixpath.join(posixpath.dirname(key), link.target))
    return "name", normalise(link.target)


def _bare(path: str) -> str:
    """Without its suffix, since a site's sources link to the pages that will be built from them."""
    path = posixpath.normpath(path.casefold()).lstrip("/")
    stem, suffix = posixpath.splitext(path)
    return stem if suffix in SUFFIXES else path
