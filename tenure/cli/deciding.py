"""The commands that say what became of a decision."""

from types import SimpleNamespace
from typing import Annotated

from typer import Argument, Option, Typer

from tenure.cli.options import AsOf, Json, KnownAt, Reason, Spaces, Trust, text_or_stdin
from tenure.cli.output import show_json, show_list
from tenure.errors import InvalidInput
from tenure.sdk.client import Client
from tenure.sdk.results import Decision

DecisionId = Annotated[str, Argument(help="The decision's id.")]
At = Annotated[str | None, Option(help="An ISO time. Default: now.")]


def register(app: Typer) -> None:
    app.command(rich_help_panel="Ask")(precedents)
    decision = Typer(help="Rule on a decision, or say how it turned out.", no_args_is_help=True)
    for command in (accept, reject, withdraw, deprecate, supersede, outcome, history):
        decision.command()(command)
    app.add_typer(decision, name="decision", rich_help_panel="Put right")


def _show_table(decisions: list[Decision]) -> None:
    rows = [
        SimpleNamespace(
            **vars(one),
            verdict=one.outcome and one.outcome.verdict,
            reason=(one.outcome or one.history[-1]).reason,
        )
        for one in decisions
    ]
    show_list(rows, "id title status verdict reason", False)


def _show(decision: Decision, as_json: bool) -> None:
    return show_json(decision) if as_json else _show_table([decision])


def precedents(
    situation: Annotated[str, Argument(help="What is to be decided, or - for standard input.")],
    limit: Annotated[int, Option(help="The most decisions to list.")] = 5,
    spaces: Spaces = None,
    as_of: AsOf = None,
    known_at: KnownAt = None,
    as_json: Json = False,
) -> None:
    """List like decisions, and how they turned out."""
    with Client() as mem:
        found = mem.precedents(text_or_stdin(situation), limit, spaces=spaces, as_of=as_of, known_at=known_at)
    return show_json(found) if as_json else _show_table(found)


def accept(id: DecisionId, reason: Reason = None, at: At = None, as_json: Json = False) -> None:
    """Adopt a proposal."""
    with Client() as mem:
        _show(mem.accept_decision(id, reason=reason, at=at), as_json)


def reject(id: DecisionId, reason: Reason = None, at: At = None, as_json: Json = False) -> None:
    """Turn a proposal down."""
    with Client() as mem:
        _show(mem.reject_decision(id, reason=reason, at=at), as_json)


def withdraw(id: DecisionId, reason: Reason = None, at: At = None, as_json: Json = False) -> None:
    """Take a proposal back."""
    with Client() as mem:
        _show(mem.withdraw_decision(id, reason=reason, at=at), as_json)


def deprecate(id: DecisionId, reason: Reason = None, at: At = None, as_json: Json = False) -> None:
    """End an accepted decision that has no successor."""
    with Client() as mem:
        _show(mem.deprecate_decision(id, reason=reason, at=at), as_json)


def supersede(id: DecisionId, by: Annotated[str, Option(help="The successor's id.")], as_json: Json = False) -> None:
    """Say that another decision replaces this one."""
    with Client() as mem:
        _show(mem.supersede_decision(id, by), as_json)


def outcome(
    id: DecisionId,
    verdict: Annotated[str, Argument(help="worked, failed or mixed.")],
    reason: Reason = None,
    at: At = None,
    trust: Trust = None,
    as_json: Json = False,
) -> None:
    """Say how a decision turned out."""
    with Client() as mem:
        _show(mem.record_outcome(id, verdict, reason=reason, at=at, trust=trust), as_json)


def history(id: DecisionId, as_of: AsOf = None, known_at: KnownAt = None, as_json: Json = False) -> None:
    """List each status that a decision has had."""
    with Client() as mem:
        found = mem.get(id, as_of=as_of, known_at=known_at)
    if not isinstance(found, Decision):
        raise InvalidInput(f"{id} is not a decision. A decision's id begins with dec_.")
    show_list(found.history, "at status author reason", as_json)
