"""The commands that show, export and change the ontology."""

import sys
from pathlib import Path
from types import SimpleNamespace
from typing import Annotated, Literal

from typer import Argument, Exit, Option, Typer

from tenure.cli.options import Json, Reason
from tenure.cli.output import complain, note, say, show_json, show_list
from tenure.errors import NotFound
from tenure.sdk.client import Client
from tenure.sdk.ontology import Pack

Files = Annotated[list[str] | None, Argument(help="Packs, as YAML files. - is standard input.")]
Remove = Annotated[list[str] | None, Option("--remove", help="Take out the pack of this name. May be repeated.")]
Version = Annotated[int | None, Option("--version", help="An earlier version.")]


def register(app: Typer) -> None:
    ontology = Typer(help="Show, export or change the types and relations.", no_args_is_help=True)
    for command in (show, preview, apply, export, history):
        ontology.command()(command)
    app.add_typer(ontology, name="ontology", rich_help_panel="Remember")


def show(
    pack: Annotated[str | None, Option(help="Only what this pack declares.")] = None,
    version: Version = None,
    as_json: Json = False,
) -> None:
    """List the types and relations."""
    with Client() as mem:
        found = mem.ontology(version)
    if pack not in (None, *found.packs):
        raise NotFound(f"There is no pack called {pack!r}. The packs are {', '.join(found.packs)}.")
    types = [one for one in found.types if pack in (None, one.pack)]
    relations = [one for one in found.relations if pack in (None, one.pack)]
    if as_json:
        return show_json(vars(found) | {"types": types, "relations": relations})
    say(f"Version {found.version}: {', '.join(found.packs)}\n")
    held = {one.name: one.attributes for one in found.types}
    rows = []
    for one in types:
        own = (f"{each.name}:{each.datatype}" for each in one.attributes if each not in held.get(one.parent or "", ()))
        rows.append(SimpleNamespace(**vars(one) | {"type": one.name, "attributes": list(own)}))
    show_list(rows, "type parent pack keys attributes", as_json)
    say("")
    return show_list(relations, "name domain range cardinality pack", as_json)


def preview(files: Files = None, remove: Remove = None, as_json: Json = False) -> None:
    """Show what `apply` would change. Fails if that would break stored records."""
    with Client() as mem:
        found = mem.preview_ontology(_packs(files), remove=remove)
    if as_json:
        show_json(found)
    elif found.differences:
        show_list(found.differences, "action kind name detail", as_json)
        say(f"\nTo migrate: {found.migrated_entities:,} entities, {found.migrated_facts:,} facts.")
        for one in found.breaks:
            say(f"\nBreaks {one.count:,}, such as {', '.join(one.ids)}:\n  {one.reason}")
    else:
        note("Nothing would change.")
    if found.breaks:
        complain("This change would break stored records, so it cannot be applied.")
        raise Exit(1)


def apply(files: Files = None, remove: Remove = None, reason: Reason = None, as_json: Json = False) -> None:
    """Add packs, or replace those of the same names."""
    with Client() as mem:
        found = mem.apply_ontology(_packs(files), remove=remove, reason=reason)
    if as_json:
        return show_json(found)
    return say(f"The ontology is at version {found.version}: {', '.join(found.packs)}")


def export(
    format: Annotated[Literal["owl", "json_schema", "yaml"], Option(help="OWL is written as Turtle.")] = "owl",
    version: Version = None,
) -> None:
    """Print the ontology for other tools, or as packs to edit."""
    with Client() as mem:
        # All three formats are UTF-8, whatever the terminal's encoding.
        sys.stdout.buffer.write(mem.export_ontology(format, version=version).encode())


def history(as_json: Json = False) -> None:
    """List the changes to the ontology."""
    with Client() as mem:
        found = mem.ontology_history()
    if as_json:
        return show_json(found)
    lines = [SimpleNamespace(**vars(version), **vars(one)) for version in found for one in version.differences]
    return show_list(lines, "version recorded_at author action kind name detail reason", as_json)


def _packs(files: list[str] | None) -> list[Pack]:
    return [sys.stdin.buffer.read() if file == "-" else Path(file) for file in files or ()]
