"""Instants, as microseconds since 1970 in UTC, so that one instant has one form."""

import threading
import time
from datetime import UTC, datetime, timedelta
from typing import TypeAlias

from tenure.errors import InvalidInput

Instant: TypeAlias = int

BEGINNING: Instant = -(2**62)
FOREVER: Instant = 2**62
# Reading "as known now" must see a write from a server whose clock runs ahead of ours.
LATEST: Instant = 2**61
DAY = 86_400_000_000

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_ticking = threading.Lock()
_last: Instant = 0


def now() -> Instant:
    """Strictly increasing within a process, so two writes are never simultaneous."""
    global _last
    with _ticking:
        _last = max(_last + 1, time.time_ns() // 1000)
        return _last


def from_datetime(moment: datetime) -> Instant:
    aware = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return (aware.astimezone(UTC) - _EPOCH) // timedelta(microseconds=1)


def parse(written: object) -> Instant:
    try:
        if isinstance(written, str):
            return from_datetime(datetime.fromisoformat(written.strip()))
    except (ValueError, OverflowError):
        pass
    raise InvalidInput(f"{written!r:.80} is not a time. Write it as in ISO 8601: 2026-03-02 or 2026-03-02T09:00:00Z.")


def to_datetime(instant: Instant) -> datetime:
    return _EPOCH + timedelta(microseconds=instant)


def day(instant: Instant) -> str:
    return to_datetime(instant).date().isoformat()


def stated(instant: Instant) -> Instant | None:
    """None for an open end."""
    return None if instant in (BEGINNING, FOREVER) else instant
