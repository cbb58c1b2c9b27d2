"""CSV, XLSX and JSON: rows as passages and, by a mapping beside the file, as entities and facts."""

import posixpath
from collections.abc import Collection

from tenure.errors import InvalidInput
from tenure.ingest.document import Document
from tenure.ingest.formats.file import File

SUFFIXES: frozenset[str] = frozenset((".csv", ".tsv", ".xlsx", ".xlsm", ".json", ".jsonl", ".ndjson"))
_ENDINGS = (".mapping.yaml", ".mapping.yml")


def is_mapping(key: str) -> bool:
    return key.lower().endswith(_ENDINGS)


def companions(key: str, keys: Collection[str]) -> list[str]:
    """`staff.csv.mapping.yaml` if there is one, else `staff.mapping.yaml`."""
    stem, suffix = posixpath.splitext(key)
    if suffix.lower() not in SUFFIXES:
        return []
    for start in (key, stem):
        if found := [start + ending for ending in _ENDINGS if start + ending in keys]:
            return found
    return []


def read_table(file: File) -> Document:
    from tenure.ingest.formats.tables.reading import read

    mappings = companions(file.key, file.companions)
    if len(mappings) > 1:
        raise InvalidInput(f"{file.key} has two mappings, {' and '.join(mappings)}. Remove one.")
    return read(file, mappings[0] if mappings else None)
