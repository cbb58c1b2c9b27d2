"""The shape of an ontology pack, as written in YAML."""

from importlib import resources
from typing import Annotated, Literal

import yaml
from pydantic import BaseModel, ConfigDict, Field, StringConstraints

TypeName = Annotated[str, StringConstraints(pattern=r"^[A-Z][A-Za-z0-9]*$")]
Predicate = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9_]*$")]
Datatype = Literal["text", "integer", "number", "boolean", "date"]


class _Declaration(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class EntityType(_Declaration):
    description: str = ""
    parent: TypeName | None = None
    abstract: bool = False
    attributes: dict[Predicate, Datatype] = {}
    keys: list[Predicate] = []


class Relation(_Declaration):
    phrase: str | None = None
    domain: list[TypeName] = Field(min_length=1)
    range: list[TypeName] = Field(min_length=1)
    cardinality: Literal["one", "many"] = "many"


class Pack(_Declaration):
    name: str
    types: dict[TypeName, EntityType] = {}
    relations: dict[Predicate, Relation] = {}


def shipped_pack(name: str) -> Pack:
    text = resources.files("tenure.ontology").joinpath("packs", f"{name}.yaml").read_text(encoding="utf-8")
    return Pack.model_validate(yaml.safe_load(text))
