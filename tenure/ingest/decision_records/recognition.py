"""Whether a document is a decision record. A status alone is not enough: runbooks and plans have one too."""

import re
from collections.abc import Set
from pathlib import PurePosixPath

from tenure.ingest.decision_records.identity import Identity, stem_of
from tenure.ingest.decision_records.parts import Role
from tenure.ingest.decision_records.status import lists_choices
from tenure.ingest.document import Document
from tenure.ingest.formats.markup import words

_INDEXES = frozenset({"readme", "index", "toc", "contents", "summary", "changelog", "contributing"})
_TEMPLATE = re.compile(
    r"(?:(?:.* )?(?:m?adr|rfc)(?: \d+| n+| x+)? |(?:\d+|n+|x+|yyyymmdd) )?(?:decision (?:record )?)?"
    r"(?:template|skeleton)(?: (?:bare|minimal|full|short|long|v?\d+))*"
)
_PLACEHOLDER = re.compile(r"\[[^\[\]]*\]|\{.*\}|<[^<>]*>|(?i:(?:short )?title)")
_KIND = re.compile(r"(?:m?adr|rfc|rfd)s?|(?:architect\w+ |design )?decisions?(?: records?| log)?")
_VERDICT = re.compile(r"\b(?:accepted|rejected|proposed|withdrawn|super[sc]eded)\b")


def is_template_or_index(key: str, document: Document, title: str, status: str) -> bool:
    name = words(stem_of(key))
    return bool(
        name in _INDEXES
        or _TEMPLATE.fullmatch(name)
        or _TEMPLATE.fullmatch(words(document.title or ""))
        or _PLACEHOLDER.fullmatch(title)
        or status.startswith("{")
        or lists_choices(status)
    )


def is_decision(key: str, document: Document, identity: Identity, roles: Set[Role], status: str) -> bool:
    """`roles` are those of the parts that have text."""
    names = [words(folder) for folder in PurePosixPath(key).parts[:-1]]
    names += [words(document.fields.get(name, "")) for name in ("type", "kind", "category")]
    names += words(identity.series or "").split()
    names.append(words(re.split(r":| [-–—] ", document.title or "")[0]))
    declared = identity.in_header or any(_KIND.fullmatch(name) for name in names)
    has_number = identity.number is not None
    argued = len(roles & {Role.CONTEXT, Role.OPTIONS, Role.COMPARISON, Role.CONSEQUENCES})
    if not status:
        if Role.DECISION in roles:
            return declared or argued > 0
        return Role.OUTCOME in roles and (argued > 1 or (argued > 0 and (declared or has_number)))
    if declared or Role.DECISION in roles or argued > 1:
        return True
    hints = (argued, has_number, Role.DECIDERS in roles, _VERDICT.search(words(status)), identity.series)
    return sum(map(bool, hints)) > 1
