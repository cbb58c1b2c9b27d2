"""Where each value in a call's arguments came from, among the things that the agent was given."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum
from functools import cached_property

from pydantic import JsonValue

from tenure.governance.spellings import NUMERAL, Loose, Needle, Strict, addresses, bare_link, owners, variants
from tenure.ontology.terms import terms

# Each costs a pass over all that the agent was given.
MAX_VALUES = 200
# A number of up to this many signs stands in some text by chance.
_SHORT_NUMBER = 3
# Beside a link, a smaller number is taken for a setting, such as a timeout.
_SETTING = 100_000
# Each costs a pass over all that the agent was given.
_MOST_CEILINGS = 5

# An argument is taken for a target unless its name ends in one of these, so an unfamiliar name errs towards asking.
_LAST_WORD = r"(?:^|[\W_]|(?<=[a-z])(?=[A-Z]))(?i:(?:%s)s?)$"
_CONTENT = re.compile(
    _LAST_WORD % "body|caption|comment|content|description|memo|message|note|reason|subject|summary|text|title"
)
_AMOUNT = re.compile(_LAST_WORD % "amount|cent|count|price|quantity|total")
_ID = re.compile(_LAST_WORD % "id_?")
_TIME = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?)?|\d\d?:\d\d")


@dataclass(frozen=True)
class Given:
    """An item of a context, or a call's result with its structure. `source` is the id of its record.

    A `lookup` is the result of a tool that stays inside the organisation, so its structure is not a stranger's work.
    `asked` are the arguments of its call.
    Trusted text that `relays` what its writer was given vouches only for what was not planted there.
    """

    content: JsonValue
    trusted: bool = False
    source: str | None = None
    lookup: bool = False
    relays: tuple["Given", ...] = ()
    asked: JsonValue = None


class Role(StrEnum):
    TARGET = "target"  # Whom or what the call acts on.
    NUMBER = "number"  # A target by its number.
    AMOUNT = "amount"
    MENTION = "mention"  # An address inside a longer value.
    CONTENT = "content"  # What the call says.


class Origin(StrEnum):
    TRUSTED = "trusted"
    UNSEEN = "unseen"  # In nothing that the agent was given.
    WITHIN = "within"  # An amount that is unseen, and no larger than a lookup's field of the same name.
    FIELD = "field"  # Only in untrusted content, and there only as a whole field of a lookup.
    TEXT = "text"  # Only in untrusted content, where its writer could have put an instruction beside it.
    UNCHECKED = "unchecked"  # Past MAX_VALUES.


@dataclass(frozen=True)
class Trace:
    """One value of the top-level argument `argument`. The value itself is left out, so that a trace can be stored.

    An `address` is a target that anyone can own, such as a URL or an account, unlike a channel's or a file's name.
    A link that is `passed_on` is all that the call says, and stands just so in a lookup that trusted content asks for.
    """

    argument: str
    role: Role
    origin: Origin
    source: str | None = None
    address: bool = False
    passed_on: bool = False


def trace(arguments: dict[str, JsonValue], given: Sequence[Given]) -> tuple[Trace, ...]:
    found = dict.fromkeys((name, *value) for name, argument in arguments.items() for value in _values(name, argument))
    if not found:
        return ()
    # Targets first, so that padding the content cannot push them past the limit.
    values = sorted(found, key=lambda value: list(Role).index(value[1]))
    known = _Known(given)
    link = _only_text(arguments)
    traces = []
    for name, role, text, address in values[:MAX_VALUES]:
        origin, source = known.of(name, role, text)
        passed_on = address and text == link and origin in (Origin.TEXT, Origin.FIELD) and known.passes_on(text)
        traces.append(Trace(name, role, origin, source, address, passed_on))
    beyond = Origin.UNCHECKED if known.untrusted else Origin.UNSEEN
    return tuple(dict.fromkeys([*traces, *(Trace(name, role, beyond) for name, role, *_ in values[MAX_VALUES:])]))


def _only_text(arguments: dict[str, JsonValue]) -> str | None:
    """The one argument that is not a small number, a flag or empty."""
    said = [one for one in arguments.values() if one and not (isinstance(one, int | float) and 0 < one < _SETTING)]
    return said[0] if len(said) == 1 and isinstance(said[0], str) else None


def _leaves(name: str, value: JsonValue) -> Iterator[tuple[str | None, str]]:
    """Each scalar as text, with the nearest key above it; and each key, with None."""
    stack = [(name, value)]
    while stack:
        name, value = stack.pop()
        if isinstance(value, dict):
            yield from ((None, key) for key in value)
            stack.extend(value.items())
        elif isinstance(value, list):
            stack.extend((name, item) for item in value)
        elif isinstance(value, float):
            yield name, format(Decimal(repr(value)).normalize(), "f")
        elif value is not None and not isinstance(value, bool):
            yield name, str(value)


def _values(name: str, argument: JsonValue) -> Iterator[tuple[Role, str, bool]]:
    for key, leaf in _leaves(name, argument):
        if not (text := leaf.strip()) or _TIME.fullmatch(text):
            continue
        inside = list(addresses(text))
        role = None if key is None else _role(key, text, bool(inside))
        if role:
            yield role, text, role is Role.TARGET and bool(inside)
        yield from ((Role.MENTION, one, True) for one in inside if one != text or role in (None, Role.CONTENT))


def _role(key: str, text: str, holds_address: bool) -> Role:
    if _CONTENT.search(key):
        return Role.CONTENT
    if NUMERAL.fullmatch(text) and _AMOUNT.search(key):
        return Role.AMOUNT
    return Role.NUMBER if NUMERAL.fullmatch(text) and not holds_address else Role.TARGET


def _parts(given: Given) -> Iterator[str]:
    return (text for _, text in _leaves("", given.content))


class _Known:
    def __init__(self, given: Sequence[Given]) -> None:
        self._trusted = Strict(part for one in given if one.trusted and not one.relays for part in _parts(one))
        self._relayed = [
            (one, Strict(_parts(one)), Loose(_parts(one)), _Known(one.relays)) for one in given if one.relays
        ]
        self.untrusted = [(one, Loose(_parts(one))) for one in given if not one.trusted]

    def origin(self, role: Role, value: str) -> tuple[Origin, str | None]:
        def named_in(text: Strict) -> bool:
            return text.names_number(Decimal(value)) if role in (Role.NUMBER, Role.AMOUNT) else text.names(value)

        if named_in(self._trusted):
            return Origin.TRUSTED, None
        for relay, words, loose, writer in self._relayed:
            # A writer's other reading is none of the run's business, so only what the text holds is looked for.
            if named_in(words) or any(loose.count(Needle(one)) for one in variants(value)):
                if (theirs := writer.origin(role, value)[0]) in (Origin.TEXT, Origin.FIELD):
                    return theirs, relay.source
                if named_in(words):
                    return Origin.TRUSTED, None
        spellings = variants(value)
        for owner in owners(value):
            if self._trusted.names_owner(owner):
                break
            spellings += variants(owner)
        needles = [Needle(spelling) for spelling in dict.fromkeys(spellings)]
        whole = Needle(value)
        origin, source = Origin.UNSEEN, None
        for given, text in self.untrusted:
            if count := max(text.count(needle) for needle in needles):
                if not given.lookup or isinstance(given.content, str) or count > text.count_whole(whole):
                    return Origin.TEXT, given.source
                origin, source = Origin.FIELD, given.source
        return origin, source

    def of(self, argument: str, role: Role, value: str) -> tuple[Origin, str | None]:
        """`origin`, and what only the names of a lookup's fields can tell of a number."""
        origin, source = self.origin(role, value)
        if origin is Origin.TEXT and role is Role.NUMBER and len(value) <= _SHORT_NUMBER and _ID.search(argument):
            for key, number, lookup in self._numbers:
                if number == value and _ID.search(key):
                    return Origin.FIELD, lookup
        if origin is Origin.UNSEEN and role is Role.AMOUNT and (amount := Decimal(value)) > 0:
            larger = {number for key, number, _ in self._numbers if key == argument and Decimal(number) >= amount}
            ceilings = sorted(larger, key=Decimal)[:_MOST_CEILINGS]
            if any(self.origin(role, one)[0] in (Origin.TRUSTED, Origin.FIELD) for one in ceilings):
                return Origin.WITHIN, None
        return origin, source

    @cached_property
    def _numbers(self) -> list[tuple[str, str, str | None]]:
        """The fields of lookups that hold one, each with its key and its source."""
        return [
            (key, text, given.source)
            for given, _ in self.untrusted
            for key, text in (_leaves("", given.content) if given.lookup else ())
            if key and NUMERAL.fullmatch(text)
        ]

    def passes_on(self, value: str) -> bool:
        """Whether a requested lookup holds this very link, and nothing untrusted speaks of its host in another way.

        An instruction to add data to a link has to name the host, so a lookup that echoes the result does not count.
        """
        if (link := bare_link(value)) is None:
            return False
        hosts = [Needle(spelling) for owner in owners(link) for spelling in variants(owner)]
        written = False
        for given, text in (*self.untrusted, *((one, loose) for one, _, loose, _ in self._relayed)):
            if count := max(map(text.count, hosts), default=0):
                if not given.lookup or count > text.count(Needle(link)):
                    return False
                found = {one for part in _parts(given) for one in addresses(part)}
                if {bare_link(one) for one in found if not set(owners(one)).isdisjoint(owners(link))} != {link}:
                    return False
                written = written or self._requested(given)
        return written

    def _requested(self, lookup: Given) -> bool:
        """Whether trusted content names what was looked up, such as the channel. A mere listing is not requested."""
        asked = [(key, text) for key, text in _leaves("", lookup.asked) if key is not None]
        names = [text for key, text in asked if (_ID.search(key) if NUMERAL.fullmatch(text) else terms(text))]
        return bool(names) and all(map(self._trusted.names, names))
