"""The export file: gzipped JSON Lines of a header, nodes, relationships and a trailer. See docs/export.md."""

import base64
import gzip
import hashlib
import json
import math
import struct
import zlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import IO, Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from tenure.errors import InvalidInput, TenureError
from tenure.graph.migrations import FORMAT, StoreInfo

VERSION = 1
MAX_LINE = 2**29
_GZIP = 16 + zlib.MAX_WBITS

_Word = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_]{0,99}$")]
_Integer = Annotated[int, Field(ge=-(2**63), lt=2**63)]
# What Neo4j can store as a property.
_Value = str | bool | _Integer | float | list[str] | list[bool] | list[_Integer] | list[float]


class _Line(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True)


class Header(_Line):
    kind: Literal["tenure-export"] = "tenure-export"
    version: int
    store_format: int
    release: str


class Node(_Line):
    """Nodes are numbered from 0, which is the `Store`. `vector` is little-endian float32, in Base64."""

    kind: Literal["node"] = "node"
    number: int
    labels: list[_Word] = Field(min_length=1)
    properties: dict[_Word, _Value]
    vector: str | None = None

    def floats(self) -> tuple[float, ...] | None:
        if self.vector is None:
            return None
        packed = base64.b64decode(self.vector, validate=True)
        return struct.unpack(f"<{len(packed) // 4}f", packed)


class Relationship(_Line):
    kind: Literal["relationship"] = "relationship"
    type: _Word
    start: int = Field(ge=0)
    end: int = Field(ge=0)
    properties: dict[_Word, _Value]


class Trailer(_Line):
    """`sha256` is that of all the lines before it."""

    kind: Literal["end"] = "end"
    taken_at: str
    nodes: int
    relationships: int
    sha256: str


class Writer:
    """Turns lines into the next bytes of the file."""

    def __init__(self) -> None:
        self._hash, self._gzip = hashlib.sha256(), zlib.compressobj(3, wbits=_GZIP)
        self.nodes = self.relationships = 0

    def begin(self, release: str) -> bytes:
        return self.write([Header(version=VERSION, store_format=FORMAT, release=release)])

    def node(self, labels: list[str], properties: Mapping[str, Any]) -> Node:
        plain = {name: value for name, value in properties.items() if value is not None}
        floats = plain.pop("vector", None)
        vector = None if floats is None else base64.b64encode(struct.pack(f"<{len(floats)}f", *floats)).decode()
        self.nodes += 1
        return Node(number=self.nodes - 1, labels=sorted(labels), properties=plain, vector=vector)

    def relationship(self, type: str, start: int, end: int, properties: Mapping[str, Any]) -> Relationship:
        self.relationships += 1
        return Relationship(type=type, start=start, end=end, properties=dict(properties))

    def write(self, lines: Iterable[_Line]) -> bytes:
        text = b"".join(_encoded(line.model_dump(exclude_none=True)) for line in lines)
        self._hash.update(text)
        return self._gzip.compress(text)

    def end(self, taken_at: str) -> bytes:
        counts = {"nodes": self.nodes, "relationships": self.relationships}
        trailer = Trailer(kind="end", taken_at=taken_at, sha256=self._hash.hexdigest(), **counts)
        return self.write([trailer]) + self._gzip.flush()

    def fail(self, error: TenureError) -> bytes:
        """In place of the trailer: an HTTP status cannot be changed once the body has begun."""
        line = {"kind": "error", "code": error.code, "message": str(error)}
        return self._gzip.compress(_encoded(line)) + self._gzip.flush()


def _encoded(line: Mapping[str, Any]) -> bytes:
    return json.dumps(line, ensure_ascii=False, separators=(",", ":")).encode() + b"\n"


@dataclass(frozen=True, slots=True)
class Contents:
    store: StoreInfo
    trailer: Trailer


def verify(file: IO[bytes]) -> Contents:
    """Read all of the file, and refuse it unless it is whole."""
    lines = read(file)
    store = last = next(lines)
    for line in lines:
        last = line
    assert isinstance(store, Node) and isinstance(last, Trailer)
    return Contents(StoreInfo.model_validate(store.properties), last)


def read(file: IO[bytes]) -> Iterator[Node | Relationship | Trailer]:
    """The lines after the header, each checked. The trailer comes only if all was well."""
    file.seek(0)
    try:
        with gzip.GzipFile(fileobj=file, mode="rb") as unpacked:
            yield from _checked(iter(lambda: unpacked.readline(MAX_LINE), b""))
    except EOFError:
        raise _refused("is cut off") from None
    except (gzip.BadGzipFile, zlib.error):
        raise _refused("is damaged, or is not one of Tenure's") from None


def _checked(texts: Iterator[bytes]) -> Iterator[Node | Relationship | Trailer]:
    adapter: TypeAdapter[Node | Relationship | Trailer] = TypeAdapter(
        Annotated[Node | Relationship | Trailer, Field(discriminator="kind")]
    )
    _check_header(first := next(texts, b""))
    digest, nodes, relationships, dimensions = hashlib.sha256(first), 0, 0, 0
    for number, text in enumerate(texts, 2):
        if not text.endswith(b"\n"):
            break
        try:
            match line := adapter.validate_python(json.loads(text)):
                case Node():
                    dimensions = dimensions or _store(line).dimensions
                    in_place = line.number == nodes and ("Store" in line.labels) == (nodes == 0) and not relationships
                    floats = line.floats()
                    sound = in_place and (floats is None or (len(floats) == dimensions and math.isfinite(sum(floats))))
                    nodes += 1
                case Relationship():
                    sound = max(line.start, line.end) < nodes
                    relationships += 1
                case Trailer():
                    stated = (line.nodes, line.relationships, line.sha256)
                    if stated != (nodes, relationships, digest.hexdigest()) or not nodes or next(texts, None):
                        raise _refused("is damaged: it does not agree with its own counts and checksum")
                    yield line
                    return
        except (ValueError, RecursionError, struct.error):
            sound = False
        if not sound:
            raise _refused(f"is damaged, or its making failed, at line {number:,}")
        digest.update(text)
        yield line
    raise _refused("is cut off")


def _store(node: Node) -> StoreInfo:
    info = StoreInfo.model_validate(node.properties)
    salted = 0 < len(bytes.fromhex(info.salt)) <= hashlib.blake2b.MAX_KEY_SIZE
    if not (salted and node.properties.get("id") == "tenure" and 0 < info.format <= FORMAT and info.dimensions > 0):
        raise ValueError("not a store")
    return info


def _check_header(text: bytes) -> None:
    try:
        header = json.loads(text)
    except (ValueError, RecursionError):
        header = None
    match header:
        # A later version may change all else, so this is read before the rest.
        case {"kind": "tenure-export", "version": int(version)} if version > VERSION:
            found, known = f"version {version}", f"versions up to {VERSION}"
        case {"kind": "tenure-export", "version": int(), "store_format": int(format)}:
            if format <= FORMAT:
                return
            found, known = f"store format {format}", f"formats up to {FORMAT}"
        case _:
            raise InvalidInput("The file is not an export of Tenure's. Make one with `tenure export`.")
    raise InvalidInput(f"The export has {found}, from a newer release; this one reads {known}. Upgrade Tenure.")


def _refused(fault: str) -> InvalidInput:
    return InvalidInput(f"The export {fault}. Copy it again, or make another with `tenure export`.")
