"""Times a policy verdict, and what the whole path adds to a bare MCP call. Exits with 1 if a target is missed.

A row's calls run back to back, so they share the machine with the indexing and sealing that the earlier ones left.
That work is finished before the next row starts, so it never slows the commits or the bare calls.
"""

import argparse
import asyncio
import secrets
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path
from statistics import median, quantiles
from typing import Any

import uvloop
from mcp import Client as McpClient
from mcp import StdioServerParameters

from benchmarks import servers
from tenure import AsyncClient
from tenure.errors import TenureError
from tenure.governance import risk, tokens
from tenure.governance.policy import Policy, default
from tenure.governance.rulings import Answer
from tenure.memory import Memory
from tenure.memory.calls import permit_call
from tenure.memory.writing import request_for
from tenure.ontology.grants import Agent
from tenure.ontology.tools import Effect, Tool
from tenure.runtime.neo4j_server import Endpoint
from tenure.server.assembly import load_models, open_memory
from tenure.server.settings import Settings
from tenure.tools.catalogue import Catalogue
from tenure.tools.configuration import Configuration
from tenure.tools.declaration import ORIGIN_KEY, Origin, Surroundings
from tenure.tools.dispatch import Dispatcher
from tenure.tools.workspaces import Workspaces

POLICIES, VERDICT_MS, COMMITS = 100, 1.0, 10
BLOCK, WARM_UP_ROUNDS = 25, 8
# Longer than the wait of an outcome for its vector, and of an event for its seal.
SETTLE_SECONDS = 0.6
READ, WRITE = ("fs.read", {"path": "plan.md"}), ("fs.write", {"path": "plan.md", "content": "First."})
COMMIT, BARE_READ, BARE_WRITE = "One small commit", "Bare fs.read", "Bare fs.write"
# Each row beside the bare call that it adds to, and whether the target applies.
ADDS_TO = {
    "The path, fs.read": (BARE_READ, True),
    "The path, fs.write citing a context": (BARE_WRITE, True),
    "SDK, HTTP, GraphQL and the path, fs.read": (BARE_READ, False),
}

Work = Callable[[], Awaitable[object]]


def policy_text() -> str:
    """With the defaults, 100 policies. A third apply to every call, and look at its arguments."""
    shapes = (
        'permit (principal == Agent::"agent-{n}", action == Action::"run_unattended", resource == Tool::"crm.op{n}");',
        'forbid (principal, action, resource) when {{ resource.categories.contains("class-{n}") }};',
        'forbid (principal, action == Action::"call", resource) '
        'when {{ context.strings.hasTag("path") && context.strings.getTag("path") like "vault-{n}/*" }};',
    )
    return "\n".join(shapes[n % 3].format(n=n) for n in range(POLICIES - len(default())))


def verdicts() -> list[float]:
    policy, agent = Policy(policy_text()), Agent(id="agt", name="triage", write=("eng",), tools=("fs.*",))
    tool = Tool(name="fs.write", effect=Effect.WRITE, confined=True)
    times = []
    for n in range(2000):
        folder, expected = (("notes", Answer.ALLOW), ("vault-2", Answer.DENY))[n % 2]
        started = time.perf_counter()
        score = risk.assess(tool, agent, risk.Signals())
        ruling = policy.verdict(agent, tool, {"path": f"{folder}/{n}.md", "content": "First."}, score)
        times.append(1000 * (time.perf_counter() - started))
        if ruling.verdict is not expected or len(policy) != POLICIES:
            raise TenureError(f"{len(policy)} policies said {ruling.verdict}, so their time means nothing.")
    return times


@asynccontextmanager
async def _rows(endpoint: Endpoint, url: str, owner_token: str, folder: Path) -> AsyncIterator[dict[str, Work]]:
    settings, space = Settings.read(), f"bench-{secrets.token_hex(4)}"
    async with AsyncExitStack() as stack:
        owner = await stack.enter_async_context(AsyncClient(url, token=owner_token))
        await owner.set_policy(policy_text())
        await owner.remember("The plan is in plan.md.", space=space)
        token = (await owner.add_agent(space, write=space, tools="fs.*")).token
        bot = await stack.enter_async_context(AsyncClient(url, token=token))
        context = await bot.context("Draft the plan")

        models = load_models(settings)
        stack.callback(models.close)
        memory = await stack.enter_async_context(open_memory(settings, endpoint, models))
        catalogue = Catalogue(Configuration(), Surroundings(memory, folder, settings.cache, folder))
        dispatcher = Dispatcher(memory, catalogue, Workspaces(memory, folder / "workspaces"))
        await stack.enter_async_context(dispatcher.running())
        path = partial(_through_the_path, memory, dispatcher, token)

        server = StdioServerParameters(command=sys.executable, args=["-m", "tenure.tools.filesystem"])
        mcp = await stack.enter_async_context(McpClient(server))
        origin = Origin(agent=Agent(id="agt", name="bare"), workspace=folder, call_id="call", space=space)
        meta: Any = {ORIGIN_KEY: origin.model_dump(mode="json")}

        async def bare(tool: str, arguments: dict[str, str]) -> None:
            _check(not (await mcp.call_tool(tool.removeprefix("fs."), arguments, meta=meta)).is_error)

        async def sdk(tool: str, arguments: dict[str, str]) -> None:
            _check((await bot.call_tool(tool, arguments)).status == "succeeded")

        for write in (bare, path, sdk):
            await write(*WRITE)
        governed = (partial(path, *READ), partial(path, *WRITE, context.id), partial(sdk, *READ))
        yield {
            COMMIT: lambda: memory.store.column("CREATE (:Probe {n: $n})", n=secrets.randbits(32)),
            BARE_READ: partial(bare, *READ),
            BARE_WRITE: partial(bare, *WRITE),
            **dict(zip(ADDS_TO, governed, strict=True)),
        }


async def _through_the_path(
    memory: Memory, dispatcher: Dispatcher, token: str, tool: str, arguments: Any, context: str | None = None
) -> None:
    """All that the server does for `callTool`, from the token to the committed outcome."""
    caller = await tokens.authenticate(memory, token)
    request = request_for(memory, caller.agent, secrets.token_hex(16), [tool, arguments, context])
    write = await permit_call(memory, caller.agent, None, request, context, caller.audiences, caller.latest)
    _check((await dispatcher.call(write, tool, arguments)).call.status == "succeeded")


def _check(succeeded: bool) -> None:
    if not succeeded:
        raise TenureError("A call failed, so its time means nothing.")


async def calls(endpoint: Endpoint, url: str, token: str, folder: Path, rounds: int) -> dict[str, list[float]]:
    async with _rows(endpoint, url, token, folder) as rows:
        times: dict[str, list[float]] = {name: [] for name in rows}
        for _ in range(WARM_UP_ROUNDS + rounds):
            for name, work in rows.items():
                for _ in range(BLOCK):
                    started = time.perf_counter()
                    await work()
                    times[name].append(1000 * (time.perf_counter() - started))
                if name in ADDS_TO:
                    await asyncio.sleep(SETTLE_SECONDS)
    return {name: taken[WARM_UP_ROUNDS * BLOCK :] for name, taken in times.items()}


def report(verdict: list[float], times: dict[str, list[float]]) -> bool:
    """True if both targets are met."""
    met = median(verdict) < VERDICT_MS
    print("| | Median, ms | p95, ms | Added, in commits |\n|---|---|---|---|")
    for name, taken in {f"A verdict at {POLICIES} policies": verdict, **times}.items():
        added = ""
        if name in ADDS_TO:
            bare, judged = ADDS_TO[name]
            commits = (median(taken) - median(times[bare])) / median(times[COMMIT])
            added, met = f"{commits:.1f}", met and (commits <= COMMITS or not judged)
        print(f"| {name} | {median(taken):.2f} | {quantiles(taken, n=20)[-1]:.2f} | {added} |")
    word = "Met" if met else "Missed"
    print(f"\nTargets: a verdict under {VERDICT_MS:g} ms, the path at most {COMMITS} commits. {word}.")
    return met


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.calls", description=__doc__)
    parser.add_argument("--rounds", type=int, default=16, help=f"of {BLOCK} calls for each row")
    rounds = max(1, parser.parse_args().rounds)
    verdict = verdicts()
    with (
        tempfile.TemporaryDirectory(prefix="tenure-calls-") as name,
        servers.running(Path(name, "neo4j"), Settings.read().cache) as endpoint,
        servers.serving(endpoint) as (url, token),
    ):
        times = uvloop.run(calls(endpoint, url, token, Path(name), rounds))
    return int(not report(verdict, times))


if __name__ == "__main__":
    sys.exit(main())
