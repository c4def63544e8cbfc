"""Time. Users see datetimes and durations; the kernel counts whole microseconds since 1970."""

import math
import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any

from bt_exec.model.errors import DefinitionError

Duration = timedelta | float | str
"""A timedelta, a number of seconds, or text such as "90s", "1h30m" or "2d"."""

SECOND = 1_000_000
LONGEST_DURATION = timedelta(days=365 * 1000)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
UNITS = {"d": 86_400, "h": 3_600, "m": 60, "s": 1}
_PART = re.compile(r"(\d{1,15}(?:\.\d{1,9})?)([dhms]) ?", re.ASCII)


def seconds_in(text: str) -> Decimal | None:
    """None if the text is not a duration."""
    if not text or _PART.sub("", text):
        return None
    return sum((Decimal(n) * UNITS[unit] for n, unit in _PART.findall(text)), Decimal(0))


def span(duration: Duration, what: str) -> int:
    """A duration in microseconds. `what` names it in the error."""
    seconds: Any = duration.total_seconds() if isinstance(duration, timedelta) else duration
    if isinstance(duration, str):
        seconds = seconds_in(duration)
    try:
        fits = not isinstance(seconds, bool) and math.isfinite(seconds) and seconds >= 0
    except TypeError:
        fits = False
    if not fits or seconds > LONGEST_DURATION.total_seconds():
        raise DefinitionError(
            f"{what} is {duration!r}. Give a timedelta or seconds, or text such as '90s' or "
            "'1h30m', from 0 to 1,000 years."
        )
    return duration // _MICROSECOND if isinstance(duration, timedelta) else round(seconds * SECOND)


def positive_span(duration: Duration, what: str) -> int:
    microseconds = span(duration, what)
    if not microseconds:
        raise DefinitionError(f"{what} is zero. Give a duration above zero.")
    return microseconds


def to_instant(moment: datetime) -> int:
    if moment.utcoffset() is None:
        raise ValueError(f"{moment} has no time zone. Add one, such as tzinfo=UTC.")
    return (moment - _EPOCH) // _MICROSECOND


def to_datetime(instant: int) -> datetime:
    return _EPOCH + _MICROSECOND * instant


def to_text(instant: int) -> str:
    return to_datetime(instant).isoformat().replace("+00:00", "Z")


class Clock:
    """The driver's time, for guards and reflexes. It notes when their answer may change."""

    def __init__(self, now: datetime | int) -> None:
        self._now = now if isinstance(now, int) else to_instant(now)
        self.due: int | None = None
        self.was_read = False

    @property
    def now(self) -> datetime:
        """The time. Whoever reads it is polled, so prefer `reached` where it will do."""
        self.was_read = True
        return to_datetime(self._now)

    def reached(self, moment: datetime | int) -> bool:
        """Whether `moment` has come. If not, the caller is asked again exactly then."""
        instant = moment if isinstance(moment, int) else to_instant(moment)
        if instant <= self._now:
            return True
        self.due = instant if self.due is None else min(self.due, instant)
        return False

    def next_look(self, poll: int) -> int | None:
        """When an answer that rests on this clock may next differ."""
        if self.was_read:
            self.reached(self._now + poll)
        return self.due
