"""An alarm: a reflex that one signal raises, and that holds until a newer one clears it."""

from pydantic import BaseModel

import bt_exec as bt
from reflexes.wiring import Scopes, Where, require_world


class Alarm(BaseModel):
    is_raised: bool = False
    times_raised: int = 0


class Alarms(BaseModel):
    """The part of a world that `revoke_credential` and `emergency_stop` need."""

    alarms: bt.Table[str, Alarm] = bt.Table()

    def alarm(self, name: str) -> Alarm:
        return self.alarms.get(name, Alarm())


def alarm(
    unit: bt.Unit,
    name: str,
    *,
    raised: type[bt.Signal],
    cleared: type[bt.Signal],
    where: Where,
    closes: Scopes,
    do: bt.Behaviour | None,
    priority: int,
    aborts: bool,
) -> bt.Reflex:
    """The two signals are ordered by their times, and a tie leaves the alarm raised."""
    require_world(unit, Alarms, name)
    if raised is cleared:
        raise bt.DefinitionError(f"reflex {name}: one signal both sets and clears it. Give two.")

    # Signals that are meant for others are ordered apart, so they make none of ours stale.
    def is_ours(signal: bt.Signal) -> bool:
        return bool(where(signal))

    @unit.reducer(on=raised, order=f"alarm {name}", order_key=is_ours, protective=True)
    def raise_alarm(world: Alarms, signal: bt.Signal) -> None:
        if is_ours(signal):
            times = world.alarm(name).times_raised + 1
            world.alarms[name] = Alarm(is_raised=True, times_raised=times)

    @unit.reducer(on=cleared, order=f"alarm {name}", order_key=is_ours)
    def clear_alarm(world: Alarms, signal: bt.Signal) -> None:
        if is_ours(signal) and name in world.alarms:
            world.alarms[name].is_raised = False

    return unit.reflex(
        name,
        when=lambda world: world.alarm(name).is_raised,
        onset=lambda world: world.alarm(name).times_raised,
        relies_on=raised,
        closes=closes,
        do=do,
        priority=priority,
        aborts=aborts,
        strict=True,
    )
