"""Short ways to run the rover."""

from datetime import timedelta
from fractions import Fraction

from trees.rover import Spec

MICROSECOND = timedelta.resolution
NONE = timedelta(0)


def s(seconds):
    return timedelta(seconds=float(seconds))


def textbook(acceleration=1, fence=100, period=0.5, **others):
    """No slack, lag or delay, unless they are given."""
    numbers = {"acceleration": Fraction(acceleration), "fence": Fraction(fence)}
    return Spec(**numbers, period=s(period), **{"slack": NONE, "delay": NONE, **others})


def run(episode, ticks):
    return [episode.tick() for _ in range(ticks)][-1]


def switch_tick(episode, sim):
    for tick in range(500):
        episode.tick()
        if sim.switches():
            return tick
    raise AssertionError("the planner was never switched out")


def resting_place(vehicle, sim):
    """Where the vehicle truly ends if no more samples come. It never reverses, so its furthest."""
    sim.advance(3600)
    truth, _ = vehicle.measure()
    assert truth.speed == 0
    return truth.position


def switched(sim):
    return [entry.data for entry in sim.ledger(kind="simplex.switched")]


def causes(sim):
    return [switch["property"] for switch in switched(sim)]


def throttles(sim):
    """Each one that was sent to the motor."""
    return [each.arguments.throttle for each in sim.attempts if each.tool != "plan"]


def answers(*throttles, then=1):
    left = iter(throttles)
    return lambda prompt: {"throttle": next(left, then)}
