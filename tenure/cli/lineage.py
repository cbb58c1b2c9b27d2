"""The commands that say why a record is there, what relied on one, and whom to ask."""

from types import SimpleNamespace
from typing import Annotated

from typer import Argument, Option, Typer

from tenure.cli.options import AsOf, EntityArgument, Json, KnownAt, Spaces, entity_ref
from tenure.cli.output import note, say, show_json, show_list
from tenure.sdk.client import Client
from tenure.sdk.lineage import Grounds, Impact

Limit = Annotated[int, Option(help="The most links to follow.")]


def register(app: Typer) -> None:
    for command in (why, impact, experts):
        app.command(rich_help_panel="Ask")(command)


def why(
    id: Annotated[str, Argument(help="The id of a fact, decision or call.")],
    limit: Limit = 1000,
    spaces: Spaces = None,
    as_of: AsOf = None,
    known_at: KnownAt = None,
    as_json: Json = False,
) -> None:
    """List what a record rests on."""
    with Client() as mem:
        _show(mem.why(id, limit, spaces=spaces, as_of=as_of, known_at=known_at), as_json)


def impact(
    id: Annotated[str, Argument(help="The id of a source, passage, fact, decision or call.")],
    limit: Limit = 10_000,
    spaces: Spaces = None,
    as_of: AsOf = None,
    known_at: KnownAt = None,
    as_json: Json = False,
) -> None:
    """List the facts, decisions and calls that relied on a record."""
    with Client() as mem:
        _show(mem.impact(id, limit, spaces=spaces, as_of=as_of, known_at=known_at), as_json)


def _show(found: Grounds | Impact, as_json: bool) -> None:
    if found.truncated:
        note("There is more. Raise --limit.")
    if as_json:
        show_json(found)
        return
    lines = [(one.id, one.author, one.text) for one in found.facts]
    lines += [(one.id, one.author, f"[{one.status}] {one.title}") for one in found.decisions]
    lines += [(one.id, one.agent, f"[{one.status}] {one.tool}") for one in found.calls]
    if isinstance(found, Grounds):
        lines += [(one.id, one.agent, one.task or "") for one in found.receipts]
        lines += [(one.id, "", one.text) for one in found.passages]
        lines += [(one.id, one.author, f"{one.key}, version {one.version}") for one in found.sources]
    show_list([SimpleNamespace(id=id, author=author, text=text) for id, author, text in lines], "id author text", False)
    if found.authors:
        say(f"Authors: {', '.join(found.authors)}")


def experts(
    entity: EntityArgument,
    limit: Annotated[int, Option(help="The most people to list.")] = 10,
    spaces: Spaces = None,
    as_of: AsOf = None,
    known_at: KnownAt = None,
    as_json: Json = False,
) -> None:
    """List the people who know most about an entity."""
    with Client() as mem:
        found = mem.experts(entity_ref(entity), limit, spaces=spaces, as_of=as_of, known_at=known_at)
    if as_json:
        return show_json(found)
    rows = [
        SimpleNamespace(
            name=one.name,
            score=f"{one.score:.2f}",
            last_at=one.last_at,
            evidence=f"{one.evidence[0].kind}: {one.evidence[0].text}",
        )
        for one in found
    ]
    return show_list(rows, "name score last_at evidence", False)
