"""The names in a cell that may hold several."""

import re

from tenure.ingest.formats.tables.grid import Cell
from tenure.ingest.formats.tables.mapping import Target
from tenure.ingest.formats.tables.values import BadValue, text_of
from tenure.ontology.names import normalise_organisation
from tenure.ontology.rules import Ontology

_COMMA = re.compile(r"[,，、](?![^()]*\))")


def names_in(cell: Cell, target: Target, holds_one: bool, ontology: Ontology) -> list[str]:
    if (text := text_of(cell)) is None:
        return []
    if isinstance(cell.value, tuple):
        parts = list(cell.value)
    elif target.split:
        parts = [text] if target.split.lower() == "none" else text.split(target.split)
    elif holds_one:
        parts = re.split("[;|]", text)
    elif re.search("[;|]", text):
        parts = re.split(r"[;|\n]", text)
    else:
        parts = [part for line in text.split("\n") for part in _at_commas(line, target.type or "", ontology)]
    names = [" ".join(part.split()) for part in parts]
    names = [name for name in names if not Cell(name).is_placeholder]
    if holds_one and len(set(names)) > 1:
        raise BadValue("names several, and the relation holds one. If it is one name, write `split: none`")
    return names


def _at_commas(text: str, type: str, ontology: Ontology) -> list[str]:
    parts: list[str] = []
    for part in filter(str.strip, _COMMA.split(text)):
        if parts and normalise_organisation(f"name {part}") == "name":
            parts[-1] += f",{part}"
        else:
            parts.append(part)
    # "Doe, Jane" and "Paris, Texas" are one name each, or two.
    short = any(len(part.split()) == 1 and "@" not in part for part in parts)
    if len(parts) > 1 and (ontology.is_a(type, "Place") or (short and ontology.is_a(type, "Person"))):
        raise BadValue('is ambiguous. In the relation, write `split: ","` for several names or `split: none` for one')
    return parts
