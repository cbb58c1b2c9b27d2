"""Whether a set of packs makes one ontology."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

from tenure.errors import OntologyViolation
from tenure.ontology.pack import ROOT, Extension, Pack, shipped_pack
from tenure.ontology.pack_files import Layout, Path
from tenure.ontology.rules import Ontology, nearest

_Fault: TypeAlias = tuple[Pack, Path, str]

# Extraction, name matching and the check on deciders use these by name.
BUILT_IN = ("Thing", "Party", "Person", "Team", "Organization", "Place", "Product", "Event")
MAX_TYPES = 1000
MAX_ANCESTORS = 20


def check(packs: Sequence[Pack], layouts: Mapping[str, Layout]) -> None:
    """`layouts` are those of the packs that were just sent. Where two packs clash, the sent one is blamed."""
    packs = sorted(packs, key=lambda pack: pack.name in layouts)
    declared = {name: type for pack in packs for name, type in pack.types.items()}
    for name in BUILT_IN:
        own, given = shipped_pack("core").types[name], declared.get(name)
        if not given or (given.parent or ROOT, given.abstract) != (own.parent or ROOT, own.abstract):
            raise OntologyViolation(
                f"Tenure itself relies on the type {name}: keep its name, its parent and `abstract` as in the core "
                "pack. To add to it, use `extend` in a pack of your own."
            )
    if len(declared) > MAX_TYPES:
        raise OntologyViolation(f"An ontology holds up to {MAX_TYPES:,} types, not {len(declared):,}. Remove some.")
    # Each step may rely on what those before it found sound.
    for step in (_clashes, _unknown_types, _cycles, _attributes):
        for pack, path, message in step(packs):
            stored = f"The stored pack {pack.name} ({'.'.join(step for step in path if isinstance(step, str))})"
            raise OntologyViolation(f"{layouts[pack.name].place(path) if pack.name in layouts else stored}: {message}")


def declarations(pack: Pack) -> Iterator[tuple[str, str, Extension]]:
    """Each section and type under which the pack may give attributes."""
    yield from (("types", name, type) for name, type in pack.types.items())
    yield from (("extend", name, extension) for name, extension in pack.extend.items())


def _clashes(packs: Sequence[Pack]) -> Iterator[_Fault]:
    seen: dict[tuple[str, str], str] = {}
    for pack in packs:
        for section, names in (("types", pack.types), ("relations", pack.relations)):
            for name in names:
                if first := seen.get((section, name.lower())):
                    fix = "To add to it, move this under `extend`." if section == "types" else "Change it there."
                    yield pack, (section, name), f"{first}. {fix} Or choose another name."
                seen[section, name.lower()] = f"the pack {pack.name} already has {name}"


def _unknown_types(packs: Sequence[Pack]) -> Iterator[_Fault]:
    types = {name for pack in packs for name in pack.types}
    for pack in packs:
        used: list[tuple[Path, str | None]] = [(("extend", name), name) for name in pack.extend]
        used += [(("types", name, "parent"), type.parent) for name, type in pack.types.items()]
        for name, relation in pack.relations.items():
            for side, ends in (("domain", relation.domain), ("range", relation.range)):
                used += [(("relations", name, side, index), type) for index, type in enumerate(ends)]
        for path, type in used:
            if type and type not in types:
                yield pack, path, f"{type!r} is not an entity type. Declare it, or name another. {nearest(type, types)}"


def _cycles(packs: Sequence[Pack]) -> Iterator[_Fault]:
    parents = {name: type.parent or ROOT for pack in packs for name, type in pack.types.items()}
    for pack in reversed(packs):
        for name in pack.types:
            line = [name]
            while line[-1] != ROOT and line[-1] not in line[:-1] and len(line) <= MAX_ANCESTORS + 1:
                line.append(parents[line[-1]])
            if line[-1] in line[:-1]:
                fault = f"{line[-1]} inherits from itself ({' > '.join(line)})"
            elif len(line) > MAX_ANCESTORS + 1:
                fault = f"{name} has over {MAX_ANCESTORS} ancestors"
            else:
                continue
            yield pack, ("types", name, "parent"), f"{fault}. Change a parent."


def _attributes(packs: Sequence[Pack]) -> Iterator[_Fault]:
    ontology = Ontology(*packs)
    relations: set[str] = set()
    seen: dict[str, list[tuple[str, str, str]]] = {}
    for pack in packs:
        for name in pack.relations:
            if name in seen:
                fault = f"{name!r} would be both a relation and an attribute of {seen[name][0][1]}."
                yield pack, ("relations", name), f"{fault} Choose another name."
            relations.add(name)
        for section, type, declared in declarations(pack):
            for name, attribute in declared.attributes.items():
                path: Path = (section, type, "attributes", name)
                if name in relations:
                    yield pack, path, f"{name!r} would be both a relation and an attribute. Choose another name."
                for source, other, datatype in seen.setdefault(name, []):
                    related = ontology.is_a(type, other) or ontology.is_a(other, type)
                    if other == type or (related and datatype != attribute.type):
                        fault = f"the pack {source} already has {other}.{name}, of type {datatype}."
                        yield pack, path, f"{fault} Remove this, or choose another name."
                seen[name].append((pack.name, type, attribute.type))
            attributes = ontology.attributes(type)
            for index, key in enumerate(declared.keys):
                path = (section, type, "keys", index)
                if key not in attributes:
                    yield pack, path, f"{key!r} is not an attribute of {type}. {nearest(key, attributes)}"
                elif attributes[key] not in ("text", "integer"):
                    yield pack, path, f"a key must be of type text or integer, and {key} is a {attributes[key]}."
