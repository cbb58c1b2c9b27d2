"""The commands that carry a store away and bring it back."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Typer

from tenure.cli.options import Json
from tenure.cli.output import note, say, show_json
from tenure.errors import SetupError
from tenure.home import Home
from tenure.sdk.client import Client
from tenure.sdk.endpoint import named_url


def register(app: Typer) -> None:
    app.command(rich_help_panel="Run")(export)
    app.command("import", rich_help_panel="Run")(import_)


def export(
    file: Annotated[Path, Argument(help="The file to write, such as memory.jsonl.gz.")], as_json: Json = False
) -> None:
    """Write the whole store to a file, while the server goes on working."""
    with Client() as mem:
        done = mem.export(file)
    if as_json:
        show_json(done)
    else:
        say(f"Exported {done.nodes:,} nodes and {done.relationships:,} relationships to {done.path}.")


def import_(file: Annotated[Path, Argument(help="A file that `tenure export` wrote.")], as_json: Json = False) -> None:
    """Load an export into an empty home. Stop the server first. If it is interrupted, run it again."""
    if named_url():
        raise SetupError("TENURE_URL names another server. Run `tenure import` where its store is, without that.")
    home = Home.locate()
    from tenure.server.importing import import_home

    done = import_home(home, file)
    if as_json:
        show_json(done)
    else:
        say(f"Imported {done.nodes:,} nodes and {done.relationships:,} relationships, as they were at {done.taken_at}.")
    if done.other_embedder:
        note(
            f"The export's vectors were made by {done.embedder}, and TENURE_EMBEDDER names another model. "
            f"Run `tenure reembed` to change over, or set TENURE_EMBEDDER={done.embedder}."
        )
