"""The commands that read."""

import json
from typing import Annotated

from typer import Argument, Option

from tenure.cli.options import AsOf, Focus, Json, Kinds, KnownAt, Spaces, Where, conditions, entity_refs, text_or_stdin
from tenure.cli.output import note, say, show_json, show_list, show_one
from tenure.errors import InvalidInput
from tenure.sdk.client import Client

Status = Annotated[str | None, Option(help="Only those with this status.")]


def context(
    task: Annotated[str, Argument(help="What is to be done, or - for standard input.")],
    budget: Annotated[int, Option(help="The most tokens that the prompt may have.")] = 1000,
    kinds: Kinds = None,
    focus: Focus = None,
    where: Where = None,
    include: Annotated[list[str] | None, Option(help="The id of a record to include. May be repeated.")] = None,
    explain: Annotated[bool, Option("--explain", help="Also print why each item is there.")] = False,
    spaces: Spaces = None,
    as_of: AsOf = None,
    known_at: KnownAt = None,
    as_json: Json = False,
) -> None:
    """Print what memory holds for a task, as a prompt with citations."""
    with Client() as mem:
        found = mem.context(
            text_or_stdin(task),
            budget,
            kinds=kinds,
            focus=entity_refs(focus),
            where=conditions(where),
            include=include,
            spaces=spaces,
            as_of=as_of,
            known_at=known_at,
        )
    if as_json:
        show_json(found)
    else:
        say(found.prompt)
        for number, item in enumerate(found.items if explain else (), 1):
            if why := item.explanation:
                scores = ", ".join(f"{signal} {amount:+.2f}" for signal, amount in why.scores.items())
                note(f"[{number}] found by {' and '.join(why.found_by)}: {' > '.join(['task', *why.path])}: {scores}")
        note(f"{found.tokens} of {budget} tokens, receipt {found.id}")


def search(
    query: str,
    limit: Annotated[int, Option(help="The most items to print.")] = 10,
    kinds: Kinds = None,
    focus: Focus = None,
    where: Where = None,
    spaces: Spaces = None,
    as_of: AsOf = None,
    known_at: KnownAt = None,
    as_json: Json = False,
) -> None:
    """Find passages, facts, decisions and calls."""
    with Client() as mem:
        found = mem.search(
            query,
            limit,
            kinds=kinds,
            focus=entity_refs(focus),
            where=conditions(where),
            spaces=spaces,
            as_of=as_of,
            known_at=known_at,
        )
    show_list(found, "id kind status citation text", as_json)


def get(id: str, spaces: Spaces = None, as_of: AsOf = None, known_at: KnownAt = None, as_json: Json = False) -> None:
    """Print the record that has this id."""
    with Client() as mem:
        found = mem.get(id, spaces=spaces, as_of=as_of, known_at=known_at)
    show_one(found, as_json)


def entities(
    type: Annotated[str | None, Option(help="Only those of this type, such as Service.")] = None,
    name: Annotated[str | None, Option(help="Only those with this name.")] = None,
    spaces: Spaces = None,
    as_of: AsOf = None,
    known_at: KnownAt = None,
    as_json: Json = False,
) -> None:
    """List people, teams, services and other entities."""
    with Client() as mem:
        found = mem.entities(type, name, spaces=spaces, as_of=as_of, known_at=known_at)
    show_list(found, "id type name key", as_json)


def facts(
    type: Annotated[str, Argument(help="The entity's type, such as Service.")],
    name: Annotated[str, Argument(help="The entity's name.")],
    predicate: Annotated[str | None, Option(help="Only this relation, such as owned_by.")] = None,
    history: Annotated[bool, Option("--history", help="Include facts that have ended.")] = False,
    spaces: Spaces = None,
    as_of: AsOf = None,
    known_at: KnownAt = None,
    as_json: Json = False,
) -> None:
    """List the facts about an entity."""
    with Client() as mem:
        found = mem.facts((type, name), predicate, history, spaces=spaces, as_of=as_of, known_at=known_at)
    show_list(found, "id text valid_from valid_to trust", as_json)


def decisions(
    about: Annotated[tuple[str, str] | None, Option(metavar="TYPE NAME", help="Only those about this entity.")] = None,
    status: Status = None,
    spaces: Spaces = None,
    as_of: AsOf = None,
    known_at: KnownAt = None,
    as_json: Json = False,
) -> None:
    """List decisions, and whether each is in force."""
    with Client() as mem:
        found = mem.decisions(about, status, spaces=spaces, as_of=as_of, known_at=known_at)
    show_list(found, "id status in_force title", as_json)


def sources(
    collection: Annotated[str | None, Option(help="Only those in this collection.")] = None,
    key: Annotated[str | None, Option(help="Only those with this key.")] = None,
    spaces: Spaces = None,
    as_of: AsOf = None,
    known_at: KnownAt = None,
    as_json: Json = False,
) -> None:
    """List documents, notes and messages."""
    with Client() as mem:
        found = mem.sources(collection, key, spaces=spaces, as_of=as_of, known_at=known_at)
    show_list(found, "id space collection key version", as_json)


def calls(
    tool: Annotated[str | None, Option(help="Only calls of this tool.")] = None,
    status: Status = None,
    spaces: Spaces = None,
    as_of: AsOf = None,
    known_at: KnownAt = None,
    as_json: Json = False,
) -> None:
    """List tool calls and their outcomes."""
    with Client() as mem:
        found = mem.calls(tool, status, spaces=spaces, as_of=as_of, known_at=known_at)
    show_list(found, "id started_at agent tool status error", as_json)


def graphql(
    query: Annotated[str, Argument(help="A GraphQL document, or - for standard input.")],
    variables: Annotated[str, Option(help="Its variables, as a JSON object.")] = "{}",
    as_json: Annotated[bool, Option("--json", help="Print JSON, which this command always does.")] = False,
) -> None:
    """Send a GraphQL query or mutation, and print its data."""
    try:
        values = json.loads(variables)
    except ValueError as error:
        raise InvalidInput(f'--variables must be a JSON object such as {{"id": "…"}}: {error}.') from error
    with Client() as mem:
        show_json(mem.graphql(text_or_stdin(query), values))
