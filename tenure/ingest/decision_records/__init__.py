"""Decision records in any house style. docs/decision-records.md has the rules."""

import re
from dataclasses import dataclass
from datetime import datetime

from tenure.ingest.decision_records import claims
from tenure.ingest.decision_records.alternatives import list_alternatives
from tenure.ingest.decision_records.content import SUMMARY_LENGTH, opening, summarise
from tenure.ingest.decision_records.dating import read_dates
from tenure.ingest.decision_records.header import (
    clipped,
    stated_texts,
    title_tags,
    with_block_fields,
    without_status_tag,
)
from tenure.ingest.decision_records.identity import Identity, identify, stem_of, without_number
from tenure.ingest.decision_records.links import Link, Links, Reference, resolve_links
from tenure.ingest.decision_records.parts import Part, Role, read_parts
from tenure.ingest.decision_records.recognition import is_decision, is_prose, is_template_or_index
from tenure.ingest.decision_records.references import read_references
from tenure.ingest.decision_records.status import current, final_step, is_partly_superseded, lists_choices, read_steps
from tenure.ingest.decision_records.y_statements import find_y_statement
from tenure.ingest.document import Document
from tenure.ingest.formats.fields import read_fields
from tenure.ingest.formats.layout import blank
from tenure.ingest.formats.markup import people, words
from tenure.ontology.vocabulary import DecisionStatus, Succession

__all__ = ["Link", "Links", "Record", "read_record", "resolve_links"]

_STATUS_TEXT_LENGTH = 200
_PARAGRAPH_LENGTH = 4000
_UNDECIDED = re.compile(
    r"(?:chosen option )?(?:tb[dc]|todo|pending|undecided|to be (?:decided|determined)|not yet|no decision)\b"
)


@dataclass(frozen=True)
class Record:
    title: str
    status: DecisionStatus
    status_text: str | None
    at: datetime | None
    authors: tuple[str, ...]
    deciders: tuple[str, ...]
    summary: str
    alternatives: tuple[str, ...]
    label: str | None
    links: Links
    #: When it was proposed, and when it ceased to hold, where the record says so.
    proposed_at: datetime | None = None
    ended_at: datetime | None = None
    #: What was not understood, in sentences for the user.
    warnings: tuple[str, ...] = ()


def read_record(key: str, document: Document) -> Record | None:
    """The decision that the document records, or None where it is something else."""
    if not is_prose(key, document):
        return None
    document = with_block_fields(clipped(document))
    prose = blank(document.text, document.literals).replace("\xa0", " ")
    parts = read_parts(document, prose)
    stated = stated_texts(document, parts, prose)
    if statement := find_y_statement(prose):
        stated = {Role.CONTEXT: "", Role.DECISION: statement.decision} | stated
    written, identity, title = stated.get(Role.STATUS, ""), identify(key, document), _title(key, document)
    if is_template_or_index(key, document, identity, title, written):
        return None
    if not is_decision(key, document, identity, stated.keys(), written):
        return None

    fields = read_fields(written) | document.fields
    references, unread = _references(document, fields, written, prose, parts, identity)
    status, line, doubts = _status(stated, identity, references)
    dates = read_dates(key, document, fields, stated, status)
    decision = stated.get(Role.DECISION) or stated.get(Role.OUTCOME, "")
    is_one_sentence = statement and not any(part.role is Role.DECISION for part in parts)
    return Record(
        title=title,
        status=status,
        status_text=line[:_STATUS_TEXT_LENGTH] or None,
        at=dates.at,
        authors=document.authors or people(_first_paragraph(stated.get(Role.AUTHORS, ""))),
        deciders=people(_first_paragraph(stated.get(Role.DECIDERS, ""))),
        summary=opening(decision, SUMMARY_LENGTH) if is_one_sentence else summarise(document, parts, status),
        alternatives=list_alternatives(prose, parts, decision) or (statement.neglected if statement else ()),
        label=identity.label,
        links=Links(
            series=words(identity.series or "") or None,
            number=identity.number,
            name=words(title) or None,
            references=_settled(references, status),
            partly=is_partly_superseded(line) and " by " not in f"{words(line)} ",
            ended=status is DecisionStatus.SUPERSEDED,
        ),
        proposed_at=dates.proposed_at,
        ended_at=dates.ended_at,
        warnings=(*doubts, *dates.warnings, *unread),
    )


def _title(key: str, document: Document) -> str:
    heading = without_status_tag(document.title or "")
    title = without_status_tag(without_number(heading))
    return title or heading or re.sub(r"[-_]+", " ", without_number(stem_of(key))) or key


def _references(
    document: Document, fields: dict[str, str], status: str, prose: str, parts: list[Part], identity: Identity
) -> tuple[tuple[Reference, ...], tuple[str, ...]]:
    sections = {
        words(part.title): _first_paragraph(prose[part.start : part.own_end].strip())
        for part in parts
        if part.role is Role.SUCCESSION
    }
    # Front matter may give the status, and a section of that name the successor.
    section = next((prose[part.start : part.end] for part in parts if part.role is Role.STATUS and not part.nested), "")
    section = "" if section.split()[:3] == status.split()[:3] else _first_paragraph(section.strip())
    found = [*claims.in_fields(fields), *claims.in_fields(sections)]
    for text in (status, section, *title_tags(document.title or "")):
        found += () if lists_choices(text) else claims.in_status(text, identity)
    # A formal process has headers for succession. What its prose says of other proposals is discussion.
    if not identity.in_header or identity.series == "ADR":
        found += claims.in_prose(prose, parts, identity)
    return read_references(found, document, prose)


def _status(
    stated: dict[Role, str], identity: Identity, references: tuple[Reference, ...]
) -> tuple[DecisionStatus, str, list[str]]:
    """The status, the line that gives it, and any warning."""
    written = stated.get(Role.STATUS, "")
    successions = {one.relation for one in references if one.incoming and (not one.in_prose or not written)}
    if not written:
        outcome = stated.get(Role.DECISION) or stated.get(Role.OUTCOME)
        if Succession.SUPERSEDES in successions:
            return DecisionStatus.SUPERSEDED, "", []
        if outcome is None:
            return DecisionStatus.UNKNOWN, "", ["The record states no status, so it is not in force."]
        return DecisionStatus.PROPOSED if _UNDECIDED.match(words(outcome[:200])) else DecisionStatus.ACCEPTED, "", []
    steps = [] if lists_choices(written) else read_steps(written, words(identity.series or ""))
    if not steps:
        line = (current(written).strip() or written).splitlines()[0].strip()
        warning = (
            f"The status {line[:80]!r} is not understood. It is kept as written, and the decision is not in force. "
            "Write proposed, accepted, rejected, withdrawn, superseded or deprecated."
        )
        return DecisionStatus.UNKNOWN, line, [warning]
    step = final_step(steps)
    # "Superseded by ADR 9, for mobile clients only"
    in_part = Succession.PARTLY_SUPERSEDES in successions and Succession.SUPERSEDES not in successions
    if in_part and step.status is DecisionStatus.SUPERSEDED and " by " in words(step.line):
        return DecisionStatus.ACCEPTED, step.line, []
    return step.status, step.line, []


def _settled(references: tuple[Reference, ...], status: DecisionStatus) -> tuple[Reference, ...]:
    """In a superseded record that names no other successor, "this approach is superseded by…" means all of it."""
    is_named = any(one.incoming and one.relation is Succession.SUPERSEDES for one in references)
    if status is not DecisionStatus.SUPERSEDED or is_named:
        return references
    return tuple(
        one.model_copy(update={"relation": Succession.SUPERSEDES})
        if one.incoming and one.in_prose and one.relation is Succession.PARTLY_SUPERSEDES
        else one
        for one in references
    )


def _first_paragraph(text: str) -> str:
    return re.split(r"\n\s*\n(?![-*] )", text[:_PARAGRAPH_LENGTH], maxsplit=1)[0]
