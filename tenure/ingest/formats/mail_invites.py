"""A calendar invitation in a few lines."""

from collections.abc import Iterator
from datetime import date, datetime
from typing import Any

from tenure.errors import InvalidInput

_KINDS = {"CANCEL": "Cancelled event", "REPLY": "Answer to the invitation", "COUNTER": "Other time proposed for"}
_LABELS = {
    "DTSTART": "Starts",
    "DTEND": "Ends",
    "RRULE": "Repeats",
    "LOCATION": "Where",
    "ORGANIZER": "Organiser",
    "ATTENDEE": "Invited",
    "DESCRIPTION": "About",
}


def invitation(text: str) -> str:
    from icalendar import Calendar

    try:
        calendar = Calendar.from_ical(text.encode())
        kind = _KINDS.get(str(calendar.get("METHOD", "")).upper(), "Event")
        return "\n\n".join("\n".join(_lines(event, kind)) for event in calendar.walk("VEVENT"))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InvalidInput("has a calendar invitation that is corrupt.") from error


def _lines(event: Any, kind: str) -> Iterator[str]:
    yield f"{kind}: {event.get('SUMMARY', '')}"
    for name, label in _LABELS.items():
        given = event.get(name, [])
        if values := ", ".join(filter(None, map(_spelled, given if isinstance(given, list) else [given]))):
            yield f"{label}: {values}"


def _spelled(value: Any) -> str:
    if not isinstance(value, str):
        when = getattr(value, "dt", None)
        if isinstance(when, datetime):
            return f"{when:%Y-%m-%d %H:%M %Z}".strip()
        return when.isoformat() if isinstance(when, date) else str(value.to_ical().decode())
    if not value.lower().startswith("mailto:"):
        return value.strip()
    parameters = getattr(value, "params", {})
    name, answer = parameters.get("CN") or value[len("mailto:") :], str(parameters.get("PARTSTAT", "")).lower()
    return f"{name} ({answer})" if answer in ("accepted", "declined", "tentative") else str(name)
