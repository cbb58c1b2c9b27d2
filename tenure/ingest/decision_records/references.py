"""The records that a claim names: by link, number, slug or title."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from urllib.parse import quote, unquote

from tenure.ingest.decision_records.claims import Claim, weakened
from tenure.ingest.decision_records.identity import (
    HOUSE_SERIES,
    NUMBER,
    SERIES,
    names_a_file,
    numbered,
    stem_of,
    without_number,
)
from tenure.ingest.decision_records.links import Reference
from tenure.ingest.decision_records.status import PARTLY
from tenure.ingest.document import Document
from tenure.ingest.formats.dates import find_dates
from tenure.ingest.formats.markup import plain, words

_TARGET = re.compile(
    r"\[\[(?P<wiki>[^\[\]|#]+)[^\[\]]*\]\]"
    r"|\[(?P<text>[^\[\]]*)\](?:\(<?(?P<url>[^()>\"]*)[^()]*\)|\[(?P<key>[^\[\]]*)\])?"
    r"|a\s[^<>]*?href=[\"'](?P<href>[^\"']+)[^<>]*>(?P<html_text>[^<>]*)</a>"
    r"|:(?:doc|ref):`(?:[^`<]*<)?(?P<doc>[^`>]+)>?`"
    r"|`(?P<rst_text>[^`<]*)<(?P<rst_url>[^`>]+)>`__?"
    r"|[`\"]?(?P<file>https?://[^\s<>]*[^\s<>.,;)\"]|[\w./-]{1,200}\.(?:md|rst|txt|html?|docx|adoc|pdf)\b"
    r"|\.{0,2}/[\w./-]*\w/?|\d{3,8}(?:-\d{2,4}){0,2}(?:-[a-z]\w*)(?:-\w+)*)[`\"]?"
    rf"|[:`\"]?(?P<cited>(?:(?:{SERIES}|(?i:decision|record))s?(?::`|[-_ #]{{0,2}}| (?i:no)\.? )"
    rf"|{HOUSE_SERIES}-){NUMBER})"
    r"(?:(?:-[a-z]\w*)+|(?:: | [-–—] )(?P<title>[A-Z][^,;.()\[\]|]{0,80}?)(?=[,;.(|\"]| and [A-Z]{2}|\s*$))?[`\"]?"
    r"|[\"“](?P<quoted>[^\"“”]{2,120})[\"”]"
)
_DEFINITION = re.compile(r"^ {0,3}\[([^\[\]\n]+)\]:[ \t]*<?([^\s>]+)", re.MULTILINE)
_WHOLE = (
    r"(?:both |all of |→ |-> )?(?:(?:the|our) (?:(?:earlier|previous|original|older|old|prior|newer|new|later) )?"
    r"(?:(?:decision|proposal|approach|record)s?,? (?:(?:made|recorded|described|taken) )?(?:in |of |from )?)?)??"
    r"(?:(?:ADR|RFC|decision) (?=\[|\"))?[*_<]*"
)
_WHOLES = (re.compile(_WHOLE), re.compile(_WHOLE.replace(")??", ")")))
_LEAD_IN = re.compile(r"(?:[\w§.*-]+ ){1,8}?(?:of|in|from) [*_<]*")
_AND = re.compile(r"[*_>]*(?: \([^()]{0,100}\))?(?:,? (?:and|&|\+) |[,;] ?|/(?=\d)| (?=\[))[*_<]*")
_BARE = re.compile(rf"#?(?P<cited>{NUMBER})(?=[,;.)/]| (?:and|&) | \(| on | [-–—·] |[*_]*$)")
_SLUG = re.compile(r"`?(?P<quoted>[a-z]\w*(?:-\w+)+)`?(?=[,;]| and |$)")
_SOME = r"(?:sections?|parts?|points?|items?|clauses?|paragraphs?|rules?|phases?|steps?|decisions?)"
_ONLY = r"(?<![-\w])only[*_]*(?=[.,;:)]| [-–—]|$)"
_IN_PART = re.compile(
    rf"[*_>]*(?: ?\((?:only\b|[^()]*?(?:\b(?:{PARTLY}|partial)\b|{_ONLY}))"
    rf"|(?:,| [-–—])? \(?[*_]*(?:but )?(?:{PARTLY}|partial|only|except|insofar|as far as|with (?:respect|regard) to"
    rf"|regarding)\b|,? (?:for|in|on) [^.;,\[\]]{{1,60}}{_ONLY})",
    re.IGNORECASE,
)
# Names a part of the other record. That of a successor still ends the whole of this one.
_PART = re.compile(rf"[*_>]*(?:['’]s\b|,? \(?(?:§|(?i:{_SOME}) (?:\d|[A-Z]\d?\b)|(?:[\w-]+ ){{1,3}}{_SOME}\)))")
_DOUBT = re.compile(
    r"[*_]*(?:\?|,? \(?(?:if|unless|provided|assuming)\b(?!.{0,30}\b(?:accepted|approved|adopted))"
    r"| ?\((?:maybe|perhaps|possibly|probably|tentative|planned|tb[cd]|\?))",
    re.IGNORECASE,
)
_NOTHING = re.compile(r"(?:n a|na|none|nothing|tb[dc]|no|null|nil|not applicable|not yet|todo)(?: .*)?|")
_PLACEHOLDER = re.compile(r"(?i)\b(?:x{3,}|n{3,}|yyyy\w*)\b|^[{<]|\d-example\.md|\blink to\b")
_LONGEST_TITLE = 14


def read_references(
    claims: Iterable[Claim], document: Document, prose: str
) -> tuple[tuple[Reference, ...], tuple[str, ...]]:
    """The references, and a warning for each field or status whose reference cannot mean a record."""
    definitions = {name.lower(): url for name, url in _DEFINITION.findall(prose)}
    references: list[Reference] = []
    warnings = []
    addresses = _addresses(document)
    for claim in claims:
        if _PLACEHOLDER.search(claim.rest[:80].removeprefix("<a ").removeprefix("<http")) or _NOTHING.fullmatch(
            words(claim.rest)
        ):
            continue
        found = list(_targets(replace(claim, rest=_with_links(claim.rest, addresses)), definitions))
        references += found
        if claim.formal and not any(map(_may_be_a_record, found)):
            warnings.append(
                f"The reference {claim.rest[:80]!r} is not understood, so it links nothing. "
                "Name a record of this collection by its link, number or title."
            )
    return tuple(dict.fromkeys(references)), tuple(dict.fromkeys(warnings))


def _addresses(document: Document) -> dict[str, str]:
    """By their words, the links of a page or a Word file, whose text does not hold their addresses."""
    found: dict[str, set[str]] = {}
    for link in document.links:
        said = document.text[link.start : link.end].strip()
        if said and "[" not in document.text[max(0, link.start - 2) : link.end] and link.target not in said:
            found.setdefault(said, set()).add(link.target)
    return {said: quote(min(targets)) for said, targets in found.items() if len(targets) == 1}


def _with_links(rest: str, addresses: dict[str, str]) -> str:
    present = sorted((said for said in addresses if said in rest), key=len, reverse=True)
    if not present:
        return rest
    pattern = rf"(?<![\w\[-])(?:{'|'.join(map(re.escape, present))})(?!\w)"
    return re.sub(pattern, lambda said: f"[{said[0]}]({addresses[said[0]]})", rest)


def _may_be_a_record(reference: Reference) -> bool:
    path = reference.path or ""
    return bool(
        reference.number is not None or reference.name or names_a_file(path) or not re.search(r"://.*/\d+$", path)
    )


def _targets(claim: Claim, definitions: dict[str, str]) -> Iterator[Reference]:
    """The records that are listed straight after the verb. One that is mentioned later is not its object."""
    rest = claim.rest
    base = Reference(relation=claim.relation, incoming=claim.incoming, in_prose=claim.in_prose)
    starts = (filler.end() for pattern in _WHOLES if (filler := pattern.match(rest)))
    at = next((start for start in starts if _target(rest, start, claim.formal)), None)
    if at is None and (lead := _lead_in(rest)):
        # "Superseded by the design in ADR 9" ends this record, but "supersedes the retries of ADR 2" not that one.
        at, base = lead, base if claim.incoming else _in_part(base)
    if at is None:
        yield from _by_title(base, rest, definitions) if claim.formal else ()
        return
    series = None
    while target := _target(rest, at, claim.formal or series is not None):
        if _DOUBT.match(rest, target.end()):
            return
        partly = _IN_PART.match(rest, target.end()) or (not claim.incoming and _PART.match(rest, target.end()))
        reference = _reference(_in_part(base) if partly else base, target, definitions)
        if target.re is _BARE:
            reference = reference.model_copy(update={"series": series})
        yield reference
        series = reference.series
        gap = _AND.match(rest, target.end())
        # In "replaces ADR 2, and ADR 3 still holds", the second begins a clause.
        following = _target(rest, gap.end(), True) if gap else None
        if not gap or (following and re.match(r" (?:is|are|was|has|still|stays?|remains?)\b", rest[following.end() :])):
            return
        at = gap.end()


def _target(rest: str, at: int, formal: bool) -> re.Match[str] | None:
    if any(
        date.start == 0 and not rest[at + date.end : at + date.end + 1].strip(" .,;)")
        for date in find_dates(rest[at : at + 30])
    ):
        return None
    return _TARGET.match(rest, at) or (_BARE.match(rest, at) or _SLUG.match(rest, at) if formal else None)


def _lead_in(rest: str) -> int | None:
    at = 0
    while at < 100 and (lead := _LEAD_IN.match(rest, at)):
        at = lead.end()
        if _TARGET.match(rest, at):
            return at
    return None


def _by_title(base: Reference, rest: str, definitions: dict[str, str]) -> Iterator[Reference]:
    if re.search(rf"(?i)\b(?:{PARTLY}|partial)\b", rest):
        base = _in_part(base)
    # "Use a queue (ADR 7)"
    if (bracket := rest.find(" (")) > 0 and (target := _TARGET.match(rest, bracket + 2)):
        yield _reference(base, target, definitions)
        return
    end = next((date.start for date in find_dates(rest) if date.start), len(rest))
    title = re.sub(r"(?: \([^()]*\)?| on| as of)?\W{0,6}$", "", rest[:end]).strip(" \"'“”.")
    for one in dict.fromkeys([title, *re.split(r"[;,] (?=[A-Z])", title)]):
        if 0 < len(one.split()) <= _LONGEST_TITLE and not rest.endswith("?"):
            yield _named(base, one)


def _in_part(reference: Reference) -> Reference:
    return reference.model_copy(update={"relation": weakened(reference.relation)})


def _reference(base: Reference, target: re.Match[str], definitions: dict[str, str]) -> Reference:
    found = target.groupdict()
    if cited := found.get("cited"):
        label = re.sub(r"s?(?::`|(?i: no\.? )|[-_ #]*)(?=\d+(?:-\d+)?$)", "-", cited, count=1).strip("-")
        return _named(base, f"{label}: {found.get('title') or ''}")
    if quoted := found["quoted"]:
        return _named(base, quoted)
    text = found["text"] or found["rst_text"] or found["html_text"] or ""
    written = next(filter(None, (found[name] for name in ("url", "rst_url", "href", "file", "wiki", "doc"))), "")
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
    text = plain(text).removeprefix("#")
    identity = numbered(text)[0]
    if identity.number is None and re.fullmatch(r"\d{1,4}(?:-\w+){2,}", text):
        identity = numbered(text, certain=True)[0]
    clues = {
        "series": words(identity.series or "") or None,
        "number": identity.number,
        "name": words(text if identity.number is None else without_number(text)) or None,
    }
    return base.model_copy(update=clues)
