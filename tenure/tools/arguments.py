"""Checks a call's arguments against its tool's schema."""

import json
from typing import Any

from tenure.errors import InvalidInput
from tenure.ontology.tools import Tool

# Schema keywords by which a tool may take arguments that its `properties` do not name.
_OPEN_KEYWORDS = {"additionalProperties", "patternProperties", "$ref", "allOf", "anyOf", "oneOf"}


def validate(tool: Tool, arguments: object) -> None:
    """Raise InvalidInput unless the arguments fit as they are, so that what is recorded is what runs."""
    if not isinstance(arguments, dict):
        raise InvalidInput(f"The arguments of {tool.name} must be an object of names and values.")
    known = tool.input_schema.get("properties")
    known = known if isinstance(known, dict) else {}
    for name, value in arguments.items():
        if name not in known and _OPEN_KEYWORDS.isdisjoint(tool.input_schema):
            takes = ", ".join(known) or "none"
            raise InvalidInput(f"{tool.name} has no argument {name!r:.80}. It takes: {takes}.")
        if not is_json({name: value}):
            raise InvalidInput(f"Argument {name!r:.80} of {tool.name} is not valid JSON or Unicode.")
    if error := _first_error(tool, arguments):
        where = ".".join(map(str, error.absolute_path))
        subject = f"Argument {where!r} of {tool.name} is" if where else f"The arguments of {tool.name} are"
        # The message starts with the value, which may be huge, and ends with the rule that it broke.
        message = error.message if len(error.message) <= 200 else f"…{error.message[-200:]}"
        raise InvalidInput(f"{subject} invalid: {message}.")


def _first_error(tool: Tool, arguments: dict[str, Any]) -> Any:
    from jsonschema import Draft202012Validator, exceptions, validators
    from referencing import Registry

    schema = tool.input_schema
    # That keyword is slow, and `validate` has done its work for a closed schema.
    if not _OPEN_KEYWORDS.isdisjoint(schema):
        schema = {"unevaluatedProperties": False, **schema}
    try:
        # With an empty registry, a `$ref` in a server's schema is never fetched.
        validator = validators.validator_for(schema, Draft202012Validator)(schema, registry=Registry())
        return exceptions.best_match(validator.iter_errors(arguments))
    except Exception as error:  # A schema from outside can be wrong in any way.
        raise InvalidInput(
            f"The arguments of {tool.name} cannot be checked, as its schema is faulty ({type(error).__name__}). "
            "Its server has to be mended."
        ) from error


def is_json(value: object) -> bool:
    """A value that the transport cannot encode would end the connection, for every caller."""
    from pydantic_core import from_json

    try:
        return bool(from_json(json.dumps(value, ensure_ascii=False, allow_nan=False).encode()) == value)
    except (TypeError, ValueError, RecursionError):
        return False
