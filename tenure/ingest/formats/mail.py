"""Mail, as one message or a mailbox: each message once, with its attachments.

It is unpacked first, and the attached files are read afterwards. Each step then has its own limit on time, and an
attachment that hangs or crashes its parser does not cost the mailbox.
"""

import codecs
import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from email.message import Message

from tenure.errors import InvalidInput
from tenure.ingest.document import Document, Section
from tenure.ingest.formats.file import File, NotContent, Reader
from tenure.ingest.formats.mail_message import Mail, read_mail
from tenure.ingest.formats.mail_parts import Attachment, parse
from tenure.ingest.formats.mail_threads import News, Quote, news
from tenure.ingest.formats.stitching import Stitched

MAX_NESTING = 10
MAX_ATTACHMENTS = 200
# `mailbox` opens only paths, and starts a message at any line of a body that begins with "From ".
_SEPARATOR = re.compile(rb"^From (?:[^\n]*\d:\d\d[^\n]*|[- ]*\r?)\n(?=[!-9;-~]+:)", re.MULTILINE)
_ESCAPED = re.compile(rb"^>(>*From )", re.MULTILINE)
_EXPUNGED = re.compile(rb"^X-Mozilla-Status: [0-9a-f]{3}[89a-f]\s", re.MULTILINE | re.IGNORECASE)
# More recipients than this would crowd the message out of its first passage.
_SHORT_ENVELOPE = 300


@dataclass(frozen=True)
class _Attached:
    file: File
    is_picture: bool


@dataclass
class Unpacked:
    """`head` has no text. Each section says all about its part but the offsets."""

    head: Document
    parts: list[tuple[str | _Attached, Section]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def document(self, read: Reader) -> Document:
        text, warnings = Stitched(), list(self.warnings)
        for part, section in self.parts:
            if isinstance(part, str):
                text.add(part, section)
                continue
            try:
                attached = read(part.file)
                text.include(attached, section)
                warnings += [f"In the {section.place}: {warning}" for warning in attached.warnings]
            except InvalidInput as error:
                if not (part.is_picture and isinstance(error, NotContent)):
                    warnings.append(f"Left out: {section.place}. {error}")
        whole = text.document()
        return replace(
            self.head, text=whole.text, sections=whole.sections, literals=whole.literals, warnings=tuple(warnings)
        )


def unpack_eml(file: File) -> Unpacked:
    try:
        mail = read_mail(parse(_unmarked(file)))
    except InvalidInput as error:
        raise InvalidInput(f"{file.key} {error}") from error
    authors = (mail.speaker,) if mail.speaker else ()
    unpacked = Unpacked(Document("", title=mail.subject or None, at=mail.at, authors=authors, inbound=True))
    _Writer(unpacked).message(mail, news([mail])[0], _named("message", mail), ())
    return unpacked


def unpack_mbox(file: File) -> Unpacked:
    unpacked = Unpacked(Document("", inbound=True))
    _Writer(unpacked).mailbox(file, "", 0)
    return unpacked


def _unmarked(file: File) -> bytes:
    if file.data.startswith(b"\xd0\xcf\x11\xe0"):
        raise InvalidInput("is in Outlook's .msg format. Save it as .eml.")
    if file.data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return file.data.decode("utf-16", "replace").encode()
    return file.data.removeprefix(codecs.BOM_UTF8).lstrip()


def _split(data: bytes) -> Iterator[bytes]:
    starts = [found.start() for found in _SEPARATOR.finditer(data) if found.start()]
    for start, end in zip([0, *starts], [*starts, len(data)], strict=True):
        yield _ESCAPED.sub(rb"\1", data[start:end])


def _named(what: str, mail: Mail) -> str:
    return what + (f" from {mail.speaker}" if mail.speaker else "") + (f", {mail.at:%Y-%m-%d}" if mail.at else "")


def _is_repeat(mail: Mail, earlier: Mail) -> bool:
    """A list's copy adds a footer. Some programs give different messages one Message-ID."""
    words, earlier_words = mail.own_text.split(), earlier.own_text.split()
    shorter = min(len(words), len(earlier_words)) if mail.id and words and earlier_words else None
    return words[:shorter] == earlier_words[:shorter] and _besides_words(mail) == _besides_words(earlier)


def _besides_words(mail: Mail) -> list[object]:
    attached = (
        one.content if isinstance(one.content, bytes) else str(one.content.items()) for one in mail.parts.attachments
    )
    return [mail.topic, *mail.parts.invitations, *attached]


class _Writer:
    def __init__(self, into: Unpacked) -> None:
        self._parts, self._warnings = into.parts, into.warnings
        self._attached: set[bytes] = set()

    def mailbox(self, file: File, within: str, depth: int) -> None:
        if not file.data.strip():
            raise NotContent(f"{file.key} is an empty mailbox.")
        mails: dict[int, Mail] = {}
        alike: dict[object, list[Mail]] = {}
        failures = []
        for number, data in enumerate(_split(file.data.removeprefix(codecs.BOM_UTF8).lstrip()), 1):
            # Thunderbird only marks a deleted message, until the folder is compacted.
            if _EXPUNGED.search(data, 0, 400):
                continue
            try:
                mail = read_mail(parse(data))
            except InvalidInput as error:
                failures.append(f"{within}message {number} {error}")
                continue
            same = alike.setdefault((mail.id, mail.sender, mail.at, mail.id or mail.own_text), [])
            if not any(_is_repeat(mail, earlier) for earlier in same):
                same.append(mail)
                mails[number] = mail
        if not mails and failures:
            raise InvalidInput(f"{file.key} has no message that can be read: {failures[0]}")
        if not mails:
            raise NotContent(f"{file.key} holds only deleted messages.")
        self._warnings += [f"Left out: {failure}" for failure in failures]
        for (number, mail), new in zip(mails.items(), news(list(mails.values())), strict=True):
            headings = (mail.subject,) if mail.subject else ()
            self.message(mail, new, _named(f"{within}message {number}", mail), headings, depth)

    def message(self, mail: Mail, new: News, place: str, headings: tuple[str, ...], depth: int = 0) -> None:
        parent = mail.ancestors[-1] if mail.ancestors else None
        section = Section(0, 0, headings, place, mail.speaker, mail.at, mail.id, parent)
        names = ", ".join(one.name for one in mail.parts.attachments if one.name)
        fields = {"From": mail.sender, **mail.recipients, "Subject": mail.subject, "Attached": names}
        envelope = "\n".join(f"{name}: {value}" for name, value in fields.items() if value)
        body = "\n\n".join([new.text, *dict.fromkeys(mail.parts.invitations)]).strip()
        for text in [f"{envelope}\n\n{body}"] if len(envelope) <= _SHORT_ENVELOPE else [body, envelope]:
            self._parts.append((text, section))
        for quote in new.quotes:
            self._quote(quote, section)
        self._warnings += [f"The {place} {problem}" for problem in mail.parts.problems]
        for attachment in mail.parts.attachments[:MAX_ATTACHMENTS]:
            self._attachment(attachment, section, depth)
        if len(mail.parts.attachments) > MAX_ATTACHMENTS:
            self._warnings.append(f"Only the first {MAX_ATTACHMENTS} attachments of the {place} were read.")

    def _quote(self, quote: Quote, within: Section) -> None:
        voice = quote.voice
        place = f"{within.place}, {'forwarding' if quote.forwarded else 'quoting'} {voice.speaker or 'a message'}"
        # The date in a quote has no zone, and must not put it after the mail that quotes it.
        at = min(filter(None, (voice.at, within.at)), default=None)
        section = Section(0, 0, within.headings, place, voice.speaker, at, quote.copy_of, quoted=bool(quote.copy_of))
        self._parts.append((f"{voice.envelope}\n\n{quote.text}", section))

    def _attachment(self, attachment: Attachment, within: Section, depth: int) -> None:
        name, content = attachment.name, attachment.content
        place = f"{within.place}, attachment {name}".strip()
        if isinstance(content, bytes):
            if (digest := hashlib.sha256(content).digest() + name.encode()) in self._attached:
                return
            self._attached.add(digest)
        is_mail = isinstance(content, Message) or name.lower().endswith((".eml", ".mbox", ".mbx"))
        try:
            if is_mail and depth >= MAX_NESTING:
                raise InvalidInput(f"It lies within {MAX_NESTING} other messages, which is the limit.")
            if isinstance(content, Message) or name.lower().endswith(".eml"):
                self._enclosed(attachment, within, depth + 1)
            elif is_mail:
                self.mailbox(File(name, content), f"{place}, ", depth + 1)
            else:
                section = replace(within, place=place, headings=(*within.headings, name))
                self._parts.append((_Attached(File(name, content), attachment.is_picture), section))
        except InvalidInput as error:
            self._warnings.append(f"Left out: {place}. {error}")

    def _enclosed(self, attachment: Attachment, within: Section, depth: int) -> None:
        content = attachment.content
        try:
            mail = read_mail(content if isinstance(content, Message) else parse(_unmarked(File("", content))))
        except InvalidInput as error:
            raise InvalidInput(f"It {error}") from error
        place = _named(f"{within.place}, attached message", mail)
        self.message(mail, news([mail])[0], place, (mail.subject,) if mail.subject else (), depth)
