"""Back-pressure: how many requests a server works on at once, and how fast one token may send them."""

import math
import time
from collections import Counter, OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from tenure.errors import Unavailable

# Tokens are counted before they are checked, so made-up ones must not fill the memory.
_MOST_REMEMBERED = 20_000
# Of all bodies together: four of the largest. A small one is let in regardless, so that uploads stop nothing else.
MOST_BYTES, SMALL_BODY = 600_000_000, 1_000_000


class Busy(Unavailable):
    """Nothing was done. `seconds` says when to come back."""

    def __init__(self, message: str, seconds: int) -> None:
        super().__init__(message)
        self.seconds = seconds


class Admission:
    """One caller gets half of the places at most, so that a flood from one leaves room for the operator who ends it."""

    def __init__(self, at_once: int, per_minute: int) -> None:
        self.at_once, self.per_minute = at_once, per_minute
        self.total = self.held_bytes = 0
        self._working = Counter[bytes]()
        # When each caller's allowance for a minute will be whole again.
        self._whole_at = OrderedDict[bytes, float]()

    @contextmanager
    def admitted(self, caller: bytes) -> Iterator[None]:
        """Holds a place for one request, or raises `Busy` at once."""
        if self.total >= self.at_once:
            raise Busy(f"The server is working on {self.at_once:,} requests already. Retry later.", 1)
        if self._working[caller] >= (share := math.ceil(self.at_once / 2)):
            raise Busy(f"The server is working on {share:,} requests with this token already. Retry later.", 1)
        self._charge(caller)
        _place.set(place := _Place(self, caller))
        self.count(caller, 1)
        try:
            yield
        finally:
            place.leave()
            self.held_bytes -= place.size
            _place.set(None)

    def count(self, caller: bytes, change: int) -> None:
        self.total += change
        self._working[caller] += change
        if not self._working[caller]:
            del self._working[caller]

    def _charge(self, caller: bytes) -> None:
        now = time.monotonic()
        owed = max(self._whole_at.get(caller, now) - now, 0) + 60 / self.per_minute
        if owed > 60:
            wait = math.ceil(owed - 60)
            raise Busy(f"A token may send {self.per_minute:,} requests a minute. Retry in {wait} s.", wait)
        self._whole_at[caller] = now + owed
        self._whole_at.move_to_end(caller)
        if len(self._whole_at) > _MOST_REMEMBERED:
            self._whole_at.popitem(last=False)


@dataclass
class _Place:
    """Held while `away` is 0. The request's end is a leaving with no return, so a task that outlives it is harmless."""

    admission: Admission
    caller: bytes
    away: int = 0
    size: int = 0

    def leave(self) -> None:
        self.away += 1
        if self.away == 1:
            self.admission.count(self.caller, -1)

    def come_back(self) -> None:
        self.away -= 1
        if self.away == 0:
            self.admission.count(self.caller, 1)


_place: ContextVar[_Place | None] = ContextVar("place", default=None)


def is_alone() -> bool:
    """Whether this is a request, and the only one that the server is working on."""
    place = _place.get()
    return place is not None and place.away == 0 and place.admission.total == 1


def hold(size: int) -> None:
    """Counts a part of the request's body until the request ends, or raises `Busy`."""
    if place := _place.get():
        place.size += size
        place.admission.held_bytes += size
        if place.size > SMALL_BODY and place.admission.held_bytes > MOST_BYTES:
            raise Busy("The server is working on other large requests. Retry later.", 5)


@contextmanager
def waiting() -> Iterator[None]:
    """The request gives up its place while it waits for a tool, a run or news. It is never refused on its return."""
    if place := _place.get():
        place.leave()
    try:
        yield
    finally:
        if place:
            place.come_back()
