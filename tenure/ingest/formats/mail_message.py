"""One mail, decoded."""

import re
from dataclasses import dataclass
from datetime import datetime
from email.message import Message

from tenure.errors import InvalidInput
from tenure.ingest.formats.mail_headers import header, headers, message_ids, person, sent_at
from tenure.ingest.formats.mail_parts import Parts, parts_of
from tenure.ingest.formats.mail_quotes import Voice, voices

_REPLY = "re|aw|sv|antw|odp|res|rif|r|vs|ответ|回复|答复|回覆"
_FORWARD = "fwd?|wg|tr|rv|enc|i|vb|vl|pd|doorst|转发|轉寄|転送"
_PREFIX = re.compile(rf"\s*(?:\[[^\]]*\]\s*)*(?:(?P<forward>{_FORWARD})|{_REPLY})(?:\[\d+\])? ?[:：]\s*", re.IGNORECASE)
_SIGNS_OF_MAIL = frozenset({"from", "to", "subject", "date", "message-id", "received", "mime-version", "content-type"})
_LONGEST_SUBJECT = 300


@dataclass(frozen=True)
class Mail:
    id: str | None
    #: The messages that led to it, the one that it answers last.
    ancestors: tuple[str, ...]
    subject: str
    sender: str
    recipients: dict[str, str]
    at: datetime | None
    is_forward: bool
    runs: list[tuple[Voice, str]]
    parts: Parts

    @property
    def speaker(self) -> str | None:
        return person(self.sender)

    @property
    def topic(self) -> str:
        """The subject without "Re:" and its like."""
        start = 0
        while prefix := _PREFIX.match(self.subject, start):
            start = prefix.end()
        return self.subject[start:].casefold()

    @property
    def own_text(self) -> str:
        return "\n\n".join(text for voice, text in self.runs if not voice.depth)


def read_mail(message: Message) -> Mail:
    """Raises InvalidInput, with the rest of a sentence about the message, if none of it can be read."""
    if _SIGNS_OF_MAIL.isdisjoint(name.lower() for name in message):
        raise InvalidInput("is not a mail: it has none of a mail's headers. Save it again from your mail program.")
    parts = parts_of(message)
    subject = header(message, "subject")[:_LONGEST_SUBJECT]
    parent = message_ids(header(message, "in-reply-to"))[:1]
    earlier = [one for one in message_ids(header(message, "references")) if one not in parent]
    ancestors = tuple(f"mail:{one}" for one in (*earlier, *parent))
    prefix = _PREFIX.match(subject)
    return Mail(
        id=next((f"mail:{one}" for one in message_ids(header(message, "message-id"))), None),
        ancestors=ancestors,
        subject=subject,
        sender=header(message, "from") or header(message, "sender"),
        recipients={name.title(): ", ".join(headers(message, name)) for name in ("to", "cc", "bcc")},
        at=sent_at(message),
        is_forward=bool(prefix and prefix["forward"]),
        runs=[run for text in parts.texts for run in voices(text, is_reply=bool(ancestors or prefix))],
        parts=parts,
    )
