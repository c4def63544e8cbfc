"""What the unit hears, knows and says. Lengths are metres, in exact fractions."""

from datetime import datetime
from fractions import Fraction

from pydantic import AwareDatetime, BaseModel, Field

import bt_exec as bt

FULL_THROTTLE, FULL_BRAKE = 1, -1


class Motion(BaseModel, frozen=True):
    position: Fraction = Fraction(0)
    speed: Fraction = Fraction(0)


class Sample(bt.Signal, type="rover.sampled", source="odometer"):
    """The event's time is when it was measured."""

    position: Fraction
    speed: Fraction = Field(ge=0)


class Rover(BaseModel):
    motion: Motion = Motion()
    measured: datetime | None = None


class Plan(BaseModel):
    """The planner may ask for anything."""

    throttle: float


class Command(BaseModel):
    """`throttle` is a share of the greatest acceleration. Below zero it brakes."""

    throttle: float = Field(ge=FULL_BRAKE, le=FULL_THROTTLE)
    issued: AwareDatetime
