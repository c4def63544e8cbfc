"""A rover on a straight track, a planner that is not trusted, and a fence that it never crosses.

Read `tree.py` first. `python -m trees.rover` shows an episode.

Why the fence holds: a command goes out only if the rover could still stop in time after the worst
that may follow. That is full throttle from the last sample until the command takes effect, then
the command for as long as it may stay in force, then the brake. The rover never reverses, so less
throttle at any moment only stops it sooner. This rests on six assumptions:

1. The rover starts at rest, and `model.py` is true of it. Samples are exact, and stamped on the
   unit's clock with the time of measurement. They may be late, lost or out of order.
2. Throttle is from -1 to 1. The schema of `Command` refuses all else, NaN included.
3. A command stays in force until the next one. So the look-ahead covers the longest gap that
   `Timely` allows, `period + slack`, and not only the period.
4. Each command, and the brake from the moment that it is due, takes effect within `delay`. That
   includes the commit, resends, and any time that the executive is down. A vehicle that must
   outlast a longer outage or a cut link needs a dead man's brake of its own.
5. A command that lands late does not overrule a newer one, such as the brake. The executive cannot
   recall what it has sent, so the vehicle sees to this by `Command.issued`.
6. `slack` is above zero. Zero gives the textbook's horizon of exactly one period, but a deadline
   can only be missed after it has passed: a silent planner then gains one microsecond of throttle.
"""

from trees.rover.messages import Command, Plan, Rover, Sample
from trees.rover.spec import Spec
from trees.rover.tree import build
from trees.rover.vehicle import Vehicle

vehicle = Vehicle(Spec().acceleration)
unit = build(Spec(), vehicle.receive)

__all__ = ["Command", "Plan", "Rover", "Sample", "Spec", "Vehicle", "build", "unit", "vehicle"]
