"""Turns arguments into JSON: strictly for most writes, and at any price for a tool's outcome."""

import json
import math
from collections.abc import Mapping
from datetime import date, time
from typing import Any

from tenure.errors import InvalidInput

MAX_DEPTH = 32
_UNFIT = (TypeError, ValueError, RecursionError)
_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"))


def encode(name: str, value: object) -> bytes:
    """`value` as JSON, or an error that says which part of the argument `name` is at fault."""
    try:
        return _ENCODER.encode(value).encode()
    except _UNFIT as error:
        place, part = _culprit(name, value)
        if isinstance(error, UnicodeEncodeError):
            problem = "holds a lone surrogate, which is not text. Decode its bytes with errors='replace'"
        elif isinstance(part, float):
            problem = f"is {part}, which JSON cannot hold. Use None or a string"
        elif isinstance(part, dict | list | tuple | int):
            problem = f"cannot be written as JSON: {error}"
        else:
            problem = f"is a {type(part).__name__}, which JSON cannot hold. Use a string, number, list or dict"
        raise InvalidInput(f"{place} {problem}.") from None


def _culprit(place: str, value: object) -> tuple[str, object]:
    seen: set[int] = set()
    while isinstance(value, dict | list | tuple) and id(value) not in seen and len(seen) < MAX_DEPTH:
        seen.add(id(value))
        for key, part in value.items() if isinstance(value, dict) else enumerate(value):
            if not _fits(part):
                place, value = f"{place}[{key!r}]", part
                break
    return place, value


def _fits(value: object) -> bool:
    try:
        _ENCODER.encode(value).encode()
    except _UNFIT:
        return False
    return True


def salvage(value: object, within: tuple[int, ...] = ()) -> Any:
    """`value` with each part that JSON cannot hold replaced by its text."""
    if value is None or (isinstance(value, int | float) and _fits(value)):
        return value
    if isinstance(value, Mapping | list | tuple) and id(value) not in within and len(within) < MAX_DEPTH:
        within = (*within, id(value))
        if isinstance(value, Mapping):
            return {as_text(key): salvage(part, within) for key, part in value.items()}
        return [salvage(part, within) for part in value]
    return as_text(value)


def as_text(value: object) -> str:
    """Valid text for any object."""
    try:
        if isinstance(value, str):
            text = value
        elif isinstance(value, date | time):
            text = value.isoformat()
        else:
            text = str(value)
    except Exception:  # noqa: BLE001 - the caller's __str__ may raise anything, and the outcome must be kept
        text = f"<{type(value).__name__}>"
    return text.encode(errors="backslashreplace").decode()


def finite(number: Any) -> float | None:
    """`number` as a float, or None where it is no measurement."""
    try:
        return float(number) if math.isfinite(float(number)) else None
    except (TypeError, ValueError, OverflowError):
        return None
