"""The YAML file that says which entities and facts the rows of a table stand for."""

import codecs
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, field_validator, model_validator
from pydantic_core import ErrorDetails

from tenure.errors import InvalidInput, OntologyViolation
from tenure.ingest.formats.decoding import decode
from tenure.ontology.pack import Several
from tenure.ontology.pack_files import MAX_CHARACTERS, Layout, Path, explain, read_yaml, refusal
from tenure.ontology.rules import Ontology, nearest

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|"}
_Lower = BeforeValidator(lambda given: given.lower() if isinstance(given, str) else given)


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Target(_Part):
    """The entities at the far end of a relation. `name` and `key` are columns."""

    type: str | None = None
    name: str | None = None
    key: str | None = None
    split: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_column(cls, given: object) -> object:
        return {"name": given} if isinstance(given, str) else given


_Targets = Annotated[list[Target], BeforeValidator(lambda given: given if isinstance(given, list) else [given])]


class TableMapping(_Part):
    type: str | None = None
    name: str | None = None
    key: str | None = None
    attributes: dict[str, str] = {}
    relations: dict[str, _Targets] = {}
    valid_from: str | None = None
    valid_to: str | None = None
    sheet: Several[str] = []
    header_row: int | None = None
    date_order: Annotated[Literal["dmy", "mdy", "ymd"] | None, _Lower] = None
    decimal_mark: Literal[".", ","] | None = None
    separator: str | None = None
    encoding: str | None = None

    @field_validator("*", mode="before")
    @classmethod
    def _not_blank(cls, given: object) -> object:
        if given is None:
            raise ValueError("nothing follows it. Give it a value (in quotes, if that begins with #), or remove it")
        return given

    @field_validator("header_row", mode="before")
    @classmethod
    def _row_number(cls, given: object) -> int:
        if given != "none" and not (isinstance(given, str) and given.isdecimal() and len(given) < 9):
            raise ValueError(f"write a row's number, or none, not {given!r:.80}")
        return 0 if given == "none" else int(given)

    @field_validator("separator")
    @classmethod
    def _one_character(cls, given: str | None) -> str | None:
        separator = _SEPARATOR_NAMES.get(str(given).lower(), given)
        if separator is not None and (len(separator) != 1 or separator in '"\r\n '):
            raise ValueError(f'write one character in quotes, such as ";", or tab, not {given!r:.80}')
        return separator

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, given: str | None) -> str | None:
        try:
            "a".encode(given or "utf-8")
        except (LookupError, ValueError):
            raise ValueError(f"{given!r:.80} is no encoding. Write one such as utf-8, cp1252 or shift_jis") from None
        return given and codecs.lookup(given).name

    def columns(self) -> Iterator[tuple[Path, str]]:
        """Each column that it names, and where."""
        named: list[tuple[Path, str | None]] = [(("name",), self.name), (("key",), self.key)]
        named += [(("attributes", name), column) for name, column in self.attributes.items()]
        for predicate, targets in self.relations.items():
            named += [(("relations", predicate), column) for one in targets for column in (one.name, one.key)]
        named += [(("valid_from",), self.valid_from), (("valid_to",), self.valid_to)]
        return ((path, column) for path, column in named if column)


@dataclass(frozen=True)
class Written:
    mapping: TableMapping
    layout: Layout


def parse_mappings(key: str, data: bytes, ontology: Ontology) -> list[Written]:
    """One for each YAML document, checked against the ontology and with every relation's type filled in."""
    text = decode(key, data)
    if len(text) > MAX_CHARACTERS:
        raise InvalidInput(f"{key} is over {MAX_CHARACTERS:,} characters, which is too long for a mapping.")
    found = []
    for given, layout in read_yaml(key, text):
        try:
            mapping = TableMapping.model_validate(given)
        except ValidationError as error:
            raise refusal(layout, error, _explain) from None
        found.append(Written(_checked(mapping, layout, ontology), layout))
    if not found:
        raise InvalidInput(f"{key} holds no mapping. Start it with lines such as `type: Service` and `name: COLUMN`.")
    return found


def _explain(error: ErrorDetails) -> str:
    if error["type"] == "value_error":
        return f"{error['ctx']['error']}."
    return explain(error, (TableMapping if len(error["loc"]) == 1 else Target).model_fields)


def _checked(mapping: TableMapping, layout: Layout, ontology: Ontology) -> TableMapping:
    if not mapping.type and not any(mapping.columns()):
        return mapping
    if not mapping.type or not mapping.name:
        lacking = "`name`, the column that names it" if mapping.type else "`type`, as in `type: Service`"
        raise InvalidInput(f"{layout.place(())}: each row's entity needs a {lacking}.")
    path: Path = ("type",)
    relations = {}
    try:
        ontology.check_type(mapping.type)
        for name in mapping.attributes:
            path = ("attributes", name)
            ontology.check_predicate(name, mapping.type)
            if name in ontology.relations:
                raise OntologyViolation(f"{name} is a relation. Move it under `relations`.")
        for name, targets in mapping.relations.items():
            path = ("relations", name)
            relations[name] = [_typed(target, mapping.type, name, ontology) for target in targets]
    except OntologyViolation as error:
        raise OntologyViolation(f"{layout.place(path)}: {error}") from None
    return mapping.model_copy(update={"relations": relations})


def _typed(target: Target, subject: str, predicate: str, ontology: Ontology) -> Target:
    ontology.check_predicate(predicate, subject)
    if predicate not in ontology.relations:
        raise OntologyViolation(f"{predicate} is an attribute. Move it under `attributes`.")
    if not target.name and not target.key:
        raise OntologyViolation("give `name`, the column that names the other entity, or `key`.")
    type = target.type
    if type is None:
        types = ontology.concrete(*ontology.relations[predicate].range)
        type, *others = [name for name in types if ontology.types[name].parent not in types] or [""]
        if others or not type:
            example = f"{{type: {type}, name: {target.name or 'COLUMN'}}}"
            raise OntologyViolation(f"say which type the column holds, as in `{example}`. {nearest('', types)}")
    ontology.check_type(type)
    ontology.check_relation(subject, predicate, type)
    return target.model_copy(update={"type": type})
