"""The vehicle itself: the truth, which the unit learns only through samples."""

import threading
from bisect import insort
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from fractions import Fraction

from trees.rover.messages import FULL_BRAKE, Command, Sample
from trees.rover.spec import seconds

LONG_AGO = datetime.min.replace(tzinfo=UTC)


def wall_clock() -> datetime:
    return datetime.now(UTC)


class Vehicle:
    """Starts parked at 0. It keeps to its newest command, and braking never makes it reverse."""

    def __init__(self, acceleration: Fraction, clock: Callable[[], datetime] = wall_clock) -> None:
        self.clock = clock
        self._acceleration = acceleration
        self._position = self._speed = Fraction(0)
        self._time = LONG_AGO
        self._in_force = Command(throttle=FULL_BRAKE, issued=LONG_AGO)
        self._on_the_way: list[tuple[datetime, Command]] = []
        self._lock = threading.Lock()

    def receive(self, command: Command, delay: timedelta = timedelta(0)) -> None:
        with self._lock:
            insort(self._on_the_way, (self.clock() + delay, command), key=lambda each: each[0])

    def measure(self) -> tuple[Sample, datetime]:
        with self._lock:
            now = self.clock()
            while self._on_the_way and self._on_the_way[0][0] <= now:
                landing, command = self._on_the_way.pop(0)
                self._roll(landing)
                self._in_force = max(self._in_force, command, key=precedence)
            self._roll(now)
            return Sample(position=self._position, speed=self._speed), now

    def _roll(self, until: datetime) -> None:
        if until <= self._time:
            return
        push = self._acceleration * Fraction(self._in_force.throttle)
        time = seconds(until - self._time)
        speed = max(self._speed + push * time, Fraction(0))
        self._position += (speed**2 - self._speed**2) / (2 * push) if push else speed * time
        self._speed, self._time = speed, until


def precedence(command: Command) -> tuple[datetime, float]:
    """The newer command wins, and on a tie the one with less throttle."""
    return command.issued, -command.throttle
