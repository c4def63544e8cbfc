"""The bounds that keep a partition clear of Temporal's default limits.

Temporal refuses a payload over 2 MB, a commit over 4 MB, 2,000 pending activities and 10,000
signals a run, and it terminates a run whose history passes 51,200 events or 50 MB.
"""

from dataclasses import dataclass

KB = 1000
MB = 1000 * KB

LARGEST_SHELF = 1500 * KB
INLINE_STATE = 400 * KB
INLINE_RECORD = 200 * KB
INLINE_POST = 32 * KB
INLINE_CALL = 8 * KB
INLINE_WHEN_LONG = 1 * KB
"""Compressed bytes. What is larger goes on shelves."""

MOST_SLOTS = 1000
MOST_SENDS_A_ROUND = 100
MOST_SIGNALS_A_POST = 100
MOST_POSTS_A_ROUND = 500


@dataclass(frozen=True)
class Length:
    """Of a history."""

    events: int
    size: int

    def reaches(self, mark: "Length") -> bool:
        return self.events >= mark.events or self.size >= mark.size


@dataclass(frozen=True)
class Limits:
    hand_over: Length = Length(2_000, 4 * MB)
    """The run continues as new, as soon as no call is in flight."""
    drain: Length = Length(5_000, 12 * MB)
    """No ordinary call starts, so that such a moment comes."""
    refuse_work: Length = Length(8_000, 20 * MB)
    """Senders give it only protective signals and commands."""
    abandon: Length = Length(25_000, 30 * MB)
    """It continues as new at once. The calls in flight get an unknown outcome."""
    abandon_signals: int = 9_000
    """The same, by the count of Temporal's signals, whoever has posted them."""
    refuse_all: Length = Length(40_000, 40 * MB)
    """Or Temporal does so sooner, at its limit of signals. See `overflow`."""

    state: int = 100 * MB
    undelivered: int = 20 * MB
    shelf_seconds: float = 3600
    """How long a shelf is kept before anything has to refer to it."""


LIMITS = Limits()
