"""Derives a result class's GraphQL selection and its decoder from its fields, so the two cannot disagree.

A field `valid_from` selects `validFrom`; a field `receipt_id` selects `receipt { id }`.
"""

from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from datetime import datetime
from enum import Enum
from functools import cache
from operator import itemgetter
from types import UnionType
from typing import Any, NamedTuple, TypeVar, cast, get_args, get_origin, get_type_hints

T = TypeVar("T")
Convert = Callable[[Any], Any]


class _Field(NamedTuple):
    name: str
    selection: str
    convert: Convert | None


def camel(name: str) -> str:
    """The GraphQL spelling of a Python name."""
    first, *rest = name.split("_")
    return first + "".join(word.capitalize() for word in rest)


def selection(shape: type) -> str:
    """The selection set that fetches every field of `shape`."""
    return "{ " + " ".join(field.selection for field in _fields(shape)) + " }"


def decode(shape: type[T], data: Mapping[str, Any]) -> T:
    """Build `shape` from the answer to its selection."""
    values = []
    for name, _, convert in _fields(cast(type, shape)):
        value = data[name]
        values.append(value if convert is None or value is None else convert(value))
    return shape(*values)


@cache
def _fields(shape: Any) -> list[_Field]:
    hints = get_type_hints(shape)
    found = []
    for field in fields(shape):
        name = camel(field.name.removesuffix("_id"))
        if field.name.endswith("_id"):
            found.append(_Field(name, f"{name} {{ id }}", itemgetter("id")))
        else:
            inner, convert = _reading(hints[field.name])
            found.append(_Field(name, f"{name} {inner}".strip(), convert))
    return found


def _reading(hint: Any) -> tuple[str, Convert | None]:
    if isinstance(hint, UnionType):
        return _reading(get_args(hint)[0])
    if get_origin(hint) is list:
        inner, each = _reading(get_args(hint)[0])
        return inner, None if each is None else lambda values: [each(value) for value in values]
    if hint is datetime:
        return "", datetime.fromisoformat
    if isinstance(hint, type) and issubclass(hint, Enum):
        return "", lambda word: hint(word.lower())
    if isinstance(hint, type) and is_dataclass(hint):
        return selection(hint), lambda data: decode(hint, data)
    return "", None
