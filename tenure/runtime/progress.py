"""How slow work says what it is doing, and learns that it should stop."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from tenure.errors import SetupError

Report = Callable[[str], None]

POLL_SECONDS = 0.05
HEARTBEAT_SECONDS = 5.0


@dataclass(frozen=True)
class Progress:
    """Where a piece of slow work sends its lines, and the flag that aborts it."""

    report: Report
    aborted: threading.Event = field(default_factory=threading.Event)

    def check(self) -> None:
        """Raise if the work has been aborted."""
        if self.aborted.is_set():
            raise SetupError("Tenure was stopped before it had started. Start it again to carry on.")

    def pause(self) -> None:
        """Wait between two polls, and raise if the work has been aborted."""
        self.aborted.wait(POLL_SECONDS)
        self.check()

    @contextmanager
    def step(self, doing: str, detail: Callable[[], str] = str) -> Iterator[None]:
        """Report `doing` now, and again every few seconds until the block ends."""
        began = time.monotonic()
        ended = threading.Event()

        def beat() -> None:
            while not ended.wait(HEARTBEAT_SECONDS):
                self.report(f"{doing} ({time.monotonic() - began:.0f} s{detail()})")

        self.report(doing)
        heart = threading.Thread(target=beat, name="tenure-progress", daemon=True)
        heart.start()
        try:
            yield
        finally:
            ended.set()
            heart.join()
