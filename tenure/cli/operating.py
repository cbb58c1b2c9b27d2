"""The commands that run, end and examine the server. Each imports the server's code only when it is run."""

import time
from contextlib import suppress
from typing import Annotated

from typer import Exit, Option

from tenure.cli.options import Json
from tenure.cli.output import say, show_json
from tenure.errors import SetupError
from tenure.home import Home, ServerState
from tenure.sdk.endpoint import named_url
from tenure.sdk.launch import POLL_SECONDS, STOPPING_SECONDS


def demo() -> None:
    """Show the whole loop on a small fictional company, in a home of its own."""
    from rich.console import Console

    from tenure.demo import run

    run(Console())


def serve(
    host: Annotated[str | None, Option(help="The address to listen on. By default, only this machine.")] = None,
    port: Annotated[int | None, Option(min=1, max=65535, help="By default, the home's own port.")] = None,
) -> None:
    """Run the server in the foreground."""
    home = Home.locate()
    from tenure.server.serve import serve

    serve(home, host, port)


def stop() -> None:
    """End the local server and its Neo4j, and wait until both are gone."""
    home = Home.locate()
    if server := home.server():
        _end(server)
    from tenure.server.serve import stop_stray

    stray = home.path.exists() and stop_stray(home)
    if server:
        say("Stopped.")
    else:
        say("Stopped a Neo4j that a killed server had left." if stray else "Not running.")


def status(as_json: Json = False) -> None:
    """Say whether the server is running, without starting it. Exits with 1 if it is not."""
    from tenure.sdk.transport import health

    url, home, server = named_url(), None, None
    if url is None:
        home = Home.locate()
        server = home.server()
        url = server.url if server else None
    healthy = health(url) if url else None
    state = "running" if healthy else "unavailable" if url else "starting" if server else "stopped"
    details = {
        "url": url,
        "version": healthy.get("version") if healthy else None,
        "pid": server.pid if server else None,
        "home": str(home.path) if home else None,
        "log": str(home.log) if home else None,
    }
    if as_json:
        show_json({"status": state, **details})
    else:
        say(f"Tenure is {state}.")
        for name, value in details.items():
            if value is not None:
                say(f"  {name:<9}{value}")
    if not healthy:
        raise Exit(1)


def doctor(as_json: Json = False) -> None:
    """Check the installation, and name the fix for whatever is wrong."""
    home = Home.locate()
    from tenure.server.doctor import diagnose

    findings = diagnose(home)
    if as_json:
        show_json([{"name": f.name, "ok": f.ok, "detail": f.detail, "fix": f.fix} for f in findings])
    else:
        for finding in findings:
            say(f"{'ok' if finding.ok else 'FAIL':<6}{finding.name}: {finding.detail}")
            if finding.fix and not finding.ok:
                say(f"      Fix: {finding.fix}")
    if not all(finding.ok for finding in findings):
        raise Exit(1)


def reembed(as_json: Json = False) -> None:
    """Change the store to the model that TENURE_EMBEDDER names. Stop the server first. Run it again to resume."""
    if named_url():
        raise SetupError("TENURE_URL names another server. Run `tenure reembed` where its store is, without that.")
    home = Home.locate()
    from tenure.server.reembed import reembed_home

    done = reembed_home(home)
    if as_json:
        show_json(done)
    elif done.changed:
        say(f"The store now uses {done.embedder} ({done.dimensions} dimensions). Records embedded: {done.embedded:,}.")
    else:
        say(f"The store already uses {done.embedder}. Missing vectors filled in: {done.embedded:,}.")


def _end(server: ServerState) -> None:
    import psutil

    try:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(server.pid)
            # On Windows both are a kill, which leaves Neo4j to `stop_stray`.
            for signal in (process.terminate, process.kill):
                if server.is_alive():
                    signal()
                deadline = time.monotonic() + STOPPING_SECONDS
                while server.is_alive() and time.monotonic() < deadline:
                    time.sleep(POLL_SECONDS)
    except psutil.AccessDenied as error:
        raise SetupError(f"The server (process {server.pid}) is another user's. Stop it as that user.") from error
    if server.is_alive():
        raise SetupError(f"The server (process {server.pid}) will not end. End it, then run this again.")
