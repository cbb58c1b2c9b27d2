"""The ontology as rules: every write is checked here."""

import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import date
from difflib import get_close_matches

from pydantic import JsonValue

from tenure.errors import OntologyViolation, Unavailable
from tenure.ontology.names import normalise, normalise_organisation
from tenure.ontology.pack import ROOT, Datatype, Pack

CHANGED = "The ontology changed while this request ran, so it was not carried out. Send it again."


def nearest(word: str, valid: Iterable[str]) -> str:
    """A sentence that offers the closest valid names, or all of them when none is close."""
    by_case = {name.lower(): name for name in sorted(valid)}
    if close := get_close_matches(word.lower()[:100], by_case, n=3):
        return f"Did you mean {' or '.join(by_case[name] for name in close)}?"
    return f"Valid here: {', '.join(by_case.values()) or 'none'}."


class Ontology:
    """Packs that `consistency.check` has passed, as one. They are not checked again, so a store always opens."""

    def __init__(self, *packs: Pack, permanent: Mapping[str, str] | None = None) -> None:
        self.packs = packs
        self.types = {name: type for pack in packs for name, type in pack.types.items()}
        self.relations = {name: relation for pack in packs for name, relation in pack.relations.items()}
        self.pack_of = {name: pack.name for pack in packs for name in (*pack.types, *pack.relations)}
        # What ids hash in place of a type's name: a rename keeps it, and no other type ever gets it.
        self.permanent = {name: (permanent or {}).get(name, name) for name in self.types}
        for name, extension in (pair for pack in packs for pair in pack.extend.items()):
            type = self.types[name]
            added = {"attributes": type.attributes | extension.attributes, "keys": [*type.keys, *extension.keys]}
            self.types[name] = type.model_copy(update=added)
        self._lineages = {name: self._trace(name) for name in self.types}

    def _trace(self, type: str) -> list[str]:
        lineage = [type]
        while lineage[-1] != ROOT:
            lineage.append(self.types[lineage[-1]].parent or ROOT)
        return lineage

    def lineage(self, type: str) -> list[str]:
        """The type and its ancestors, nearest first."""
        if type not in self._lineages:
            # Names are checked on the way in, so this one is from a record that a newer version wrote.
            raise Unavailable(CHANGED)
        return self._lineages[type]

    def check_type(self, type: str, *, abstract: bool = False) -> None:
        valid = [name for name, declared in self.types.items() if abstract or not declared.abstract]
        if type not in valid:
            raise OntologyViolation(f"{type!r} is not an entity type. {nearest(type, valid)}")

    def is_a(self, type: str, *ancestors: str) -> bool:
        return any(ancestor in self.lineage(type) for ancestor in ancestors)

    def subtypes(self, *ancestors: str) -> list[str]:
        return [name for name in self.types if self.is_a(name, *ancestors)]

    def head(self, type: str) -> str:
        """The most general type of its line that an entity can have."""
        return next((name for name in reversed(self.lineage(type)) if not self.types[name].abstract), type)

    def family(self, type: str) -> str:
        """The permanent name of its head. Within a family, one name is one entity."""
        return self.permanent[self.head(type)]

    def kin(self, type: str) -> list[str]:
        """The types that an entity of this one may also have been given."""
        return self.subtypes(self.head(type))

    def concrete(self, *ancestors: str) -> list[str]:
        return [name for name in self.subtypes(*ancestors) if not self.types[name].abstract]

    def keys(self, type: str) -> list[str]:
        """The attributes whose value identifies an entity."""
        return list(dict.fromkeys(key for ancestor in self.lineage(type) for key in self.types[ancestor].keys))

    def attributes(self, type: str) -> dict[str, Datatype]:
        inherited = (self.types[ancestor].attributes for ancestor in reversed(self.lineage(type)))
        return {name: attribute.type for attributes in inherited for name, attribute in attributes.items()}

    def check_predicate(self, predicate: str, subject_type: str) -> None:
        fitting = [name for name, rule in self.relations.items() if self.is_a(subject_type, *rule.domain)]
        fitting += self.attributes(subject_type)
        if predicate not in fitting:
            raise OntologyViolation(
                f"{predicate!r} is not a relation or attribute of {subject_type}. {nearest(predicate, fitting)}"
            )

    def check_known_predicate(self, predicate: str) -> None:
        known = {*self.relations, *(name for type in self.types.values() for name in type.attributes)}
        if predicate not in known:
            raise OntologyViolation(f"{predicate!r:.80} is not a relation or attribute. {nearest(predicate, known)}")

    def check_relation(self, subject_type: str, predicate: str, object_type: str) -> None:
        self.check_predicate(predicate, subject_type)
        if predicate not in self.relations:
            raise OntologyViolation(f"{predicate!r} is an attribute: give it a value, not an entity.")
        if not self.is_a(object_type, *self.relations[predicate].range):
            fitting = [
                name
                for name, rule in self.relations.items()
                if self.is_a(subject_type, *rule.domain) and self.is_a(object_type, *rule.range)
            ]
            raise OntologyViolation(
                f"{predicate!r} cannot point at a {object_type}; it takes {self._range(predicate)}. "
                f"From {subject_type} to {object_type} there is: {', '.join(fitting) or 'no relation'}."
            )

    def check_value(self, subject_type: str, predicate: str, value: JsonValue) -> JsonValue:
        """Return the value as it is stored."""
        self.check_predicate(predicate, subject_type)
        if predicate in self.relations:
            raise OntologyViolation(
                f"{predicate!r} takes an entity ({self._range(predicate)}), not the value {value!r:.80}. "
                "Give a (type, name) pair or an id."
            )
        datatype = self.attributes(subject_type)[predicate]
        match datatype, value:
            case ("text", str()) | ("boolean", bool()):
                return value
            case "integer" | "number", int() if not isinstance(value, bool):
                return value
            case "number", float(number) if math.isfinite(number):
                return int(number) if number.is_integer() else number
            case "date", str(written):
                with suppress(ValueError):
                    return date.fromisoformat(written).isoformat()
        raise OntologyViolation(f"{subject_type}.{predicate} takes a value of type {datatype}, not {value!r:.80}.")

    def check_decider(self, type: str) -> None:
        if not self.is_a(type, "Party"):
            raise OntologyViolation(f"A decider is a Person, a Team or an Organization, not a {type}.")

    def _range(self, predicate: str) -> str:
        types = self.concrete(*self.relations[predicate].range)
        return " or ".join(name for name in types if self.types[name].parent not in types)

    def holds_one(self, predicate: str) -> bool:
        """Whether a subject has one object at a time. Attributes do."""
        return predicate not in self.relations or self.relations[predicate].cardinality == "one"

    def sentence(self, subject: str, predicate: str, object: str) -> str:
        words = predicate.replace("_", " ")
        if relation := self.relations.get(predicate):
            return f"{subject} {relation.phrase or words} {object}"
        return f"{subject} has {words}: {object}"

    def normalise(self, type: str, name: str) -> str:
        return normalise_organisation(name) if self.is_a(type, "Organization") else normalise(name)
