"""The numbers that a rover's unit is built for."""

from dataclasses import dataclass
from datetime import timedelta
from fractions import Fraction


@dataclass(frozen=True, kw_only=True)
class Spec:
    acceleration: Fraction = Fraction(1)
    """At full throttle, and equally at full brake, in m/s²."""
    fence: Fraction = Fraction(100)
    period: timedelta = timedelta(seconds=0.5)
    """Between samples."""
    slack: timedelta = timedelta(seconds=0.25)
    """How much longer than a period the planner may leave between commands."""
    lag: timedelta = timedelta(0)
    """From a measurement to its arrival."""
    delay: timedelta = timedelta(seconds=0.1)
    """From the decision on a command to its effect, at most."""

    def __post_init__(self) -> None:
        if self.acceleration <= 0 or self.period <= timedelta(0):
            raise ValueError("a rover's acceleration and period must be above zero")
        if min(self.slack, self.lag, self.delay) < timedelta(0):
            raise ValueError("a rover's slack, lag and delay cannot be below zero")

    @property
    def longest_gap(self) -> timedelta:
        return self.period + self.slack

    @property
    def deadline(self) -> timedelta:
        """The longest gap, unless that would cut off a planner that is exactly on time."""
        return max(self.longest_gap, self.period + timedelta.resolution)

    @property
    def oldest_input(self) -> timedelta:
        return self.lag + self.longest_gap


def seconds(time: timedelta) -> Fraction:
    return Fraction(time // timedelta.resolution, 1_000_000)
