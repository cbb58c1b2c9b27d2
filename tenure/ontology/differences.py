"""What a change does to the ontology, line by line."""

from collections.abc import Iterator, Mapping
from typing import Literal, TypeAlias

from tenure.ontology.pack import ROOT
from tenure.ontology.records import Shape
from tenure.ontology.revision import Revised
from tenure.ontology.rules import Ontology

Kind: TypeAlias = Literal["pack", "type", "attribute", "relation"]
_Parts: TypeAlias = dict[str, dict[str, str]]


class Difference(Shape):
    action: Literal["added", "removed", "renamed", "changed"]
    kind: Kind
    name: str
    detail: str = ""


def differences(revised: Revised) -> list[Difference]:
    before, after = _parts(revised.old, revised.types), _parts(revised.new, {})
    attributes = {f"{type}.{was}": f"{type}.{name}" for (type, was), name in revised.attributes.items()}
    renames = {"pack": {}, "type": revised.types, "attribute": attributes, "relation": revised.relations}
    return [one for kind in before for one in _compare(kind, before[kind], after[kind], renames[kind])]


def _compare(kind: Kind, before: _Parts, after: _Parts, renames: Mapping[str, str]) -> Iterator[Difference]:
    for was, name in renames.items():
        yield Difference(action="renamed", kind=kind, name=name, detail=f"was {was}")
    for was, old in before.items():
        name = renames.get(was, was)
        if name not in after:
            yield Difference(action="removed", kind=kind, name=was)
        elif changed := [
            f"{part}: {old[part] or 'none'} -> {new or 'none'}" for part, new in after[name].items() if new != old[part]
        ]:
            yield Difference(action="changed", kind=kind, name=name, detail="; ".join(changed))
    for name, parts in after.items():
        if name not in before and name not in renames.values():
            shown = (f"{part}: {value}" for part, value in parts.items() if value and part != "description")
            yield Difference(action="added", kind=kind, name=name, detail="; ".join(shown))


def _parts(ontology: Ontology, renamed: Mapping[str, str]) -> dict[Kind, _Parts]:
    """References use the new names of types, so that a rename is one line and not one for each use."""

    def called(*types: str) -> str:
        return ", ".join(sorted({renamed.get(type, type) for type in types}))

    return {
        "pack": {pack.name: {"description": pack.description} for pack in ontology.packs},
        "type": {
            name: {
                "pack": ontology.pack_of[name],
                "parent": called(type.parent or ROOT),
                "abstract": "true" if type.abstract else "",
                "keys": ", ".join(type.keys),
                "description": type.description,
            }
            for name, type in ontology.types.items()
        },
        "attribute": {
            f"{called(owner)}.{name}": {"type": attribute.type, "description": attribute.description}
            for owner, type in ontology.types.items()
            for name, attribute in type.attributes.items()
        },
        "relation": {
            name: {
                "pack": ontology.pack_of[name],
                "domain": called(*relation.domain),
                "range": called(*relation.range),
                "cardinality": relation.cardinality,
                "phrase": relation.phrase or "",
                "description": relation.description,
            }
            for name, relation in ontology.relations.items()
        },
    }
