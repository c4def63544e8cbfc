"""How the unit expects the rover to move. What really happens is in `vehicle.py`."""

from datetime import timedelta
from fractions import Fraction

from trees.rover.messages import Motion
from trees.rover.spec import Spec, seconds


def predict(spec: Spec, motion: Motion, throttle: float, time: timedelta) -> Motion:
    push, moving = spec.acceleration * Fraction(throttle), seconds(time)
    speed = motion.speed + push * moving
    if speed < 0:
        speed, moving = Fraction(0), motion.speed / -push
    return Motion(position=motion.position + (motion.speed + speed) * moving / 2, speed=speed)


def stopping_point(spec: Spec, motion: Motion) -> Fraction:
    return motion.position + motion.speed**2 / (2 * spec.acceleration)
