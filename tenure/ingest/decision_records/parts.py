"""The named parts of a record, whether headings or labels ("**Decision:**") mark them."""

import re
from dataclasses import dataclass
from enum import Enum

from tenure.ingest.document import Document, Heading
from tenure.ingest.formats.markup import words


class Role(Enum):
    """What a part is for. The value matches its name, as lower-case words."""

    STATUS = r"(?:current |decision |adr |document |rfc )?(?:status|statut|estado)|state"
    STATUS_LOG = r"status (?:history|log|changes|updates)"
    HISTORY = r"change ?log|(?:revision |change |document |decision )?history|revisions"
    SUCCESSION = r"(?:partly |partially )?(?:super[sc]edes|(?:super[sc]eded|replaced|amended) by|replaces|amends)"
    DATE = r"(?:decision )?date|datum|fecha"
    AUTHORS = r"author(?:s| s)?"
    DECIDERS = r"deciders?|decision (?:makers?|owners?)|decided by|approvers?|approved by"
    DECISION = (
        r"(?:the |our |final |proposed |architecture )?decision(?: outcome| made| taken| summary| statement)?"
        r"(?: (?:and )?(?:rationale|justification|consequences))?|chosen (?:option|solution|approach)"
        r"|what we decided|entscheidung|décision|decisión"
    )
    #: Minutes and plans have these too.
    OUTCOME = r"decisions|outcome|resolution|conclusion|recommendation"
    ABSTRACT = r"abstract|summary|executive summary|tl dr|what"
    PROPOSAL = r"proposal|(?:proposed )?solution|proposed (?:design|approach|changes?)"
    CONTEXT = r"context(?: (?:and )?\w+(?: statement)?)?|problem(?: statement)?|kontext|contexte|contexto"
    BACKGROUND = r"background|motivation|why|rationale|introduction|overview"
    CONSEQUENCES = r"consequences|implications|trade ?offs|konsequenzen|conséquences|consecuencias"
    OPTIONS = (
        r"(?:(?:considered|other|rejected|discarded|possible|evaluated|decision|solution) )?(?:options|alternatives?)"
        r"(?: (?:we )?(?:considered|evaluated|rejected|analysis)(?: and rejected)?)?"
        r"|(?:rejected|alternative|alternate) (?:\w+ )?"
        r"(?:ideas|proposals|suggestions|options|approaches|solutions|designs|alternatives)"
        r"|rationale and alternatives|considered and rejected|(?:solutions|approaches) considered"
    )
    COMPARISON = r"pros (?:and )?cons of the (?:options|alternatives)"
    NOTICE = (
        r"(?:\w+ )?(?:rejection|withdrawal|pronouncements?)(?: notice| note| reasons?| rationale)?|notice"
        r"|(?:reasons?|rationale) for (?:rejection|withdrawal)|(?:why )?(?:rejected|withdrawn)"
    )


_ROLE = re.compile("|".join(f"(?P<{role.name}>{role.value})" for role in Role))
_LABEL = re.compile(
    r"(?<![^\r\n])(?:[-*] )?(?:\*\*(?P<bold>[^*\r\n]{3,40}?)(?::\*\*|\*\*:|\*\*(?=[ \t]*[\r\n]))"
    r"|(?P<bare>[A-Z][\w ]{2,30})(?::|(?=[ \t]*[\r\n])))"
)
_LABEL_LEVEL = 99
_INLINE = (Role.STATUS, Role.DATE, Role.DECISION, Role.DECIDERS, Role.SUCCESSION)


@dataclass(frozen=True)
class Part:
    """Its own text runs from `start` to `own_end`, and that of the parts below it on to `end`."""

    title: str
    role: Role | None
    start: int
    own_end: int
    end: int
    children: tuple[str, ...]
    #: It lies within another part.
    nested: bool = False


def read_parts(document: Document, prose: str) -> list[Part]:
    """`prose` is the document's text with its literals blanked. Parts come outermost first."""
    marks = [_with_inline_value(heading, prose) for heading in document.outline]
    roles = {role_of(mark.title) for mark in marks}
    # Labels give a record its structure only where headings do not: below them, they are detail.
    if Role.DECISION not in roles and len(roles - {None}) < 2:
        for label in _LABEL.finditer(prose):
            title = label["bold"] or label["bare"]
            if role_of(title) not in roles | {None, Role.SUCCESSION}:
                marks.append(Heading(title, _LABEL_LEVEL, label.start(), label.end()))
        marks.sort(key=lambda mark: mark.start)
    marks.append(Heading("", 0, len(prose), len(prose)))
    parts = []
    outermost = _LABEL_LEVEL
    for index, mark in enumerate(marks[:-1]):
        outermost = min(outermost, mark.level)
        stop = next(at for at in range(index + 1, len(marks)) if marks[at].level <= mark.level)
        below = [child for child in marks[index + 1 : stop] if child.level != _LABEL_LEVEL]
        top = min((child.level for child in below), default=0)
        children = tuple(child.title for child in below if child.level == top)
        span = mark.end, marks[index + 1].start, marks[stop].start
        part = Part(mark.title, role_of(mark.title), *span, children, nested=mark.level > outermost)
        parts.append((mark.level, part))
    return [part for _, part in sorted(parts, key=lambda ranked: ranked[0])]


def role_of(title: str) -> Role | None:
    name = words(re.sub(r"\([^()]*\)|:\w+:", "", title))
    match = _ROLE.fullmatch(re.sub(r"^(?:\d+ )+", "", name))
    return Role[match.lastgroup] if match and match.lastgroup else None


def _with_inline_value(heading: Heading, prose: str) -> Heading:
    """In "## Status: Accepted", the part's text begins after the colon."""
    name, colon, value = heading.title.partition(":")
    at = prose.find(":", heading.start, heading.end)
    if colon and value and at >= 0 and role_of(name) in _INLINE:
        return Heading(name, heading.level, heading.start, at + 1)
    return heading
