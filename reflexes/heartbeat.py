"""A watchdog for a missed heartbeat."""

from datetime import datetime, timedelta

from pydantic import BaseModel

import bt_exec as bt
from reflexes.wiring import Scopes, Where, duration, every_signal, marker, require_world


class Heartbeats(BaseModel):
    """The part of a world that `watchdog` needs."""

    silent_since: bt.Table[str, datetime] = bt.Table()


def watchdog(
    unit: bt.Unit,
    name: str,
    *,
    heartbeat: type[bt.Signal],
    within: timedelta | float,
    closes: Scopes = (),
    do: bt.Behaviour | None = None,
    where: Where = every_signal,
    priority: int = 600,
    aborts: bool = False,
) -> bt.Reflex:
    """Hold while no heartbeat has come for `within`. The world inherits `Heartbeats`.

        lost = watchdog(unit, "link", heartbeat=Ping, within=5, closes="motion", do=bt.Act(park))

    `do` runs once for each silence. A heartbeat counts from its own time, so a delayed one proves
    little. The first is awaited from the unit's first start, and a restart buys no more time.
    """
    require_world(unit, Heartbeats, name)
    patience = duration(within, f"reflex {name}: within")
    start = marker(unit, f"{name}: start")

    @unit.reducer(on=start.done)
    def count_from(world: Heartbeats, envelope: bt.Envelope) -> None:
        world.silent_since[name] = max(envelope.time, world.silent_since.get(name, envelope.time))

    @unit.reducer(on=heartbeat)
    def hear(world: Heartbeats, signal: bt.Signal, envelope: bt.Envelope) -> None:
        if where(signal):
            count_from(world, envelope)

    def is_new(world: Heartbeats) -> bool:
        return name not in world.silent_since

    def is_overdue(world: Heartbeats, clock: bt.Clock) -> bool:
        return not is_new(world) and clock.reached(world.silent_since[name] + patience)

    unit.reflex(start.name, when=is_new, do=bt.Act(start, {"state": "watching"}), priority=priority)
    return unit.reflex(
        name, when=is_overdue, closes=closes, do=do, priority=priority, aborts=aborts
    )
