"""Options that several commands take."""

import sys
from typing import Annotated

from typer import Option

from tenure.errors import InvalidInput

Json = Annotated[bool, Option("--json", help="Print JSON.")]
Space = Annotated[str | None, Option("--space", help="The space to write to.")]
Spaces = Annotated[list[str] | None, Option("--space", help="Read only this space. May be repeated.")]
Trust = Annotated[str | None, Option("--trust", help="trusted or untrusted.")]
AsOf = Annotated[str | None, Option("--as-of", help="Answer with what was true at this ISO time.")]
KnownAt = Annotated[str | None, Option("--known-at", help="Answer with what Tenure knew at this ISO time.")]
Kinds = Annotated[list[str] | None, Option("--kind", help="Only passage, fact, decision or call. May be repeated.")]


def text_or_stdin(argument: str) -> str:
    """The argument, or standard input if it is `-`."""
    if argument != "-":
        return argument
    try:
        return sys.stdin.buffer.read().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InvalidInput("Standard input is not UTF-8 text. Convert it, or use `tenure ingest`.") from error
