"""The date in a header field."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    r"(?P<m>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_DAY = r"(?P<d>\d{1,2})(?:st|nd|rd|th|\.)?"
_YEAR = r"(?P<y>[12]\d{3})"
_GAP = r"[-/, ]{1,3}"
_TIME = r"(?:[T ](?P<time>\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(?P<zone>[+-]\d\d:?\d\d)?)?"
_SPELLINGS = tuple(
    re.compile(rf"(?<![\da-z]){spelling}(?!\d){_TIME}", re.IGNORECASE)
    for spelling in (
        rf"{_YEAR}[-/.年](?P<m>\d{{1,2}})[-/.月](?P<d>\d{{1,2}})",
        rf"{_YEAR}(?P<m>\d\d)(?P<d>\d\d)",
        rf"{_YEAR}{_GAP}{_MONTH}{_GAP}{_DAY}",
        rf"{_DAY}{_GAP}(?:of )?{_MONTH}{_GAP}{_YEAR}",
        rf"{_MONTH}{_GAP}{_DAY}{_GAP}{_YEAR}",
        rf"(?P<d>\d{{1,2}})\.(?P<m>\d{{1,2}})\.{_YEAR}",
        rf"(?P<a>\d{{1,2}})[-/](?P<b>\d{{1,2}})[-/]{_YEAR}",
        rf"{_MONTH}{_GAP}{_YEAR}",
    )
)
_DASHES = str.maketrans("‐‑–−\xa0", "---- ")
# An address, and a date that was struck out for another.
_HIDDEN = re.compile(r"://[^\s|)>]+|~~[^~\n]{1,60}~~")


@dataclass(frozen=True)
class WrittenDate:
    """`at` is None where it can be read two ways (03/04/2025), or is in no calendar."""

    start: int
    end: int
    at: datetime | None


def find_date(value: str) -> datetime | None:
    """The first date in `value`, in UTC. One that can be read two ways is no date.

    dateutil's fuzzy parser would guess at those, and makes dates of version and ticket numbers.
    """
    return next((date.at for date in find_dates(" ".join(value.split()))), None)


def find_dates(text: str) -> Iterator[WrittenDate]:
    text = _HIDDEN.sub(lambda hidden: "\0" * len(hidden[0]), text.translate(_DASHES))
    end = 0
    for match in sorted((m for spelling in _SPELLINGS for m in spelling.finditer(text)), key=lambda m: m.start()):
        if match.start() >= end:
            end = match.end()
            yield WrittenDate(match.start(), end, _moment(match.groupdict()))


def _moment(found: dict[str, str]) -> datetime | None:
    if "a" in found:
        month, day = sorted((int(found["a"]), int(found["b"])))
        if month != day and day <= 12:
            return None
    else:
        month = int(found["m"]) if found["m"].isdigit() else _MONTHS.index(found["m"][:3].casefold()) + 1
        day = int(found.get("d", 1))
    stamp = f"{found['y']}-{month:02}-{day:02}T{found['time'] or '00:00'}{found['zone'] or 'Z'}"
    try:
        return datetime.fromisoformat(stamp).astimezone(UTC)
    except (ValueError, OverflowError):
        return None
