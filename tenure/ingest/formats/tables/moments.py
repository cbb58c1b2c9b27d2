"""Dates and times as people and spreadsheets write them."""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cache

from tenure.ontology.names import fold

ORDERS = ("dmy", "mdy", "ymd")

_LANGUAGES = ("en", "de", "fr", "es", "it", "pt", "nl", "sv", "da", "nb", "fi", "pl", "cs", "tr", "ru", "uk")
_TIME = re.compile(
    r"(?:t|,? (?:at )?)(\d\d?(?::\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]m)?| ?[ap]m)"
    r"(?: ?(?:z|utc|gmt|[+-]\d\d(?::?\d\d)?))?)$"
)
_NUMERIC = re.compile(r"(\d{1,4}) ?([-/. 年년]) ?(\d\d?) ?[-/. 月월] ?(\d{1,4})[.日일]?")
_FILLER = re.compile(r"(?<=\d)(?:st|nd|rd|th|er)\b|\b(?:of|del?|the)\b")
_LONGEST = 60
# 1954 to 2119. A smaller number in a column of dates is more likely a year or a mistake.
_SERIALS = range(20_000, 80_000)


def date_readings(text: str, epoch: datetime, order: str | None = None) -> dict[str, datetime]:
    """What it stands for in each order of day, month and year that it can be read in. No zone means UTC.

    dateutil reads only the time of day: given a date, it swaps day and month where it must and fills in what is
    missing, without a word.
    """
    if len(text) > _LONGEST:
        return {}
    text = re.sub("[‐‑–−]", "-", fold(unicodedata.normalize("NFKC", text))).removeprefix("'")
    if counted := _counted(text, epoch):
        return dict.fromkeys(ORDERS, counted)
    clock = _TIME.search(text)
    readings = {}
    for name, (year, month, day) in _days(text[: clock.start()] if clock else text, order).items():
        with suppress(ValueError, OverflowError):
            moment = datetime(_year(year), int(month), int(day), tzinfo=UTC)
            if clock:
                from dateutil.parser import parse

                moment = parse(clock[1].upper(), default=moment)
            readings[name] = moment
    return readings


def is_dotted(text: str) -> bool:
    return bool(re.match(r"\d\d?\. ?\d\d?\. ?\d", text))


def _counted(text: str, epoch: datetime) -> datetime | None:
    """A spreadsheet's serial number, or Unix time in seconds or milliseconds."""
    if re.fullmatch(r"\d{5}(?:[.,]\d+)?", text) and int(text[:5]) in _SERIALS:
        return epoch.replace(tzinfo=UTC) + timedelta(seconds=round(float(text.replace(",", ".")) * 86_400))
    if re.fullmatch(r"1\d{9}(?:\d{3})?", text):
        return datetime.fromtimestamp(int(text[:10]), UTC)
    return None


def _days(text: str, order: str | None) -> dict[str, tuple[str, str, str]]:
    if compact := re.fullmatch(r"((?:19|20)\d\d)(\d\d)(\d\d)", text):
        return dict.fromkeys(ORDERS, (compact[1], compact[2], compact[3]))
    if found := _NUMERIC.fullmatch(text):
        first, mark, second, third = found.groups()
        if len(first) == 4:
            return dict.fromkeys(ORDERS, (first, second, third))
        days = {"dmy": (third, second, first), "mdy": (third, first, second)}
        if len(third) <= 2 and (mark not in "/." or order == "ymd"):
            days["ymd"] = (first, second, third)
        return days
    text = _FILLER.sub(" ", text)
    words, numbers = re.findall(r"[^\W\d]+", text), re.findall(r"\d+", text)
    if len(numbers) != 2 or not words:
        return {}
    months, weekdays = _names("en")
    if words[-1] not in months or not weekdays.issuperset(words[:-1]):
        months, weekdays = _names(*_LANGUAGES)
    if words[-1] not in months or not weekdays.issuperset(words[:-1]):
        return {}
    day, year = reversed(numbers) if len(numbers[0]) == 4 or (order == "ymd" and len(numbers[1]) < 4) else numbers
    return dict.fromkeys(ORDERS, (year, str(months[words[-1]]), day))


def _year(written: str) -> int:
    """Two digits give no year from 40 to 68, which are as likely a birth as a deadline."""
    year = int(written)
    if len(written) == 4 and year >= 1000:
        return year
    if len(written) != 2 or 40 <= year <= 68:
        raise ValueError(written)
    return year + (2000 if year < 40 else 1900)


@cache
def _names(*languages: str) -> tuple[dict[str, int], set[str]]:
    """Months and weekdays, without any word that is one month here and another there."""
    from babel.dates import get_day_names, get_month_names

    months, weekdays = {"sept": {9}, "mrz": {3}}, {"tues", "thur", "thurs"}
    for language in languages:
        for width in ("wide", "abbreviated"):
            weekdays |= {fold(name).rstrip(".") for name in get_day_names(width, locale=language).values()}
            for context in ("format", "stand-alone"):
                for number, name in get_month_names(width, context, language).items():
                    months.setdefault(fold(name).rstrip("."), set()).add(number)
    return {name: min(numbers) for name, numbers in months.items() if len(numbers) == 1}, weekdays
