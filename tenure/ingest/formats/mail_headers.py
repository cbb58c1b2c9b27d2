"""The text of a mail's headers and parts, whatever they claim about their charset."""

import codecs
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.utils import parsedate_to_datetime

from tenure.errors import InvalidInput
from tenure.ingest.formats.blocks import clean
from tenure.ingest.formats.dates import find_date
from tenure.ingest.formats.decoding import decode

_ENCODED_WORDS = re.compile(r"=\?[^?\s]+\?[bq]\?[^?]*\?=(?:\s*=\?[^?\s]+\?[bq]\?[^?]*\?=)*", re.IGNORECASE)
# Mail programs write these larger code pages under the smaller ones' names.
_SUPERSETS = {"iso8859-1": "cp1252", "shift_jis": "cp932", "gb2312": "gb18030", "gbk": "gb18030", "euc_kr": "cp949"}
_SEVEN_BIT = ("iso2022", "utf-7", "utf-16", "utf-32", "hz")
_LONGEST_HEADER = 20_000
_LONGEST_NAME = 100


def text_of(data: bytes, charset: str | None = None) -> str:
    """A label is believed unless the bytes are UTF-8 or do not fit it: gateways convert mail and leave the label."""
    names = ["utf-8"]
    with suppress(LookupError, ValueError):
        name = codecs.lookup((charset or "utf-8").split("*")[0]).name
        names.insert(0 if name.startswith(_SEVEN_BIT) else 1, _SUPERSETS.get(name, name))
    for name in names:
        with suppress(LookupError, ValueError):
            return _tidy(data.decode(name))
    try:
        return _tidy(decode("The text", data))
    except (InvalidInput, UnicodeError):
        return _tidy(data.decode("cp1252", "replace"))


def _tidy(text: str) -> str:
    return clean(text.replace("\r\n", "\n").replace("\r", "\n"))


def headers(message: Message, name: str) -> list[str]:
    """The values on one line each. `email.policy.default` raises on many a real address and Message-ID."""
    return [decoded(value) for key, value in message.raw_items() if key.lower() == name]


def header(message: Message, name: str) -> str:
    return next(iter(headers(message, name)), "")


def decoded(value: str) -> str:
    text = text_of(value[:_LONGEST_HEADER].encode("utf-8", "surrogateescape"))
    return " ".join(_ENCODED_WORDS.sub(_words, text).split())


def _words(found: re.Match[str]) -> str:
    try:
        parts = decode_header(" ".join(found[0].split()))
    except HeaderParseError:
        return found[0]
    return "".join(part if isinstance(part, str) else text_of(part, charset) for part, charset in parts)


def file_name(part: Message) -> str:
    """Without any folders. `get_filename` turns a name in raw UTF-8 into question marks, so it is given text."""
    copy = Message()
    for name in ("content-disposition", "content-type"):
        copy[name] = header(part, name)
    try:
        given = copy.get_filename() or ""
    except (ValueError, TypeError):
        return ""
    return " ".join(clean(re.split(r"[/\\]", given)[-1]).split())[-_LONGEST_NAME:]


def message_ids(value: str) -> list[str]:
    found = re.findall(r"<([^<>]+)>", value) or [word for word in value.split() if "@" in word]
    return ["".join(one.split()) for one in found]


def person(sender: str) -> str | None:
    """The name in "Name <address>" or "address (Name)", or else the address."""
    sender = sender[:500]
    if found := re.match(r"([^<\[]*)[<\[]\s*(?:mailto:)?([^<>\[\]]*)", sender):
        name, address = found.groups()
    elif found := re.match(r"([^(]*(?:@| at )[^(]*)\((.*)\)", sender):
        address, name = found.groups()
    else:
        name = address = sender
    name = name.replace('\\"', "").strip(" \"'*,")
    last, _, first = name.partition(", ")
    # Directories write "Ruiz, Ana". The address tells that from "Acme, Inc.".
    if first.istitle() and "," not in first and last.casefold() in address.casefold().rpartition("@")[0]:
        name = f"{first} {last}"
    return (name or address.strip())[:_LONGEST_NAME] or None


def sent_at(message: Message) -> datetime | None:
    """Its Date, or else when a server received it, or else when the mailbox did."""
    received = [value.rpartition(";")[2] for value in reversed(headers(message, "received"))]
    filed = (message.get_unixfrom() or "").split(None, 2)[2:]
    return next(filter(None, map(moment, [header(message, "date"), *received, *filed])), None)


def moment(value: str) -> datetime | None:
    """None also where a clock was wrong: a message from the future would be hidden until then."""
    try:
        found: datetime | None = parsedate_to_datetime(value)
        found = found and found.replace(tzinfo=found.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError, IndexError):
        found = find_date(value[:200])
    return found if found and found.year > 1970 and found < datetime.now(UTC) + timedelta(days=1) else None
