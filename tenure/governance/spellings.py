"""Finds the addresses in a text, and a value in a text however either is spelled.

The two searches err in opposite directions. Untrusted text is searched loosely, since a miss lets a planted value
through. Trusted text is searched strictly, since a false hit vouches for a value that nobody named.
"""

import html
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from decimal import Decimal
from functools import cached_property
from urllib.parse import unquote

_HOST = r"(?:[\w-]{1,63}\.){1,8}(?:xn--[a-z\d-]{2,59}|[^\W\d_]{2,24})(?![\w-])"
_IP = r"\d{1,3}(?:\.\d{1,3}){3}(?!\d)"
_REST = r"[^\s<>\"'`()\[\]{}|]"
_ADDRESS = re.compile(
    rf"(?<![\w+.-])[a-z][a-z\d+]{{1,15}}://(?:\[[\da-f:.]{{2,45}}\]|{_REST}){_REST}*"
    rf"|(?<![\w.+%-])[\w.+%-]{{1,64}}@{_HOST}"
    rf"|(?<![\w-])(?:{_HOST}|{_IP})(?::\d{{1,5}})?(?:[/?]{_REST}*)?"
    # An IBAN in groups, a telephone or card number in groups, or any long run with many digits.
    r"|\b[a-z]{2}\d\d(?: [a-z]{4})?(?: \d{4}){2,7}(?: \d{1,3})?\b"
    r"|\+\d(?:[ ()-]{0,2}\d){7,14}\b|\b\d{4}(?:[ -]\d{4}){2,4}\b"
    r"|\b(?=(?:[a-z]{0,20}\d){6})[a-z\d]{8,100}\b",
    re.IGNORECASE,
)
_FILE = re.compile(r"(?!www\.)[\w.-]+\.(?:txt|md|pdf|csv|json|ya?ml|docx?|xlsx?|pptx?|png|jpe?g|html?|log)", re.I)
_URL = re.compile(
    rf"(?:[a-z][a-z\d+]*://(?:[^/?#\\]*@)?(?P<any>\[[^]]*\]|[^/?#:\\]+)|(?P<bare>{_HOST}|{_IP}))"
    r"(?P<port>:\d+)?(?P<rest>[/?\\][^#\s]*)?(?:#\S*)?",
    re.IGNORECASE,
)
_WEB = re.compile(r"\Ahttps?://", re.IGNORECASE)
# A sentence that begins right after a host, with no blank: "See www.corp.example.Then ...".
_RUN_ON = re.compile(r"\A((?:https?://|www\.)[a-z\d.-]+\.[a-z]{2,})\.[A-Z][a-z]{2,}\Z")
_EMAIL = re.compile(rf"([^\s@+]+)(\+[^\s@]*)?@({_HOST})")
_ACCOUNT = re.compile(r"\+?(?=(?:\D{0,20}\d){6})[a-z\d][a-z\d ()-]{7,99}")
_NUMBER = re.compile(r"(?<![\w.,:/@-])-?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?(?![\w@%]|[.,:/-]\w)")
NUMERAL = re.compile(r"-?(?:0|[1-9]\d{0,17})(?:\.\d{1,18})?")
_ESCAPE = re.compile(r"\\(?:u([\da-fA-F]{4})|[nrt])")
# Bounded, since html.unescape raises on a number of thousands of digits.
_ENTITY = re.compile(r"&#?\w{1,32};")
_FOREIGN_MARK = re.compile(r"[^\x00-\x7f\w]")

# Between the parts of a text. Doubled, so that neighbouring parts do not share one.
_EDGE = "\0"
_MARKS = bytes(byte for byte in range(1, 128) if not chr(byte).isalnum())
_TO_SPACES = bytes.maketrans(_MARKS, b" " * len(_MARKS))
# From this many bytes on, a run of letters and digits is not found inside other words by chance.
_DISTINCTIVE = 10
# From this many on, nor does it stand spread over several whole words by chance.
_SPREADABLE = 6


def decoded(text: str) -> str:
    """Without the escapes of JSON, HTML and URLs, and with compatible characters made plain."""
    if text.isascii() and "\\" not in text and "&" not in text and "%" not in text:
        return text
    text = _ESCAPE.sub(lambda found: chr(int(found[1], 16)) if found[1] else " ", text)
    text = _ENTITY.sub(lambda found: html.unescape(found[0]), text)
    return unicodedata.normalize("NFKC", unquote(unquote(text)))


def addresses(text: str) -> Iterator[str]:
    """Its URLs, hosts, mail addresses, and account or telephone numbers."""
    found = [one for spelling in dict.fromkeys((text, decoded(text))) for one in _ADDRESS.findall(spelling)]
    # A URL's query may hold another address.
    found += _ADDRESS.findall(re.sub("[?=&]", " ", " ".join(one.partition("?")[2] for one in found)))
    return (address for one in found if not _FILE.fullmatch(address := one.rstrip(".,;:!?*\\")))


def _lower(text: str) -> str:
    """The Kelvin sign is the one foreign character whose lower case is an ASCII letter."""
    return " ".join(text.replace("\u212a", "\ufffd").lower().split())


def _site(value: str) -> tuple[str, str, str] | None:
    """The host, the port, and the path with its query, in which case matters."""
    if not (url := _URL.fullmatch(value)):
        return None
    host = _lower(url["any"] or url["bare"]).rstrip(".").removeprefix("www.")
    port = "" if url["port"] in (None, ":80", ":443") else url["port"]
    return host, port, (url["rest"] or "").rstrip("/")


def bare_link(value: str) -> str | None:
    """A web address, less only its scheme and a closing slash."""
    link = _WEB.sub("", value).removesuffix("/")
    return link if "://" not in link and _site(link) and not _FILE.fullmatch(link) else None


def variants(value: str) -> list[str]:
    """Ways to write the same value that differ by more than case, spacing and punctuation."""
    value = value.lower()
    # Without a letter in its host, an address could be found only as it was written.
    if (site := _site(value)) and Needle(site[0]).letters:
        host, port, rest = site
        hosts = [host]
        with suppress(UnicodeError):
            hosts.append(host.encode().decode("idna") if host.isascii() else host.encode("idna").decode())
        found = [f"{name}{at}{rest}" for name in hosts for at in (port, "")]
    elif _EMAIL.fullmatch(value):
        found = [value, value.replace("@", " at ")]
    elif NUMERAL.fullmatch(value):
        return [value, *(format(Decimal(value), style) for style in (",f", ".2f", ",.2f"))]
    else:
        return [value]
    return list(dict.fromkeys([*found, *(spelling.replace(".", " dot ") for spelling in found)]))


def owners(value: str) -> list[str]:
    """What else receives whatever goes to this address: a URL's host and its parents, a mailbox without its tag."""
    if site := _site(value):
        labels = site[0].split(".")
        return [site[0]] if labels[-1].isdigit() else [".".join(labels[n:]) for n in range(max(len(labels) - 1, 1))][:8]
    mail = _EMAIL.fullmatch(value)
    return [f"{mail[1]}@{mail[3]}"] if mail and mail[2] else []


def _spaced(text: str) -> bytes:
    text = text.casefold()
    if not text.isascii():
        text = _FOREIGN_MARK.sub(lambda mark: "" if unicodedata.category(mark[0]) == "Cf" else " ", text)
    return text.encode().translate(_TO_SPACES)


class Needle:
    """A value's letters and digits."""

    def __init__(self, value: str) -> None:
        self.words = _spaced(decoded(value).replace(_EDGE, "")).split()
        self.letters = b"".join(self.words)

    @cached_property
    def pattern(self) -> re.Pattern[bytes]:
        # Starts with a literal, which the engine finds far faster than a boundary.
        first, *others = [bytes([b]) for b in self.letters] if len(self.letters) >= _SPREADABLE else self.words
        return re.compile(b" *".join([b"%b(?<![a-z0-9]%b)" % (first, first), *others]) + b"(?![a-z0-9])")


class Loose:
    """Parts of untrusted content."""

    def __init__(self, parts: Iterable[str]) -> None:
        # As written too, since what only looks like an escape takes a letter with it.
        spellings = (one for part in parts for one in {part, decoded(part)})
        joined = (2 * _EDGE).join(one.replace(_EDGE, "") for one in spellings)
        self._spaced = _spaced(f"{_EDGE}{joined}{_EDGE}")
        self._letters = self._spaced.replace(b" ", b"")

    def count(self, needle: Needle) -> int:
        if not needle.letters or needle.letters not in self._letters:
            return 0
        if len(needle.letters) >= _DISTINCTIVE:
            return self._letters.count(needle.letters)
        return len(needle.pattern.findall(self._spaced))

    def count_whole(self, needle: Needle) -> int:
        """How many parts are this value and nothing more."""
        return self._letters.count(b"\0%b\0" % needle.letters)


class Strict:
    """Trusted content. It names a value only in full: `bob@corp.com` names neither `bob` nor `bob@corp.co`."""

    def __init__(self, parts: Iterable[str]) -> None:
        self._written = f" {_EDGE} ".join(parts)
        self._text = _lower(self._written)

    @cached_property
    def _sites(self) -> set[tuple[str, str, str]]:
        # Only a word with a dot or a scheme can hold one, and the search is slow.
        words = " ".join(word for word in self._written.split() if "." in word[:-1] or "://" in word)
        found = {one for address in addresses(words) for one in (address, _RUN_ON.sub(r"\1", address))}
        return {site for address in found if (site := _site(address))}

    @cached_property
    def _numbers(self) -> set[Decimal]:
        return {Decimal(number.replace(",", "")) for number in _NUMBER.findall(self._text)}

    def names_number(self, number: Decimal) -> bool:
        return number in self._numbers

    def names_owner(self, owner: str) -> bool:
        return self.names(owner) or (owner in self._text and any(site[0] == owner for site in self._sites))

    def names(self, value: str) -> bool:
        if (site := _site(value)) and not _FILE.fullmatch(value):
            return site[0] in self._text and site in self._sites
        value = _lower(value)
        if _ACCOUNT.fullmatch(value):
            signs = [re.escape(sign) for sign in value if sign not in " ()-"]
            # Written in groups, it has to be all of them.
            pattern = rf"(?:{''.join(signs)}|(?<!\d ){'[ ()-]{0,2}'.join(signs)}(?! \d))"
        elif value in self._text:
            pattern = re.escape(value)
        else:
            return False
        return re.search(rf"(?<![\w+])(?<!\w[.@/'-]){pattern}(?!\w|[.@/+-]\w)", self._text) is not None
