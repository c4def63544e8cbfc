"""How the unit expects the rover to move. What really happens is in `vehicle.py`."""

from datetime import timedelta
from fractions import Fraction

from trees.rover.messages import Motion
from trees.rover.spec import Spec, seconds


def predict(spec: Spec, motion: Motion, throttle: float, time: timedelta) -> Motion:
    push, moving = spec.acceleration * Fraction(throttle), seconds(time)
    if push < 0:
        moving = min(moving, motion.speed / -push)
    position = motion.position + motion.speed * moving + push * moving**2 / 2
    return Motion(position=position, speed=motion.speed + push * moving)


def stopping_point(spec: Spec, motion: Motion) -> Fraction:
    return motion.position + motion.speed**2 / (2 * spec.acceleration)
