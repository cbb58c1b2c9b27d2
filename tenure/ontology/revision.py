"""The ontology that a change would give, and what became of each name."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tenure.errors import InvalidInput, OntologyViolation
from tenure.ontology import consistency
from tenure.ontology.consistency import declarations
from tenure.ontology.pack import Pack
from tenure.ontology.pack_files import Layout, Path
from tenure.ontology.rules import Ontology, nearest


@dataclass(frozen=True, slots=True)
class Revised:
    """The renames go from the old name to the new. An attribute's is keyed by the new name of its type."""

    old: Ontology
    new: Ontology
    types: dict[str, str]
    relations: dict[str, str]
    attributes: dict[tuple[str, str], str]

    def type(self, old: str) -> str:
        return self.types.get(old, old)

    def predicate(self, old: str, subject_types: Sequence[str]) -> str:
        """An entity of several types keeps an attribute's name as long as one of them does."""
        if old in self.old.relations:
            return self.relations.get(old, old)
        types = [self.type(one) for one in subject_types if old in self.old.attributes(one)]
        types = [one for one in types if one in self.new.types]
        if any(old in self.new.attributes(one) for one in types):
            return old
        lines = (ancestor for one in types for ancestor in self.new.lineage(one))
        return next((self.attributes[one, old] for one in lines if (one, old) in self.attributes), old)


def revise(old: Ontology, sent: Sequence[tuple[Pack, Layout]], remove: Sequence[str], version: int) -> Revised:
    """A sent pack replaces the one of its name. `version` is the number that the result would get."""
    packs = _replaced(old, sent, remove)
    layouts = {pack.name: layout for pack, layout in sent}
    were: list[tuple[Layout, Path, list[str]]] = [
        (layout, (section, name), declared.was)
        for pack, layout in sent
        for section, name, declared in declarations(pack)
    ]
    types = _renames(were, set(old.types), {name for pack in packs for name in pack.types})
    were = [(layout, ("relations", name), one.was) for pack, layout in sent for name, one in pack.relations.items()]
    relations = _renames(were, set(old.relations), {name for pack in packs for name in pack.relations})
    packs = [_following(pack, types, old, sent) for pack in packs]
    consistency.check(packs, layouts)
    # A type that takes in another keeps its own permanent name.
    permanent = {name: f"{name}_{version}" for pack in packs for name in pack.types}
    permanent |= {new: old.permanent[was] for was, new in reversed(types.items())} | old.permanent
    new = Ontology(*packs, permanent=permanent)
    return Revised(old, new, types, relations, dict(_attribute_renames(old, new, types, sent)))


def _replaced(old: Ontology, sent: Sequence[tuple[Pack, Layout]], remove: Sequence[str]) -> list[Pack]:
    if not sent and not remove:
        raise InvalidInput("Give a pack to add or replace, or the name of one to remove.")
    packs = {pack.name: pack for pack in old.packs}
    for name in remove:
        if name not in packs:
            raise InvalidInput(f"There is no pack called {name!r:.80} to remove. {nearest(name, packs)}")
    taken = set(remove)
    for pack, layout in sent:
        if pack.name in taken:
            raise InvalidInput(f"{layout.place(('name',))}: this change names the pack {pack.name} twice. Keep one.")
        taken.add(pack.name)
        packs[pack.name] = pack
    return [pack for name, pack in packs.items() if name not in remove]


def _renames(were: Sequence[tuple[Layout, Path, list[str]]], before: set[str], after: set[str]) -> dict[str, str]:
    """A `was` that names nothing is left alone, so that one file suits a new store, and can be applied again."""
    found: dict[str, str] = {}
    for layout, path, old_names in were:
        name, place = str(path[-1]), layout.place((*path, "was"))
        for was in old_names:
            if was not in before or (was in after and name in before):
                continue
            if was in after:
                raise OntologyViolation(f"{place}: {was} is still declared. Remove it in the same change.")
            if found.setdefault(was, name) != name:
                raise OntologyViolation(f"{place}: {was} cannot become both {found[was]} and {name}. Keep one `was`.")
    return found


def _attribute_renames(
    old: Ontology, new: Ontology, types: Mapping[str, str], sent: Sequence[tuple[Pack, Layout]]
) -> Iterator[tuple[tuple[str, str], str]]:
    for pack, layout in sent:
        for section, type, declared in declarations(pack):
            were: list[tuple[Layout, Path, list[str]]] = [
                (layout, (section, type, "attributes", name), one.was)
                for name, one in declared.attributes.items()
                if one.was
            ]
            if were:
                heirs = new.subtypes(type)
                before = {name for one in old.types if types.get(one, one) in heirs for name in old.attributes(one)}
                renames = _renames(were, before, set(new.attributes(type)))
                yield from (((type, was), name) for was, name in renames.items())


def _following(pack: Pack, types: Mapping[str, str], old: Ontology, sent: Sequence[tuple[Pack, Layout]]) -> Pack:
    """The pack as it is stored: without `was`, and with the new names for what it refers to."""
    fields = pack.model_dump()
    for relation in fields["relations"].values():
        del relation["was"]
        for side in ("domain", "range"):
            relation[side] = list(dict.fromkeys(types.get(name, name) for name in relation[side]))
    for name, declared in (*fields["types"].items(), *fields["extend"].items()):
        del declared["was"]
        for attribute in declared["attributes"].values():
            del attribute["was"]
        if parent := declared.get("parent"):
            declared["parent"] = types.get(parent, parent)
        if name in old.types and all(pack is not one for one, _ in sent):
            line = [types.get(one, one) for one in old.lineage(name)]
            declared["keys"] = [_renamed_key(key, line, sent) for key in declared["keys"]]
    extend: dict[str, Any] = {}
    for name, added in fields["extend"].items():
        if added["attributes"] or added["keys"]:
            joined = extend.setdefault(types.get(name, name), {"attributes": {}, "keys": []})
            joined["attributes"] |= added["attributes"]
            joined["keys"] += added["keys"]
    return Pack.model_validate(fields | {"extend": extend})


def _renamed_key(key: str, line: Sequence[str], sent: Sequence[tuple[Pack, Layout]]) -> str:
    given = [one.attributes for pack, _ in sent for _, type, one in declarations(pack) if type in line]
    if any(key in attributes for attributes in given):
        return key
    return next((name for attributes in given for name, one in attributes.items() if key in one.was), key)
