"""Tells what a mail's sender wrote from what it quotes or forwards.

The libraries for this cut a mail at its first quote, which loses inline answers and forwards.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime

from tenure.ingest.formats.dates import find_date
from tenure.ingest.formats.mail_headers import person

_DEEPEST = 40
_LONGEST_LINE = 300
_MARK = re.compile(r" {0,3}> ?")
_FROM = "from|von|de|da|van|från|fra|od|lähettäjä|от|от кого|发件人|寄件者|差出人|보낸 사람"
_SENT = (
    "sent|date|gesendet|datum|envoyé|enviado|enviado el|enviada em|fecha|data|inviato|verzonden|skickat|sendt|dato"
    "|wysłano|lähetetty|отправлено|дата|发送时间|日期|送信日時|보낸 날짜"
)
_FIELD = re.compile(rf"\s*\**(?:(?P<from>{_FROM})|(?P<sent>{_SENT})|\w[\w -]{{0,15}}?) ?\**[:：]\**(?P<value>.*)", re.I)
_RULE = re.compile(r"\s*(?:_{8,}|-{2,}[^-]{0,40}-{2,}|-{8,})\s*")
_FORWARD = re.compile(
    r"\W*(?:begin |anfang der |début du |inicio del |inizio )?"
    r"(?:forwarded message|weitergeleitete\w? (?:nachricht|e-mail)"
    r"|message (?:transféré|réexpédié)|mensaje reenviado|mensagem encaminhada|messaggio inoltrato|doorgestuurd bericht"
    r"|vidarebefordrat meddelande|пересылаемое сообщение|转发的?邮件|転送されたメッセージ)(?: from .*)?\W*",
    re.IGNORECASE,
)
_VERB = (
    r"\b(?:wrote|writes|schrieb|a écrit|escribió|escreveu|ha scritto|schreef|(?:het volgende )?geschreven|skrev"
    r"|napisał|pisze|napsal|kirjoitti|написала?|пишет)\b(?:\([aа]\))?|写道|寫道|작성"
)
_WROTE = re.compile(rf"(?P<before>.*?)(?:{_VERB})(?P<after>[^:：]*)[:：]", re.IGNORECASE)
_DATED_ADDRESS = re.compile(r"(?P<before>.*\d{4}.*<[^<>]+@[^<>]+>)(?P<after>) ?:")
_OPENS = re.compile(r"(?:On|Am|Le|El|Em|Il|Op|Den|W dniu|Dne)\b.*\d")
_TO_END_OF_DATE = re.compile(
    r".*(?:\d[:.]\d\d|\b\d{4}\b)(?: ?[ap]\.? ?m\b\.?| uhr| [+-]\d{4}| (?-i:[A-Z]{3,4})\b)*", re.I
)


@dataclass(frozen=True)
class Voice:
    """Whose words these are. The sender's have depth 0, those of the message that it answers 1, and so on."""

    depth: int = 0
    speaker: str | None = None
    at: datetime | None = None
    forwarded: bool = False
    #: The headers that were quoted with it.
    envelope: str = ""


def voices(text: str, is_reply: bool) -> list[tuple[Voice, str]]:
    """The text in order, without the marks of quotation.

    Outside a reply, ">" lines that nothing introduces are the sender's own: a citation, or a shell's prompt.
    """
    runs = _runs([line.rstrip() for line in text.split("\n")], Voice(), is_reply, 0)
    return [(voice, joined) for voice, lines in runs if (joined := "\n".join(lines).strip("\n"))]


def without_envelope(text: str) -> str:
    lines = text.split("\n")
    found = _envelope(lines, 0, forwarded=False)
    return "\n".join(lines[found[1] :]) if found else text


def _runs(lines: list[str], voice: Voice, is_reply: bool, nesting: int) -> Iterator[tuple[Voice, list[str]]]:
    own: list[str] = []
    quoted = Voice(voice.depth + 1) if is_reply else None
    index = 0
    while index < len(lines):
        if _MARK.match(lines[index]) and quoted and nesting < _DEEPEST:
            stop = next((at for at in range(index, len(lines)) if not _MARK.match(lines[at])), len(lines))
            yield voice, own
            quoted, inner = _opened([_MARK.sub("", line, count=1) for line in lines[index:stop]], quoted)
            yield from _runs(inner, quoted, True, nesting + 1)
            own, index = [], stop
        elif introduction := _introduction(lines, index, voice.depth + 1, False):
            quoted, index = introduction
            if quoted.envelope or not _marks_follow(lines, index):
                # With no marks to show where it ends, the rest is quoted.
                yield voice, own
                own, voice, quoted = [], quoted, Voice(quoted.depth + 1)
        else:
            own.append(lines[index])
            index += 1
    yield voice, own


def _opened(lines: list[str], voice: Voice) -> tuple[Voice, list[str]]:
    """Apple Mail puts the introduction, or a forward's headers, inside the quotation."""
    if not voice.speaker and (opening := _introduction(lines, _next_text(lines, 0), voice.depth, True)):
        named, end = opening
        if not _marks_follow(lines, end):
            return replace(named, forwarded=voice.forwarded or named.forwarded), lines[end:]
    return voice, lines


def _marks_follow(lines: list[str], index: int) -> bool:
    following = _next_text(lines, index)
    return following < len(lines) and bool(_MARK.match(lines[following]))


def _next_text(lines: list[str], index: int) -> int:
    return next((at for at in range(index, len(lines)) if lines[at].strip()), len(lines))


def _introduction(lines: list[str], index: int, depth: int, is_marked: bool) -> tuple[Voice, int] | None:
    """The voice that the lines at `index` introduce, and where they end."""
    if index == len(lines) or not lines[index] or len(lines[index]) > _LONGEST_LINE or _MARK.match(lines[index]):
        return None
    forwarded = bool(_FORWARD.fullmatch(lines[index]))
    start = _next_text(lines, index + 1) if forwarded or _RULE.fullmatch(lines[index]) else index
    if found := _envelope(lines, start, forwarded):
        return replace(found[0], depth=depth, forwarded=forwarded), found[1]
    if forwarded and _marks_follow(lines, start):
        return Voice(depth, forwarded=True), start
    return _attribution(lines, index, depth, is_marked)


def _envelope(lines: list[str], start: int, forwarded: bool) -> tuple[Voice, int] | None:
    """Outlook's block of From, Sent, To and Subject. A forward's may begin with any of them."""
    fields: list[re.Match[str]] = []
    stop = start
    for index in range(start, min(start + 30, len(lines))):
        if field := _FIELD.match(lines[index]):
            if not (fields or field["from"] or forwarded):
                return None
            fields.append(field)
            stop = index + 1
        elif not fields or not lines[index].strip() or not re.search(r"[@;<>]", lines[index]):
            break
    sender, sent = (next((one["value"].strip() for one in fields if one[name]), "") for name in ("from", "sent"))
    # An itinerary has From, To and Date too, but no address and no subject.
    if not sender or not re.search(r"\d", sent) or (len(fields) < 4 and "@" not in sender):
        return None
    return Voice(0, person(sender), find_date(sent[:200]), envelope="\n".join(lines[start:stop])), stop


def _attribution(lines: list[str], index: int, depth: int, is_marked: bool) -> tuple[Voice, int] | None:
    """A line such as "On 3 March, Ana wrote:", which may be wrapped."""
    for stop in range(index + 1, min(index + 3, len(lines)) + 1):
        line = " ".join(" ".join(lines[index:stop]).split())
        if stop > index + 1 and (not _OPENS.match(line) or not lines[stop - 1] or _OPENS.match(lines[stop - 1])):
            return None
        if not line.endswith((":", "：")) or len(line) > _LONGEST_LINE:
            continue
        if not (found := _WROTE.fullmatch(line) or _DATED_ADDRESS.fullmatch(line)):
            return None
        is_marked = is_marked or _marks_follow(lines, stop)
        # In prose, someone may be said to have written something too, but not with a time or an address.
        is_stamped = bool(re.search(r"\d:\d\d|<\s*\S+@", line))
        if not (is_stamped or (is_marked and (_OPENS.match(line) or len(line.split()) <= 4))):
            return None
        name, bracket, address = found["before"].partition("<")
        after_date = _TO_END_OF_DATE.sub("", name, count=1).strip(" ,，").removeprefix("heeft ")
        speaker = person(found["after"].strip() or f"{after_date} {bracket}{address}")
        return Voice(depth, None if _OPENS.match(speaker or "") else speaker, find_date(line)), stop
    return None
