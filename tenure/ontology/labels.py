"""Metadata as words that an index can match."""

import hashlib
import json
from collections.abc import Mapping

from tenure.errors import InvalidInput

MAX_CONDITIONS = 200


def _label(name: str, value: object) -> str:
    # A file's front matter keeps 1.10 and 0015 as text, so 7 and "7" are one value.
    written = value if isinstance(value, str) else json.dumps(value)
    return "m" + hashlib.blake2b(json.dumps([name, written]).encode(), digest_size=8).hexdigest()


def _values(value: object) -> list[object]:
    return list(value) if isinstance(value, list) else [value]


def _is_plain(value: object) -> bool:
    return isinstance(value, str | int | float)


def labels_of(metadata: Mapping[str, object]) -> tuple[str, ...]:
    return tuple(_label(name, one) for name, value in metadata.items() for one in _values(value) if _is_plain(one))


def conditions(where: object) -> list[list[str]]:
    """A record passes if it has one label from each list."""
    if not isinstance(where, dict):
        raise InvalidInput('`where` must be an object of metadata names and values, such as {"team": "payments"}.')
    for name, value in where.items():
        if not _values(value) or not all(map(_is_plain, _values(value))):
            raise InvalidInput(
                f"where[{name!r:.80}] must be a text, number or boolean, or a list of such to choose from."
            )
    if sum(len(_values(value)) for value in where.values()) > MAX_CONDITIONS:
        raise InvalidInput(f"`where` takes up to {MAX_CONDITIONS} values.")
    return [[_label(name, one) for one in _values(value)] for name, value in where.items()]
