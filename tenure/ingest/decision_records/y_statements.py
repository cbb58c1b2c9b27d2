"""A decision in one sentence: "In the context of…, facing…, we decided for… and neglected…, to achieve…"."""

import re
from dataclasses import dataclass

_OPENING = re.compile(r"^[-*_>\"“ ]{0,8}in the context of[*_: ]*+(?![<{\[])", re.IGNORECASE | re.MULTILINE)
_DECIDED = re.compile(r"[*_]{0,2}\bwe(?: have)? decided\b", re.IGNORECASE)
_MARKER = re.compile(r"\b(?:facing|to achieve|accepting)\b", re.IGNORECASE)
_NEGLECTED = re.compile(
    r"\b(?:neglect(?:ed|ing)|and (?:decided )?against|and (?:rejected|discarded|not for))\b[*_:]*"
    r"(?P<options>.*?)(?:[*_]*\b(?:to achieve|accepting|because)\b|\.\s|\.?\Z)",
    re.IGNORECASE | re.DOTALL,
)
_LENGTH = 4000


@dataclass(frozen=True)
class YStatement:
    """`decision` is the text from "we decided" on."""

    decision: str
    neglected: tuple[str, ...]


def find_y_statement(prose: str) -> YStatement | None:
    opening = _OPENING.search(prose)
    if opening is None:
        return None
    text = re.split(r"\n(?:#|-{3})", prose[opening.start() : opening.start() + _LENGTH])[0]
    decided = _DECIDED.search(text)
    if decided is None or len({marker.lower() for marker in _MARKER.findall(text)}) < 2:
        return None
    decision = re.split(r"(?<=\.)\s*\n\s*\n", text[decided.start() :])[0].strip()
    neglected = _NEGLECTED.search(decision)
    listed = re.sub(r"\([^()]*\)", "", neglected["options"]) if neglected else ""
    separator = r";|\n\s*[-*] " if re.search(r";|\n\s*[-*] ", listed.strip(" \n-*")) else r",|\s(?:and|or)\s"
    options = (
        re.sub(r"^(?:and|or) ", "", " ".join(one.split()).strip(" ,*_->")) for one in re.split(separator, listed)
    )
    return YStatement(decision, tuple(filter(None, options)))
