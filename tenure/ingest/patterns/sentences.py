"""A sentence as the parser gets it: without markup or asides, and with one plain word in place of each name.

The small parser goes wrong on long and strange names, and no pattern needs to look inside one.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from tenure.ingest.document import Named, Span
from tenure.ontology.names import normalise
from tenure.ontology.terms import STOP_WORDS

STAND_IN = "Acme"

_LINK = re.compile(r"!?\[\[(?:[^\]|]*\|)?([^\]]*)\]\]|!?\[([^\]]*)\]\([^)]*\)|`([^`<]*?)\s*<[^>]*>`_+")
_CODE = re.compile(r"(?::\w+:)?(`+)(.+?)\1")
_MARKUP = re.compile(r"^(?:[-*+•] |\d{1,3}[.)] |\[[ x]\] )+|\*+|(?<!\w)_+|_+(?!\w)|\s*\([^()]*\)")
_CAPITAL = r"[A-ZÀ-ÖØ-ÞĀ-Ž]"
_NAME_WORD = rf"(?:(?:St|Mt|Dr|Mrs?|Ms|[A-Z])\.(?= )|[a-z]?{_CAPITAL}\w*(?:(?:- ?|[./]|['’](?!s\b))\w+)*[+#]*)"
_NAME = re.compile(rf"(?<![\w./-]){_NAME_WORD}(?: (?:(?:of|de|del|da|du|la|von|van|der|&) )*{_NAME_WORD})*")
_COMMON = re.compile(r"the ([a-z][\w-]+) (service|team|database|project)\b", re.IGNORECASE)
_OPENER = re.compile(
    r"\w+ly|now|today|however|since|although|though|still|yes|hi|hey|note|every|many|several"
    r"|another|thus|therefore|meanwhile|yesterday|instead|unlike|like|within|one"
)
_GENERIC = re.compile(
    r"\w+(?:al|ive|ent|ble|ed|est|ous|ful|stream|lying)|same|new|old|whole|entire|first|second|last|next|main|only"
    r"|right|wrong|target|source|default|remote|parent|web|following|existing|resulting|calling|corresponding"
)
# With the name before it, such a word names a system: "the Acme dashboard".
_SYSTEMS = ("dashboard", "proxy", "operator", "controller", "server", "gateway", "pipeline", "backend", "frontend")
# Capitals that name a kind of thing, a time or a nation's people.
_NOT_A_NAME = re.compile(
    r"(?:api|ui|url|uri|cli|sdk|id|pr|cr|crd|adr|pep|rfc|ci|os|ai|ok|vm|ip)s?|(?:mon|tues|wednes|thurs|fri|satur|sun)days?"
    r"|january|february|march|april|may|june|july|august|september|october|november|december|true|false|none|english"
    r"|(?:option|step|phase|section|figure|table|alternative|approach)\b.*"
)


@dataclass(frozen=True, slots=True)
class Setting:
    """A passage, and what is known around it. `guesses` are the types that spaCy gave, by normalised name."""

    text: str
    speaker: str | None = None
    stated: Sequence[Named] = ()
    guesses: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Thing:
    """`types` are certain: stated, or given by the sentence. A `guess` is spaCy's."""

    name: str
    types: tuple[str, ...] = ()
    guess: str | None = None
    stated: bool = False


@dataclass(frozen=True, slots=True)
class Sentence:
    """`things` are by their offsets in `text`. `topic` is what a pronoun that opens it stands for."""

    span: Span
    text: str
    things: Mapping[int, Thing]
    speaker: str | None = None
    topic: Thing | None = None


def plain(text: str, setting: Setting) -> str:
    """Code is a word only where it is a stated name."""
    known = {named.name.lower() for named in setting.stated}
    text = _LINK.sub(lambda link: link[1] or link[2] or link[3] or "", " ".join(text.split()))
    text = _CODE.sub(lambda code: code[2] if code[2].lower() in known else "something", text)
    return _MARKUP.sub("", text).strip()


def simplify(text: str, setting: Setting, kinds: Mapping[str, str]) -> tuple[str, dict[int, Thing]]:
    """`kinds` maps a noun to the type that it names, as in "the Payments team"."""
    simple, things, done = "", {}, 0
    for start, end, thing in sorted(_names(text, setting), key=lambda found: (found[0], -found[1])):
        if start < done:
            continue
        noun = re.match(r" ([a-z]+)\b", text[end:])
        if noun and (type := kinds.get(noun[1])):
            end += noun.end()
            thing = thing if thing.stated else Thing(thing.name, (type,))
        elif noun and noun[1] in _SYSTEMS and not thing.types:
            end += noun.end()
            thing = Thing(thing.name + noun[0], ("Service",))
        simple += re.sub(r"\b[Tt]he $", "", text[done:start])
        things[len(simple)] = thing
        simple, done = simple + STAND_IN, end
    return simple + text[done:], things


def _names(text: str, setting: Setting) -> Iterator[tuple[int, int, Thing]]:
    for name in dict.fromkeys(named.name for named in setting.stated):
        types = tuple(named.type for named in setting.stated if named.name == name)
        for match in re.finditer(rf"(?<![\w-]){re.escape(name)}(?: Team)?(?![\w-])", text, re.IGNORECASE):
            # A service called "Search" is not every "search".
            if not (match[0].islower() and not name.islower()) or _COMMON.match(text, max(0, match.start() - 4)):
                yield *match.span(), Thing(name, types, stated=True)
    for match in _COMMON.finditer(text):
        if (
            match[1].islower()
            and match[2].islower()
            and match[1] not in STOP_WORDS
            and not _GENERIC.fullmatch(match[1])
        ):
            yield *match.span(1), Thing(match[1])
    for match in _NAME.finditer(text):
        words = match[0].split(" ")
        while words and _is_function_word(words[0], setting, first=text.startswith(words[0])):
            words.pop(0)
        name = " ".join(words)
        start, norm = match.end() - len(name), normalise(name)
        if len(name) < 2 or _NOT_A_NAME.fullmatch(norm) or (start == 0 and not _opens_as_a_name(name, setting)):
            continue
        if text.startswith(":", match.end()):
            continue
        if len(words) > 1 and words[-1] == "Team":
            yield start, match.end(), Thing(name.removesuffix(" Team"), ("Team",))
        else:
            yield start, match.end(), Thing(name, guess=setting.guesses.get(norm))


def _is_function_word(word: str, setting: Setting, *, first: bool) -> bool:
    if len(word) > 1 and word.isupper():
        return False
    lower = word.lower()
    is_opener = first and _OPENER.fullmatch(lower) and not any(norm.startswith(lower) for norm in setting.guesses)
    return bool(is_opener) or (re.split("['’]", lower)[0] in STOP_WORDS and not re.match(r"[OD]['’]", word))


def _opens_as_a_name(name: str, setting: Setting) -> bool:
    """Any word has a capital at the start of a sentence."""
    inner = re.search(rf"[a-z,] {re.escape(name)}\b", setting.text)
    defined = re.search(rf"{re.escape(name)} ?(?:\([^()]*\) )?is an? [\w -]+ in [A-Z]", setting.text)
    return not name[1:].islower() or normalise(name) in setting.guesses or bool(inner or defined)
