"""The period that a task names, in English or ISO form."""

import math
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from dateutil.relativedelta import relativedelta

from tenure.ontology.times import DAY, Instant, from_datetime, to_datetime

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t(?:ember)?)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_STATED = [
    re.compile(rf"(?<![\w-]){pattern}(?![\d-])", re.IGNORECASE)
    for pattern in (
        rf"{_YEAR}-(?P<month>\d\d)(?:-(?P<day>\d\d))?",
        rf"{_DAY} (?:of )?{_MONTH},? ?{_YEAR}",
        rf"{_MONTH} {_DAY}, ?{_YEAR}",
        rf"{_MONTH} {_DAY} {_YEAR}",
        rf"{_MONTH},? (?:of )?{_YEAR}",
        rf"Q(?P<quarter>[1-4]) (?:of )?{_YEAR}",
        rf"(?:in|during|of|from) {_YEAR}",
    )
]
_RELATIVE = re.compile(r"\b(?:(today|yesterday)|(this|last) (week|month|year))\b", re.IGNORECASE)
# People tell of a day mostly in the days after it, and sometimes before.
_DAYS_AFTER, _DAYS_BEFORE = 10, 4


class Period(NamedTuple):
    start: Instant
    end: Instant

    @property
    def widened(self) -> "Period":
        return Period(self.start - _DAYS_BEFORE * DAY, self.end + _DAYS_AFTER * DAY)

    def closeness(self, at: Instant) -> float:
        if at >= self.end:
            return 0.6 * math.exp2((self.end - at) / DAY / _DAYS_AFTER)
        return 1.0 if at >= self.start else 0.3 * math.exp2((at - self.start) / DAY / _DAYS_BEFORE)


def named_period(text: str, today: Instant) -> Period | None:
    """The most exact date in the text. Words such as "yesterday" count from `today`."""
    with suppress(ValueError, OverflowError):
        for pattern in _STATED:
            if found := pattern.search(text):
                return _stated(found.groupdict())
        if found := _RELATIVE.search(text):
            day, which, unit = (word and word.lower() for word in found.groups())
            return _relative(to_datetime(today), unit or "day", back=day == "yesterday" or which == "last")
    return None


def without_dates(text: str) -> str:
    for pattern in (*_STATED, _RELATIVE):
        text = pattern.sub(" ", text)
    return text


def _stated(parts: dict[str, str | None]) -> Period:
    month, day, quarter = parts.get("month"), parts.get("day"), parts.get("quarter")
    if month:
        number = int(month) if month.isdigit() else _MONTHS.index(month[:3].lower()) + 1
        length = relativedelta(days=1) if day else relativedelta(months=1)
    else:
        number, length = 3 * int(quarter or 1) - 2, relativedelta(months=3 if quarter else 12)
    start = datetime(int(parts["year"] or 0), number, int(day or 1), tzinfo=UTC)
    return Period(from_datetime(start), from_datetime(start + length))


def _relative(moment: datetime, unit: str, *, back: bool) -> Period:
    midnight = moment.replace(hour=0, minute=0, second=0, microsecond=0)
    start, length = {
        "day": (midnight, relativedelta(days=1)),
        "week": (midnight - timedelta(days=midnight.weekday()), relativedelta(weeks=1)),
        "month": (midnight.replace(day=1), relativedelta(months=1)),
        "year": (midnight.replace(month=1, day=1), relativedelta(years=1)),
    }[unit]
    if back:
        start -= length
    return Period(from_datetime(start), from_datetime(start + length))
