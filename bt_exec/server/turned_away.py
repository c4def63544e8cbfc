"""Actions that the server refused before the unit saw them, for the console's Activity.

They are kept only in memory: a token with no right must not be able to fill the ledger.
"""

import threading
from collections import defaultdict, deque
from dataclasses import dataclass
from datetime import datetime

MOST_OF_A_NAME = 50


@dataclass(frozen=True, slots=True)
class Attempt:
    """`position` is the ledger's at the time, and `run` an id."""

    position: int
    time: datetime
    by: str
    words: str
    """What was asked, as in "assign finance to sam"."""
    run: str | None
    refusal: str


class TurnedAway:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._of: defaultdict[str, deque[Attempt]] = defaultdict(
            lambda: deque(maxlen=MOST_OF_A_NAME)
        )

    def note(self, attempt: Attempt) -> None:
        with self._lock:
            self._of[attempt.by].append(attempt)

    def between(self, first: int | None, end: int | None) -> list[Attempt]:
        """From the position `first` on, and before `end`. Newest first."""
        with self._lock:
            attempts = [attempt for each in self._of.values() for attempt in each]
        found = (
            a for a in attempts if (first or 0) <= a.position and (not end or a.position < end)
        )
        return sorted(found, key=lambda attempt: attempt.time, reverse=True)
