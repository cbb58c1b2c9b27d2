"""The ontology as rules: every write is checked here."""

import math
from collections.abc import Iterable
from contextlib import suppress
from datetime import date
from difflib import get_close_matches

from pydantic import JsonValue

from tenure.errors import OntologyViolation
from tenure.ontology.names import normalise, normalise_organisation
from tenure.ontology.pack import Datatype, Pack


def nearest(word: str, valid: Iterable[str]) -> str:
    """A sentence that offers the closest valid names, or all of them when none is close."""
    by_case = {name.lower(): name for name in sorted(valid)}
    if close := get_close_matches(word.lower()[:100], by_case, n=3):
        return f"Did you mean {' or '.join(by_case[name] for name in close)}?"
    return f"Valid here: {', '.join(by_case.values()) or 'none'}."


class Ontology:
    def __init__(self, pack: Pack) -> None:
        self.types = pack.types
        self.relations = pack.relations
        self._lineage = {name: self._trace(name) for name in self.types}
        for name, relation in self.relations.items():
            for type in (*relation.domain, *relation.range):
                self.check_type(type, abstract=True)
            if any(name in declared.attributes for declared in self.types.values()):
                raise OntologyViolation(f"{name!r} is both a relation and an attribute. Rename one.")

    def _trace(self, type: str) -> list[str]:
        lineage = [type]
        while parent := self.types[lineage[-1]].parent:
            self.check_type(parent, abstract=True)
            if parent in lineage:
                raise OntologyViolation(f"The type {parent} inherits from itself.")
            lineage.append(parent)
        return lineage

    def check_type(self, type: str, *, abstract: bool = False) -> None:
        valid = [name for name, declared in self.types.items() if abstract or not declared.abstract]
        if type not in valid:
            raise OntologyViolation(f"{type!r} is not an entity type. {nearest(type, valid)}")

    def is_a(self, type: str, *ancestors: str) -> bool:
        return any(ancestor in self._lineage[type] for ancestor in ancestors)

    def subtypes(self, *ancestors: str) -> list[str]:
        return [name for name in self.types if self.is_a(name, *ancestors)]

    def family(self, type: str) -> str:
        """The most general type of its line that an entity can have. Within a family, one name is one entity."""
        return next((name for name in reversed(self._lineage[type]) if not self.types[name].abstract), type)

    def kin(self, type: str) -> list[str]:
        """The types that an entity of this one may also have been given."""
        return self.subtypes(self.family(type))

    def keys(self, type: str) -> list[str]:
        """The attributes whose value identifies an entity."""
        return [key for ancestor in self._lineage[type] for key in self.types[ancestor].keys]

    def attributes(self, type: str) -> dict[str, Datatype]:
        inherited = (self.types[ancestor].attributes for ancestor in reversed(self._lineage[type]))
        return {name: datatype for attributes in inherited for name, datatype in attributes.items()}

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
        types = self.subtypes(*self.relations[predicate].range)
        return " or ".join(name for name in types if not self.types[name].abstract)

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
