"""Joins a vehicle to a unit, on the simulator's clock or on the real one."""

import time
from collections import deque
from collections.abc import Callable
from datetime import datetime
from typing import Any

import bt_exec as bt
from trees.rover.messages import Sample
from trees.rover.spec import Spec
from trees.rover.tree import build
from trees.rover.vehicle import Vehicle, wall_clock


class Episode:
    """`wait_until` is `Simulator.advance`, or `sleep_until` for an executive."""

    def __init__(
        self,
        spec: Spec,
        vehicle: Vehicle,
        driver: bt.Simulator | bt.Executive,
        wait_until: Callable[[datetime], None],
    ) -> None:
        self.vehicle, self._spec, self._driver = vehicle, spec, driver
        self._wait_until = wait_until
        self._due = vehicle.clock()
        self._lagging: deque[tuple[Sample, datetime]] = deque()

    def tick(self) -> Sample:
        """Go on to the next measurement, and return it. The unit hears of it `lag` later."""
        self._deliver()
        self._wait_until(self._due)
        sample, measured = self.vehicle.measure()
        self._lagging.append((sample, measured))
        self._deliver()
        self._due += self._spec.period
        return sample

    def _deliver(self) -> None:
        lagging, lag = self._lagging, self._spec.lag
        while lagging and lagging[0][1] + lag <= max(self._due, self.vehicle.clock()):
            sample, measured = lagging.popleft()
            self._wait_until(measured + lag)
            self._driver.send(sample, time=measured)


def simulated(spec: Spec, **options: Any) -> tuple[Episode, bt.Simulator, bt.Unit]:
    """Each command takes the whole `delay`. The `options` are those of `build`."""
    vehicle = Vehicle(spec.acceleration, lambda: simulator.now)
    unit = build(spec, lambda command: vehicle.receive(command, spec.delay), **options)
    simulator: bt.Simulator = bt.Simulator(unit, real=[unit.tools["drive"], unit.tools["brake"]])
    return Episode(spec, vehicle, simulator, simulator.advance), simulator, unit


def sleep_until(moment: datetime) -> None:
    time.sleep(max((moment - wall_clock()).total_seconds(), 0))
