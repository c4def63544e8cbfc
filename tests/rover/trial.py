"""One seeded episode, with every fault that the rover's assumptions allow."""

import heapq
from fractions import Fraction
from functools import cache
from itertools import count
from random import Random

import bt_exec as bt
from tests.rover.rig import NONE, resting_place, s
from trees.rover import Spec, Vehicle, build
from trees.rover.spec import seconds

SPECS = 24


def spec_of(seed, ticks):
    """The fence is about so many `ticks` of full throttle beyond the monitor's horizon."""
    rng = Random(seed % SPECS)
    period = s(rng.choice([0.2, 0.5, 1]))
    slack, lag, delay = (
        period * rng.choice(shares) for shares in ([0.25, 0.5, 1.25], [0, 0.5, 1], [0, 0.25, 1])
    )
    acceleration = Fraction(rng.randint(1, 9), 3)
    reach = seconds(slack + delay + period * (ticks + rng.random()))
    times = {"period": period, "slack": slack, "lag": lag, "delay": delay}
    return Spec(acceleration=acceleration, fence=acceleration * reach**2, **times)


def unit_for(spec):
    """Its tools are scripted, so one unit serves many trials."""
    return build(spec, motor=None, back=bt.Rearm())


shared_unit_for = cache(unit_for)


class Trial:
    """In a `harsh` one samples also come too late or not at all, and an operator re-arms."""

    def __init__(self, seed, spec, planner, *, harsh=True, make_unit=shared_unit_for):
        self.rng, self.spec, self.notes = Random(seed), spec, {}
        self.unit = make_unit(spec)
        self.sim = bt.Simulator(self.unit)
        self.vehicle = Vehicle(spec.acceleration, lambda: self.sim.now)
        self._is_harsh = harsh
        self._events, self._order = [], count()
        # The delay is shared between the link and the executive's time down.
        self._downtime = spec.delay * self.rng.choice([0, 0, 0.5] if harsh else [0])
        self._last_restart = self.sim.now - s(60)
        self._has_dropped = True
        self._rearms = int(harsh and self.rng.random() < 0.2)
        self.sim.script(self.unit.tools["plan"], then=lambda arguments: planner(self, arguments))
        for tool in ("drive", "brake"):
            self.sim.script(self.unit.tools[tool], then=self._drive)

    def run(self, ticks):
        """Returns where the vehicle truly comes to rest."""
        for tick in range(ticks):
            self._at(self.sim.now + tick * self.spec.period, self._measure)
        while self._events and not self._is_over():
            time, _, action = heapq.heappop(self._events)
            self.sim.advance(time)
            action()
        self.switches = self.sim.switches()
        return resting_place(self.vehicle, self.sim)

    def _is_over(self):
        if self.sim.switches() and self._rearms:
            self._rearms -= 1
            self.sim.rearm("pilot", by="olga")
        return bool(self.sim.switches())

    def _at(self, time, action):
        heapq.heappush(self._events, (time, next(self._order), action))

    def _measure(self):
        rng, spec = self.rng, self.spec
        sample, measured = self.vehicle.measure()
        lag = spec.lag
        if self._is_harsh and rng.random() < 0.1:
            lag = rng.uniform(0, 2) * spec.oldest_input
        may_drop = self._is_harsh or (spec.slack > spec.period and not self._has_dropped)
        self._has_dropped = may_drop and rng.random() < 0.08
        if not self._has_dropped:
            self._at(measured + lag, lambda: self.sim.send(sample, time=measured))
        if rng.random() < 0.08:
            self._at(measured + spec.period * rng.random(), self._restart)

    def _restart(self):
        # Two outages close together would add up to more than the delay.
        if self.sim.now > self._last_restart + self.spec.longest_gap + self.spec.delay:
            self.sim.restart(after=self._downtime)
            self._last_restart = self.sim.now

    def _drive(self, arguments):
        link = self.spec.delay - self._downtime
        delay = self.rng.choice([link, link, link * self.rng.random(), NONE])
        self.vehicle.receive(arguments, delay)
        if self._is_harsh and self.rng.random() < 0.05:
            return bt.Unknown(landed=True)
        return bt.After(self.spec.slack * self.rng.choice([0, 0, 0.1]), None)
