"""Checks the dicts that `add_documents` and `add_conversation` take, all before any is sent."""

import reprlib
from collections.abc import Mapping
from typing import Any

from tenure.errors import InvalidInput
from tenure.sdk import arguments as take

DOCUMENT_KEYS = ("key", "text", "title", "at", "url", "metadata")
MESSAGE_KEYS = ("text", "key", "speaker", "at", "metadata")


def document(place: str, given: object) -> dict[str, Any]:
    """A `DocumentInput`."""
    return _checked(place, _mapping(place, given), DOCUMENT_KEYS, required=("key", "text"))


def message(place: str, given: object) -> dict[str, Any] | None:
    """A `MessageInput`, from Tenure's form or a chat API's. None if it has no text."""
    fields = _mapping(place, given)
    if "role" in fields or "content" in fields:
        # Each chat API adds keys of its own, such as tool_calls, so unknown ones are no mistake here.
        own = {name: fields[name] for name in MESSAGE_KEYS if fields.get(name) is not None}
        speaker = fields.get("name") or fields.get("role")
        fields = {"speaker": speaker, "text": _text_of(place, fields.get("content")), **own}
    elif fields.get("text", "") is None:
        fields = {**fields, "text": ""}
    checked = _checked(place, fields, MESSAGE_KEYS, required=("text",))
    return checked if checked["text"].strip() else None


def _mapping(place: str, given: object) -> Mapping[Any, Any]:
    if not isinstance(given, Mapping):
        raise InvalidInput(f"{place} must be a dict with a 'text', not {reprlib.repr(given)}.")
    return given


def _text_of(place: str, content: object) -> str:
    texts = []
    for part in take.listed(content) or []:
        if isinstance(part, str):
            texts.append(part)
        elif not isinstance(part, Mapping):
            raise InvalidInput(f"{place}['content'] must be a string or a list of parts, not {reprlib.repr(part)}.")
        elif isinstance(text := part.get("text"), str) and str(part.get("type", "text")).endswith("text"):
            texts.append(text)
    return "\n".join(texts)


def _checked(
    place: str, fields: Mapping[Any, Any], valid: tuple[str, ...], required: tuple[str, ...]
) -> dict[str, Any]:
    for name in fields:
        if name not in valid:
            raise InvalidInput(f"{place} has the unknown key {name!r}. {_advice(str(name), valid)}")
    checked = {name: value for name, value in fields.items() if value is not None}
    for name in required:
        if name not in checked:
            raise InvalidInput(f"{place} needs a {name!r}.")
    if "at" in checked:
        checked["at"] = take.time(f"{place}['at']", checked["at"])
    for name, value in checked.items():
        kind = dict if name == "metadata" else str
        if not isinstance(value, kind):
            raise InvalidInput(f"{place}[{name!r}] must be a {kind.__name__}, not {reprlib.repr(value)}.")
    return checked


def _advice(name: str, valid: tuple[str, ...]) -> str:
    from difflib import get_close_matches

    guess = "".join(f"Did you mean {near!r}? " for near in get_close_matches(name.lower(), valid, n=1))
    return f"{guess}The keys are {', '.join(valid)}; put anything else under 'metadata'."
