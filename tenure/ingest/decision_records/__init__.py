"""Decision records in any house style. docs/decision-records.md has the rules."""

import re
from dataclasses import dataclass
from datetime import datetime

from tenure.ingest.decision_records.content import list_alternatives, summarise
from tenure.ingest.decision_records.identity import identify, stem_of, without_number
from tenure.ingest.decision_records.links import Link, Links, resolve_links
from tenure.ingest.decision_records.parts import Part, Role, read_parts
from tenure.ingest.decision_records.recognition import is_decision, is_template_or_index
from tenure.ingest.decision_records.references import read_references
from tenure.ingest.decision_records.status import is_partly_superseded, read_status
from tenure.ingest.document import Document
from tenure.ingest.formats.dates import find_date
from tenure.ingest.formats.fields import read_fields
from tenure.ingest.formats.layout import blank
from tenure.ingest.formats.markup import people, words
from tenure.ontology.vocabulary import DecisionStatus

__all__ = ["Link", "Links", "Record", "read_record", "resolve_links"]

_RESOLUTION_FIELDS = re.compile(
    r"resolution|(?:date )?(?:decided|accepted|approved|resolved)(?: on| at| date)?"
    r"|(?:decision|resolution|approval) date"
)
_SETTLED = (DecisionStatus.ACCEPTED, DecisionStatus.REJECTED, DecisionStatus.WITHDRAWN)
# A section that is called "Status" may go on to other things.
_STATUS_LENGTH = 2000
_STATUS_TEXT_LENGTH = 200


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
    prose = blank(document.text, document.literals).replace("\xa0", " ")
    parts = read_parts(document, prose)
    stated = _stated(document, parts, prose)
    written = stated.get(Role.STATUS, "")[:_STATUS_LENGTH]
    identity = identify(key, document)
    title = _title(key, document)
    if is_template_or_index(key, document, title, written):
        return None
    if not is_decision(key, document, identity, stated.keys(), written):
        return None

    status, line = read_status(written) if written else (_implied_status(stated), "")
    fields = read_fields(written) | document.fields
    # A formal process has headers for succession. What its prose says of other proposals is discussion.
    references = read_references(fields, written, "" if identity.in_header else prose)
    return Record(
        title=title,
        status=status,
        status_text=line[:_STATUS_TEXT_LENGTH] or None,
        at=_resolved(fields, status, line)
        or document.at
        or find_date(stated.get(Role.DATE) or fields.get("date") or stem_of(key)[:10]),
        authors=document.authors or people(_first_paragraph(stated.get(Role.AUTHORS, ""))),
        deciders=people(_first_paragraph(stated.get(Role.DECIDERS, ""))),
        summary=summarise(document, parts, status),
        alternatives=list_alternatives(prose, parts),
        label=identity.label,
        links=Links(
            series=words(identity.series or "") or None,
            number=identity.number,
            name=words(title) or None,
            references=references,
            partly=is_partly_superseded(line) and " by " not in f"{words(line)} ",
        ),
    )


def _stated(document: Document, parts: list[Part], prose: str) -> dict[Role, str]:
    """The text that the record gives for each role, in a field or else in a part."""
    stated: dict[Role, str] = {}
    for role in (Role.STATUS, Role.DECIDERS):
        values = (value for name, value in document.fields.items() if re.fullmatch(role.value, name))
        if value := next(filter(None, values), ""):
            stated[role] = value
    for part in parts:
        if part.role and (text := prose[part.start : part.end].strip()):
            stated.setdefault(part.role, text)
    return stated


def _title(key: str, document: Document) -> str:
    heading = document.title or ""
    return without_number(heading) or heading or re.sub(r"[-_]+", " ", without_number(stem_of(key))) or key


def _implied_status(stated: dict[Role, str]) -> DecisionStatus:
    outcome = words((stated.get(Role.DECISION) or stated[Role.OUTCOME])[:200])
    is_open = re.match(r"(?:chosen option )?(?:tb[dc]|todo|pending|undecided|to be decided|not yet)\b", outcome)
    return DecisionStatus.PROPOSED if is_open else DecisionStatus.ACCEPTED


def _resolved(fields: dict[str, str], status: DecisionStatus, line: str) -> datetime | None:
    values = [value for name, value in fields.items() if _RESOLUTION_FIELDS.fullmatch(name)]
    # The date in "Superseded on…" is when the decision ended, and one in a link is another record's.
    if status in _SETTLED:
        values.append(re.split(r"(?i)\[|super[sc]ed|amend|extend|until|review", line)[0])
    return next(filter(None, map(find_date, values)), None)


def _first_paragraph(text: str) -> str:
    return re.split(r"\n\s*\n(?![-*] )", text, maxsplit=1)[0]
