"""Whether a document is a decision record. A status alone is not enough: runbooks and tickets have one too."""

import re
from collections.abc import Set
from pathlib import PurePosixPath

from tenure.ingest.decision_records.identity import Identity, numbered, stands_for_folder, stem_of
from tenure.ingest.decision_records.parts import Role
from tenure.ingest.decision_records.status import lists_choices
from tenure.ingest.document import Document
from tenure.ingest.formats.markup import words

_INDEXES = frozenset({"readme", "index", "toc", "contents", "summary", "changelog", "contributing", "process"})
_TEMPLATE = re.compile(
    r"(?:(?:(?:.* )?(?:m?adr|rfc)|[a-z][ei]p)(?: \d+| n+| x+)? |(?:\d+|n+|x+|yyyymmdd|yyyy mm dd) )?"
    r"(?:(?:architect\w+ )?decision (?:record )?)?(?:template|skeleton)"
    r"(?: (?:bare|minimal|full|short|long|m?adr|rfc|nygard|v?\d+))*"
)
_UNNUMBERED = re.compile(r"(?:[a-z]{2,4} )?(?:n{3,}|x{3,}|yyyymmdd)(?: .*)?")
_PLACEHOLDER = re.compile(r"\[[^\[\]]*\]|\{.*\}|<[^<>]*>|(?i:(?:short |decision )?title(?: here| of the \w+)?)")
_KIND = re.compile(r"(?:m?adr|rfc|rfd|kep)s?|(?:architect\w+ |design |technical )?decisions?(?: records?| log)?")
_LIST = re.compile(
    r"adrs|rfcs|(?:architect\w+ |design )?decision(?:s| records| log| register)|(?:adr|rfc) (?:index|log)"
)
_VERDICT = re.compile(r"\b(?:accepted|rejected|proposed|withdrawn|super[sc]eded|decided)\b")
_PROGRESS = re.compile(r"(?:open|closed|done|to ?do|in progress|blocked|resolved|fixed|backlog|new|complete\w*)\b")
_TABLES = frozenset({".csv", ".tsv", ".xlsx", ".json", ".jsonl", ".ndjson"})
# What tickets, minutes and reports have, as a field or a heading.
_OTHER_PART = re.compile(
    r"assignees?|assigned to|reporter|reported by|severity|story points|sprint|steps to reproduce|attendees|agenda"
)
_OTHER_KIND = re.compile(
    r"bug|task|ticket|story|epic|issue|meeting(?: notes)?|minutes|runbook|incident|post ?mortem|project|journal"
)
_ARGUMENTS = frozenset({Role.CONTEXT, Role.OPTIONS, Role.COMPARISON, Role.CONSEQUENCES})
_PROPOSALS = frozenset({Role.ABSTRACT, Role.BACKGROUND, Role.PROPOSAL, Role.OPTIONS})


def is_prose(key: str, document: Document) -> bool:
    """Mail, chat and tables may quote a record, or list many."""
    is_message = document.inbound or {"from", "to", "subject"} <= document.fields.keys()
    is_spoken = any(section.message or section.speaker for section in document.sections)
    return not (is_message or is_spoken or PurePosixPath(key).suffix.lower() in _TABLES)


def is_template_or_index(key: str, document: Document, identity: Identity, title: str, status: str) -> bool:
    name, heading = words(stem_of(key)), words(document.title or "")
    # A record whose author left the template's status in place has a number of its own.
    unfilled = not identity.number and (status.startswith("{") or lists_choices(status))
    if unfilled or _PLACEHOLDER.fullmatch(title) or any(map(_TEMPLATE.fullmatch, (name, heading))):
        return True
    if identity.number is not None:
        return False
    listed = sum(numbered(part.title)[0].is_of_decisions for part in document.outline)
    return bool(
        name in _INDEXES
        or listed > 1
        or any(_LIST.fullmatch(one) or _UNNUMBERED.fullmatch(one) for one in (name, heading))
        or (stands_for_folder(key) and (_KIND.fullmatch(name) or not status))
        or words(PurePosixPath(key).parent.name) in ("template", "templates")
    )


def is_decision(key: str, document: Document, identity: Identity, roles: Set[Role], status: str) -> bool:
    """`roles` are those of the parts that have text."""
    kinds = [words(document.fields.get(name, "")) for name in ("type", "kind", "category")]
    names = [*map(words, PurePosixPath(key).parts[:-1]), *kinds, *words(identity.series or "").split()]
    names.append(words(re.split(r":| [-–—] ", document.title or "")[0]))
    declared = identity.in_header or any(_KIND.fullmatch(name) for name in names)
    has_number = identity.number is not None and (identity.series is None or identity.is_of_decisions)
    argued = len(roles & _ARGUMENTS)
    is_complete = status and Role.DECISION in roles and argued
    if not (identity.is_of_decisions or is_complete) and _is_of_another_kind(document, kinds):
        return False
    if not status:
        if Role.DECISION in roles:
            return declared or argued > 0
        if Role.OUTCOME in roles and (argued > 1 or (argued > 0 and declared)):
            return True
        return identity.is_of_decisions and len(roles & _PROPOSALS) > 1
    if declared or Role.DECISION in roles or argued > 1:
        return True
    is_proposal = len(roles & _PROPOSALS) > 1 and bool({"superseded by", "replaces"} & document.fields.keys())
    signs = (argued, _VERDICT.search(words(status)), identity.is_of_decisions, has_number or Role.DECIDERS in roles)
    is_work = _PROGRESS.match(words(status)) and not identity.is_of_decisions
    return is_proposal or (sum(map(bool, signs)) > 1 and not is_work)


def _is_of_another_kind(document: Document, kinds: list[str]) -> bool:
    parts = [*document.fields, *(words(heading.title) for heading in document.outline)]
    return any(map(_OTHER_KIND.fullmatch, kinds)) or any(map(_OTHER_PART.fullmatch, parts))
