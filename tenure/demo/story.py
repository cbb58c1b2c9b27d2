"""What the demo asks, through the public SDK. Every finding that it prints is read from an answer."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from rich.text import Text

from tenure import Client, Context, Decision, Fact, Item, ItemKind, SetupError
from tenure.demo.page import Page

COMPANY = Path(__file__).parent / "wrenfield"
SPACE = "wrenfield"
BUDGET = 200


def remember(page: Page, mem: Client) -> None:
    """Store the company's files, its chat and what it knows of its services."""
    with page.waiting("Reading the company's records"):
        records = mem.ingest(COMPANY / "decisions", collection="decisions", space=SPACE)
        handbook = mem.ingest(COMPANY / "handbook", collection="handbook", space=SPACE)
        chat = mem.add_conversation("ops-chat", json.loads((COMPANY / "chat.json").read_bytes()), space=SPACE)
        for report in (records, handbook, chat):
            for problem in (*report.failed, *report.skipped):
                raise SetupError(f"The demo could not store {problem.key}: {problem.reason} Install Tenure again.")
        facts = [
            mem.assert_fact(tuple(subject), predicate, tuple(object), valid_from="2024-01-08", space=SPACE)
            for subject, predicate, object in json.loads((COMPANY / "facts.json").read_bytes())
        ]
    page.say(
        f"Stored {records.added} decision records, {handbook.added} handbook pages, "
        f"{chat.added} chat messages and {len(facts)} facts."
    )
    page.aside(f"Each context below is asked for with a budget of {BUDGET} tokens.")


def changed_decision(page: Page, mem: Client) -> None:
    """Ask one question twice: today, and before the answer changed."""
    task = "Which queue do background jobs go on?"
    page.heading("1. What was decided, now and then")
    for as_of in (None, "2024-06-01"):
        context = mem.context(task, BUDGET, as_of=as_of)
        page.call(f'mem.context("{task}", as_of="{as_of}")' if as_of else f'mem.context("{task}")')
        shown = _of_kind(context, ItemKind.DECISION)
        page.rows(_decision_row(number, item, mem.get(item.id, as_of=as_of)) for number, item in shown)
        page.aside(_share(context, shown, "decisions"))


def two_hops(page: Page, mem: Client) -> None:
    """Ask about one service, and look among the context's facts for one that only the graph could have led to."""
    service = "checkout"
    task = f"Plan a load test of {service}"
    page.heading("2. What the task did not mention")
    context = mem.context(task, BUDGET)
    page.call(f'mem.context("{task}")')
    shown = _of_kind(context, ItemKind.FACT)
    page.rows((Text(number, "dim"), item.text) for number, item in shown)
    page.aside(_share(context, shown, "facts"))
    facts = [fact for _, item in shown if isinstance(fact := mem.get(item.id), Fact)]
    for near in facts:
        for far in facts:
            if near.subject.name == service and near.object and near.object.id == far.subject.id and far.object:
                page.say(f"Two hops: {service} → {far.subject.name} → {far.object.name}.")
                if _words(task).isdisjoint(_words(far.text)):
                    page.say(f'"{far.text}" shares no word with the task.')


def failed_call(page: Page, mem: Client) -> None:
    """One agent follows the handbook to a file that is not in its workspace. Then another gets a like task."""
    page.heading("3. One agent acts")
    with _agent(mem, "day-shift") as day:
        task, arguments = "Renew the gateway certificate", {"path": "certs/gateway.conf"}
        context = day.context(task, BUDGET)
        page.call(f'ctx = day_shift.context("{task}")')
        page.rows((Text(number, "dim"), item.text) for number, item in _numbered(context)[:1])
        call = day.call_tool("fs.read", arguments, context=context)
        page.call(f'day_shift.call_tool("{call.tool}", {json.dumps(call.arguments)}, context=ctx)')
        page.rows([(Text(call.status, "red" if call.error else "green"), call.error or str(call.result))])

    page.heading("4. The next agent starts from there")
    with _agent(mem, "night-shift") as night:
        task = "Replace the expiring TLS certificate"
        page.call(f'night_shift.context("{task}")')
        context = night.context(task, BUDGET)
        page.prompt(context)
        for number, item in _numbered(context):
            if item.id == call.id:
                page.say(f"Item {number} is {call.agent}'s {call.status} call, which Tenure recorded by itself.")


def next_steps(page: Page) -> None:
    page.heading("Go on with your own records")
    page.rows(
        [
            (Text("tenure ingest docs/adr", "cyan"), "remember a folder"),
            (Text('tenure context "your task"', "cyan"), "get a prompt with citations"),
            (Text("from tenure import Client", "cyan"), "do the same in Python"),
            (Text("tenure stop", "cyan"), "end the server that these start"),
        ]
    )
    page.aside("In a checkout, `tenure` is `./run`. The demo's own server and home are gone.")


def _agent(mem: Client, name: str) -> Client:
    return Client(mem.url, token=mem.add_agent(name, write=SPACE, tools="fs.*").token)


def _numbered(context: Context) -> list[tuple[str, Item]]:
    """Each item with the mark that it has in the prompt."""
    return [(f"[{number}]", item) for number, item in enumerate(context.items, 1)]


def _of_kind(context: Context, kind: ItemKind) -> list[tuple[str, Item]]:
    return [(number, item) for number, item in _numbered(context) if item.kind == kind]


def _share(context: Context, shown: Sequence[object], what: str) -> str:
    return f"  The {what} in the context: {len(shown)} of {len(context.items)} items in {context.tokens} tokens."


def _decision_row(number: str, item: Item, decision: object) -> tuple[Text, Text, str, Text]:
    assert isinstance(decision, Decision)
    status = Text("in force", "green") if decision.in_force else Text(decision.status, "yellow")
    title = Text(decision.title)
    for successor in decision.superseded_by:
        title.append(f"\n→ {successor.title}", "dim")
    return Text(number, "dim"), status, f"{item.at:%Y-%m-%d}" if item.at else "", title


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))
