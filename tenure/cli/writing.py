"""The commands that write."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated

from typer import Argument, Exit, Option

from tenure.cli.options import Json, Space, Trust, text_or_stdin
from tenure.cli.output import note, say, show_json
from tenure.sdk.client import Client
from tenure.sdk.results import IngestReport

SKIPS_SHOWN = 5


def ingest(
    path: Annotated[str, Argument(help="A folder, or one file.")],
    space: Space = None,
    collection: Annotated[str | None, Option(help="The name to keep the files under.")] = None,
    prune: Annotated[bool, Option("--prune", help="Retire sources whose files are gone.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Report, and change nothing.")] = False,
    force: Annotated[bool, Option("--force", help="Also take the files that were forgotten.")] = False,
    trust: Trust = None,
    as_json: Json = False,
) -> None:
    """Bring memory up to date with a folder or a file."""
    with Client() as mem, _progress_bar() as progress:
        report = mem.ingest(
            path,
            space=space,
            collection=collection,
            prune=prune,
            dry_run=dry_run,
            force=force,
            trust=trust,
            progress=progress,
        )
    if as_json:
        show_json(report)
    else:
        _summarise(report, dry_run)
    if report.failed:
        raise Exit(1)


def remember(
    text: Annotated[str, Argument(help="The note, or - for standard input.")],
    key: Annotated[str | None, Option(help="A name under which to update the note later.")] = None,
    at: Annotated[str | None, Option(help="The ISO time from which it holds.")] = None,
    space: Space = None,
    trust: Trust = None,
    as_json: Json = False,
) -> None:
    """Store a note."""
    with Client() as mem:
        source = mem.remember(text_or_stdin(text), key=key, at=at, space=space, trust=trust)
    if as_json:
        show_json(source)
    else:
        say(f"Remembered in {source.space} as {source.id}")


def add_agent(
    name: str,
    read: Annotated[list[str] | None, Option(help="A space that it may read. May be repeated.")] = None,
    write: Annotated[list[str] | None, Option(help="A space that it may write. May be repeated.")] = None,
    tools: Annotated[
        list[str] | None, Option("--tool", help="Tools that it may call, such as 'fs.*'. May be repeated.")
    ] = None,
    trusted: Annotated[bool, Option("--trusted", help="Trust what it writes.")] = False,
    as_json: Json = False,
) -> None:
    """Add an agent, and print its token."""
    with Client() as mem:
        agent = mem.add_agent(name, read=read, write=write, tools=tools, trusted=trusted)
    if as_json:
        show_json(agent)
    else:
        note(f"Added {agent.name}. Give it this token as TENURE_TOKEN; it is shown only once.")
        say(agent.token)


def _summarise(report: IngestReport, dry_run: bool) -> None:
    for problem in report.skipped[:SKIPS_SHOWN]:
        note(f"Skipped {problem.key}: {problem.reason}")
    if (more := len(report.skipped) - SKIPS_SHOWN) > 0:
        note(f"Skipped {more} more, which --json lists.")
    for problem in report.failed:
        note(f"Failed {problem.key}: {problem.reason}")
    say(
        f"{report.collection}: {report.added} added, {report.updated} updated, {report.unchanged} unchanged, "
        f"{report.retired} retired, {len(report.skipped)} skipped, {len(report.failed)} failed"
        + (" (a dry run: nothing was changed)" if dry_run else "")
    )


@contextmanager
def _progress_bar() -> Iterator[Callable[[int, int], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    bar = Progress(*columns, console=Console(stderr=True), transient=True)
    task = bar.add_task("Ingesting", total=None)

    def update(done: int, total: int) -> None:
        bar.update(task, completed=done, total=total)
        # Started only now, so that it does not draw over the lines of a server that is starting.
        bar.start()

    try:
        yield update
    finally:
        bar.stop()
