"""What Word and PowerPoint files share: an archive of XML parts that refer to each other."""

import posixpath
from typing import TYPE_CHECKING
from urllib.parse import unquote

from tenure.errors import InvalidInput
from tenure.ingest.formats.archives import open_zip, read_member
from tenure.ingest.formats.blocks import clean
from tenure.ingest.formats.dates import find_date
from tenure.ingest.formats.file import File
from tenure.ingest.formats.properties import Properties, believable

if TYPE_CHECKING:
    from lxml.etree import _Element as Element


class Package:
    """Names lose their namespaces, which is all that the strict and transitional dialects differ in."""

    def __init__(self, file: File) -> None:
        self._file = file
        self._archive = open_zip(file)
        self._names = {name.casefold(): name for name in self._archive.namelist()}

    def part(self, name: str) -> "Element":
        from lxml import etree

        data = read_member(self._file, self._archive, self._names.get(name.casefold(), name))
        parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
        try:
            root = etree.fromstring(data, parser)
        except etree.XMLSyntaxError as error:
            raise InvalidInput(f"{self._file.key} is corrupt: {name} in it is not well-formed XML.") from error
        for element in root.iter("{*}*"):
            element.tag = str(element.tag).rpartition("}")[2]
        return root

    def related(self, source: str, kind: str) -> list[str]:
        """The parts of a kind that `source` refers to. The package itself is the source ""."""
        targets = (unquote(target) for target in self.targets(source, kind).values())
        names = (posixpath.normpath(posixpath.join("/", posixpath.dirname(source), target))[1:] for target in targets)
        return [name for name in names if name.casefold() in self._names]

    def targets(self, source: str, kind: str) -> dict[str, str]:
        folder, name = posixpath.split(source)
        listing = posixpath.join(folder, "_rels", f"{name}.rels")
        relations = self.part(listing) if listing.casefold() in self._names else ()
        return {
            one.get("Id", ""): one.get("Target", "") for one in relations if one.get("Type", "").endswith(f"/{kind}")
        }

    def properties(self) -> Properties:
        for name in self.related("", "core-properties"):
            core = {element.tag: clean(element.text or "") for element in self.part(name)}
            created, modified = (find_date(core.get(event, "")) for event in ("created", "modified"))
            return believable(core.get("title", ""), [core.get("creator", "")], created, modified)
        return Properties()


def attribute(element: "Element | None", name: str = "val") -> str:
    pairs = () if element is None else element.items()
    return next((value for key, value in pairs if key.rpartition("}")[2] == name), "")
