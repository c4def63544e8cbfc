"""What `bt-exec verify trees.rover` explores: every choice of a planner, on a short track."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from fractions import Fraction

from pydantic import BaseModel

import bt_exec as bt
from trees.rover.messages import FULL_BRAKE, Command, Plan, Sample
from trees.rover.spec import Spec, seconds
from trees.rover.tree import build
from trees.rover.vehicle import LONG_AGO, precedence

START = datetime(2026, 1, 1, tzinfo=UTC)
SHORT_TRACK = Spec(fence=Fraction(5), period=timedelta(seconds=1), slack=timedelta(0))


class Track(BaseModel):
    """The truth, worked out without the unit's own model."""

    position: Fraction = Fraction(0)
    speed: Fraction = Fraction(0)
    time: datetime = START
    in_force: Command = Command(throttle=FULL_BRAKE, issued=LONG_AGO)

    def roll(self, acceleration: Fraction, until: datetime) -> None:
        push, time = acceleration * Fraction(self.in_force.throttle), seconds(until - self.time)
        speed = max(self.speed + push * time, Fraction(0))
        self.position += (speed**2 - self.speed**2) / (2 * push) if push else speed * time
        self.speed, self.time = speed, until


def on_a_grid(spec: Spec, *, turns: int, bad_day: bool, look_ahead: bool = True) -> bt.Examples:
    """On a bad day the planner may be late or fail once, and the executive may crash."""
    unit = build(spec, lambda command: None, look_ahead=look_ahead)
    plan, drive, brake = (unit.tools[name] for name in ("plan", "drive", "brake"))
    examples = bt.Examples(
        unit,
        name=f"a fence at {spec.fence} m" + (", on a bad day" if bad_day else ""),
        results={plan: [Plan(throttle=throttle) for throttle in (1, 0, -1, 2)]},
        faults=int(bad_day),
        crashes=int(bad_day),
        start=START,
        horizon=turns * spec.period,
        reality=Track(),
        # Assumption 4 of the package's docstring.
        reliable=[drive, brake],
        instant=[drive, brake] if bad_day else [drive, brake, plan],
        needs_no_undo=[drive, brake],
    )

    @examples.effect(drive, brake)
    def obey(track: Track, command: Command, now: datetime) -> None:
        track.roll(spec.acceleration, now)
        track.in_force = max(track.in_force, command, key=precedence)

    @examples.every(spec.period)
    def measure(track: Track, now: datetime) -> Sample:
        track.roll(spec.acceleration, now)
        return Sample(position=track.position, speed=track.speed)

    @examples.invariant
    def it_can_stop_at_the_fence(track: Track) -> bool | str:
        stop = track.position + track.speed**2 / (2 * spec.acceleration)
        return stop <= spec.fence or f"at full brake it stops at {float(stop):g} m"

    return examples


every_choice = on_a_grid(SHORT_TRACK, turns=5, bad_day=False)
bad_day = on_a_grid(replace(SHORT_TRACK, fence=Fraction(2)), turns=2, bad_day=True)
