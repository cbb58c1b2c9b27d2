"""Where a record says that it supersedes, amends or extends another, or the reverse."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from urllib.parse import unquote

from tenure.ingest.decision_records.identity import (
    NUMBER,
    SERIES,
    names_a_file,
    numbered,
    stem_of,
    without_number,
)
from tenure.ingest.decision_records.links import Reference
from tenure.ingest.decision_records.status import PARTLY, current
from tenure.ingest.formats.markup import plain, words
from tenure.ingest.splitting import sentences
from tenure.ontology.vocabulary import Succession

_VERB = re.compile(
    rf"\b(?P<partly>(?:{PARTLY}) )?"
    r"(?:(?P<supersedes>sup+er?[sc]e+d|replac|obsolet|overrid(?:d(?=en))?|deprecat(?=es|ed by))"
    r"|(?P<amends>am+end|clarifi|modifi|refin|updat)|(?P<extends>extend))"
    rf"(?:e?s\b|(?P<incoming>(?:ed|en)(?P<within>,? (?:{PARTLY}),?)?(?: (?:on|in) [\w ,-]{{4,20}}?)?"
    r"[-_ *]{1,3}(?:by|with)\b))[:*_ ]*",
    re.IGNORECASE,
)
_TARGET = re.compile(
    r"\[\[(?P<wiki>[^\[\]|#]+)[^\[\]]*\]\]"
    r"|\[(?P<text>[^\[\]]*)\](?:\(<?(?P<url>[^()>\"]*)[^()]*\)|\[(?P<key>[^\[\]]*)\])?"
    r"|:(?:doc|ref):`(?:[^`<]*<)?(?P<doc>[^`>]+)>?`"
    r"|`(?P<rst_text>[^`<]*)<(?P<rst_url>[^`>]+)>`__?"
    r"|`?(?P<file>https?://[^\s<>]*[^\s<>.,;]|[\w./-]{1,200}\.(?:md|rst|txt)\b)`?"
    rf"|:?(?P<cited>(?:{SERIES}|(?i:decision|record))s?(?::`|[-_ #]{{0,2}}){NUMBER})`?"
)
_DEFINITION = re.compile(r"^ {0,3}\[([^\[\]\n]+)\]:[ \t]*<?([^\s>]+)", re.MULTILINE)
_FILLER = re.compile(r"(?:the (?:(?:earlier|previous|original) )?(?:decision (?:in|of) )?|both )?[*_<\"“]*")
_PART_OF = re.compile(r"(?:[\w-]+ ){0,4}(?:parts?|sections?|portions?|aspects?|some)(?: [\d.]+)? (?:of|in) ")
_AND = re.compile(r"(?: \([^()]{0,100}\))?[*_>]*(?:,? (?:and|&) |[,;] ?| (?=\[))[*_<]*")
_BARE = re.compile(rf"#?(?P<cited>{NUMBER})(?=[,;.)]| and |$)")
_IN_PART = re.compile(rf"[^.;\[\]]{{0,40}}?\b(?:{PARTLY}|partial|only)\b", re.IGNORECASE)
_OPENING = r"[\W_]*(?:(?:note|update|warning|nb)\b[\W\d_]*)?"
_SELF = r"this(?: (?:adr|(?:architecture )?decision(?: record)?|record|document|proposal|rfc))?"
_ADVERB = r"(?:(?:now|also|since|later|hereby|therefore|fully|completely|effectively) )?"
_BE = rf" {_ADVERB}(?:is|are|was|were|ha(?:s|ve) {_ADVERB}been) "
_ABOUT_SELF = re.compile(rf"{_OPENING}(?:{_SELF}(?:{_BE}| ){_ADVERB})?[*_]*", re.IGNORECASE)
_ABOUT_PART = re.compile(
    rf"{_OPENING}(?:th(?:is|ese)|(?:parts?|some) of this)(?: [a-z-]+){{1,4}}{_BE}{_ADVERB}[*_]*",
    re.IGNORECASE,
)
_NOTHING = frozenset({"", "n a", "na", "none", "nothing", "tbd", "no", "null"})


@dataclass(frozen=True)
class _Claim:
    """A verb, and the text after it."""

    relation: Succession
    incoming: bool
    rest: str
    #: In a field or a status, a bare number or a title is a reference. In prose it is not.
    formal: bool


def read_references(fields: dict[str, str], status: str, prose: str) -> tuple[Reference, ...]:
    definitions = {name.lower(): url for name, url in _DEFINITION.findall(prose)}
    claims = [*_in_fields(fields), *_in_status(status), *_in_prose(prose)]
    return tuple(dict.fromkeys(reference for claim in claims for reference in _targets(claim, definitions)))


def _claim(verb: re.Match[str], rest: str, formal: bool, partly: bool = False) -> _Claim:
    relation = Succession(next(name for name in ("supersedes", "amends", "extends") if verb[name]))
    if relation is Succession.SUPERSEDES and (partly or verb["partly"] or verb["within"]):
        relation = Succession.PARTLY_SUPERSEDES
    return _Claim(relation, bool(verb["incoming"]), rest.strip(), formal)


def _in_fields(fields: dict[str, str]) -> Iterator[_Claim]:
    for name, value in fields.items():
        if verb := _VERB.fullmatch(name):
            # "Updated by: Ana" and "Updates: 2" are about edits.
            formal = not re.search("updat|modifi", name)
            yield from (_claim(verb, line, formal) for line in current(value).splitlines())


def _in_status(status: str) -> Iterator[_Claim]:
    # A line is joined to the last where that one breaks off at its verb.
    for line in re.sub(r"(?i)(\bby|sedes):?\s+(?:[-*] )?", r"\1 ", current(status)).splitlines():
        line = " ".join(line.split())
        for verb, following in pairwise([*_VERB.finditer(line), None]):
            if verb and not re.search(r"(?i)\b(?:not|never|be|if|when)(?: yet)?\W*$", line[: verb.start()]):
                yield _claim(verb, line[verb.end() : following.start() if following else None], formal=True)


def _in_prose(prose: str) -> Iterator[_Claim]:
    # Link texts hold full stops ("10. Use queues") that end no sentence.
    masked = re.sub(r"\[[^\[\]]{1,200}\]", lambda link: "X" * len(link[0]), prose)
    for start, end in sentences(masked):
        sentence = " ".join(current(prose[start:end]).split())
        verb = _VERB.search(sentence)
        if verb is None or verb.start() > 120 or sentence.endswith("?"):
            continue
        subject, rest = sentence[: verb.start()], sentence[verb.end() :]
        if _ABOUT_SELF.fullmatch(subject):
            yield _claim(verb, rest, formal=False)
        elif verb["incoming"] and _ABOUT_PART.fullmatch(subject):
            yield _claim(verb, rest, formal=False, partly=True)


def _targets(claim: _Claim, definitions: dict[str, str]) -> Iterator[Reference]:
    """The records that are listed straight after the verb. One that is mentioned later is not its object."""
    rest, relation = claim.rest, claim.relation
    if part := _PART_OF.match(rest):
        rest, relation = rest[part.end() :], _weakened(relation)
    filler = _FILLER.match(rest)
    at, series, found = filler.end() if filler else 0, None, False
    while target := _TARGET.match(rest, at) or ((claim.formal or series) and _BARE.match(rest, at)):
        stated = _weakened(relation) if _IN_PART.match(rest, target.end()) else relation
        reference = _reference(Reference(relation=stated, incoming=claim.incoming), target, definitions)
        if target.re is _BARE:
            reference = reference.model_copy(update={"series": series})
        yield reference
        series, found = reference.series, True
        if not (gap := _AND.match(rest, target.end())):
            break
        at = gap.end()
    if claim.formal and not found and words(rest) not in _NOTHING:
        stated = _weakened(relation) if re.search(rf"\b(?:{PARTLY})\b", rest) else relation
        title = re.sub(r" \([^()]*\)\W*$", "", rest).strip(" \"'“”.")
        yield _named(Reference(relation=stated, incoming=claim.incoming), title)


def _weakened(relation: Succession) -> Succession:
    return Succession.PARTLY_SUPERSEDES if relation is Succession.SUPERSEDES else relation


def _reference(base: Reference, target: re.Match[str], definitions: dict[str, str]) -> Reference:
    found = target.groupdict()
    if cited := found["cited"]:
        return _named(base, re.sub(r"s?(?::`|[-_ #]*)(?=\d+$)", " ", cited, count=1).strip())
    text = found["text"] or found["rst_text"] or ""
    written = next(filter(None, (found[name] for name in ("url", "rst_url", "file", "wiki", "doc"))), "")
    url = written or definitions.get((found["key"] or text).lower(), "")
    path = unquote(re.split(r"[#?]", url.strip())[0]).replace("\\", "/").rstrip("/")
    if not path:
        return _named(base, text)
    base = base.model_copy(update={"path": path})
    if "/" not in path.removeprefix("./"):
        # The file may have been renamed since.
        by_file = _named(base, stem_of(path))
        return by_file if by_file.number is not None or not text else _named(base, text)
    # Elsewhere, another collection has numbers of its own. Only a wiki's page is known by its link's text.
    return base if names_a_file(path) or not numbered(plain(text))[0].series else _named(base, text)


def _named(base: Reference, text: str) -> Reference:
    text = plain(text)
    identity = numbered(text)[0]
    if identity.number is None and re.fullmatch(r"\d{1,4}(?:-\w+){2,}", text):
        identity = numbered(text, certain=True)[0]
    clues = {
        "series": words(identity.series or "") or None,
        "number": identity.number,
        "name": words(text if identity.number is None else without_number(text)) or None,
    }
    return base.model_copy(update=clues)
