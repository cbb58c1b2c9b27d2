"""The commands that state an entity, a fact or a decision."""

import json
from typing import Annotated

from typer import Argument, Option, Typer

from tenure.cli.options import EntityArgument, Evidence, Json, Space, Trust, entity_ref, entity_refs, text_or_stdin
from tenure.cli.output import show_one
from tenure.errors import InvalidInput
from tenure.sdk.client import Client


def register(app: Typer) -> None:
    app.command(rich_help_panel="Remember")(decide)
    app.command("assert", rich_help_panel="Remember")(assert_fact)
    entity = Typer(help="Add an entity.", no_args_is_help=True)
    entity.command("add")(add_entity)
    app.add_typer(entity, name="entity", rich_help_panel="Remember")


def decide(
    title: Annotated[str, Argument(help="What was decided.")],
    rationale: Annotated[str | None, Option(help="Why, or - for standard input.")] = None,
    about: Annotated[list[str] | None, Option(help="An entity, as Type:name or an id. May be repeated.")] = None,
    alternative: Annotated[list[str] | None, Option(help="One that was rejected. May be repeated.")] = None,
    decider: Annotated[list[str] | None, Option(help="A person's name, Type:name or an id. May be repeated.")] = None,
    status: Annotated[str | None, Option(help="Such as proposed or rejected. Default: accepted.")] = None,
    at: Annotated[str | None, Option(help="An ISO time. Default: now.")] = None,
    supersedes: Annotated[list[str] | None, Option(help="A decision's id. May be repeated.")] = None,
    amends: Annotated[list[str] | None, Option(help="A decision's id. May be repeated.")] = None,
    evidence: Evidence = None,
    space: Space = None,
    trust: Trust = None,
    as_json: Json = False,
) -> None:
    """Record a decision."""
    with Client() as mem:
        decision = mem.decide(
            title,
            rationale and text_or_stdin(rationale),
            about=entity_refs(about),
            alternatives=alternative,
            deciders=entity_refs(decider),
            status=status,
            decided_at=at,
            supersedes=supersedes,
            amends=amends,
            evidence=evidence,
            space=space,
            trust=trust,
        )
    show_one(decision, as_json)


def assert_fact(
    subject: EntityArgument,
    predicate: Annotated[str, Argument(help="A relation or an attribute, such as owned_by.")],
    object: Annotated[str | None, Argument(help="For a relation: an entity, as Type:name or an id.")] = None,
    value: Annotated[str | None, Option(help="For an attribute: a text or a date.")] = None,
    json_value: Annotated[str | None, Option(help="For an attribute: a number, true or false.")] = None,
    valid_from: Annotated[str | None, Option(help="An ISO time. Default: now.")] = None,
    valid_to: Annotated[str | None, Option(help="An ISO time.")] = None,
    evidence: Evidence = None,
    space: Space = None,
    trust: Trust = None,
    as_json: Json = False,
) -> None:
    """State a fact."""
    if [object, value, json_value].count(None) != 2:
        raise InvalidInput("Give one of an object, --value and --json-value.")
    if object is not None and ":" not in object and not object.startswith("ent_"):
        raise InvalidInput(f"{object!r} is not an entity. Write it as Type:name, or give it as --value.")
    try:
        said = value if json_value is None else json.loads(json_value)
    except ValueError:
        raise InvalidInput(f"--json-value takes a number, true or false, not {json_value!r}.") from None
    with Client() as mem:
        fact = mem.assert_fact(
            entity_ref(subject),
            predicate,
            object and entity_ref(object),
            value=said,
            valid_from=valid_from,
            valid_to=valid_to,
            evidence=evidence,
            space=space,
            trust=trust,
        )
    show_one(fact, as_json)


def add_entity(
    type: Annotated[str, Argument(help="Such as Person or Service.")],
    name: str,
    key: Annotated[str | None, Option(help="Tells namesakes apart.")] = None,
    alias: Annotated[list[str] | None, Option(help="Another name. May be repeated.")] = None,
    space: Space = None,
    trust: Trust = None,
    as_json: Json = False,
) -> None:
    """Add an entity, or give one more names."""
    with Client() as mem:
        show_one(mem.add_entity(type, name, key, aliases=alias, space=space, trust=trust), as_json)
