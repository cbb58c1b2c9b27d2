"""The shape of an ontology pack, as written in YAML. Packs are stored in this shape, so it may only be widened."""

from functools import cache
from importlib import resources
from typing import Annotated, Literal, TypeVar

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, model_validator

T = TypeVar("T")

ROOT = "Thing"
# A store that has never changed its ontology follows these, so a release may only add to them.
SHIPPED = ("core", "engineering", "sales", "recruiting", "client_services")

TYPE_NAME = r"^[A-Z][A-Za-z0-9]{0,63}$"
PREDICATE = r"^[a-z][a-z0-9_]{0,63}$"
PACK_NAME = r"^[a-z][a-z0-9_-]{0,63}$"

TypeName = Annotated[str, StringConstraints(pattern=TYPE_NAME)]
Predicate = Annotated[str, StringConstraints(pattern=PREDICATE)]
Description = Annotated[str, StringConstraints(strip_whitespace=True, max_length=1000)]
Datatype = Literal["text", "integer", "number", "boolean", "date"]
Several = Annotated[list[T], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)]


class _Declaration(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: object) -> object:
        """`Place:` with nothing after it declares a type, and `keys:` with nothing after it says nothing."""
        if isinstance(given, dict):
            return {key: value for key, value in given.items() if value is not None or key not in cls.model_fields}
        return {} if given is None else given


class Attribute(_Declaration):
    type: Datatype
    description: Description = ""
    was: Several[Predicate] = []

    @model_validator(mode="before")
    @classmethod
    def _from_datatype(cls, given: object) -> object:
        return {"type": given} if isinstance(given, str) else given


class Extension(_Declaration):
    """What a pack adds to a type of another."""

    attributes: dict[Predicate, Attribute] = {}
    keys: Several[Predicate] = []
    was: Several[TypeName] = []


class EntityType(Extension):
    description: Description = ""
    parent: TypeName | None = None
    abstract: bool = False


class Relation(_Declaration):
    description: Description = ""
    phrase: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)] | None = None
    domain: Several[TypeName] = Field(min_length=1)
    range: Several[TypeName] = Field(min_length=1)
    cardinality: Literal["one", "many"] = "many"
    was: Several[Predicate] = []


class Pack(_Declaration):
    name: Annotated[str, StringConstraints(pattern=PACK_NAME)]
    description: Description = ""
    types: dict[TypeName, EntityType] = {}
    extend: dict[TypeName, Extension] = {}
    relations: dict[Predicate, Relation] = {}


@cache
def shipped_pack(name: str) -> Pack:
    text = resources.files("tenure.ontology").joinpath("packs", f"{name}.yaml").read_text(encoding="utf-8")
    return Pack.model_validate(yaml.safe_load(text))


def shipped_packs() -> list[Pack]:
    return [shipped_pack(name) for name in SHIPPED]
