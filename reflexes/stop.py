"""An emergency stop."""

import bt_exec as bt
from reflexes.alarm import alarm
from reflexes.wiring import Scopes, Where, every_signal

HIGHEST_PRIORITY = 999


def emergency_stop(
    unit: bt.Unit,
    name: str,
    *,
    pressed: type[bt.Signal],
    reset: type[bt.Signal],
    closes: Scopes,
    halt: bt.Behaviour | None = None,
    where: Where = every_signal,
) -> bt.Reflex:
    """Close scopes from a press until a newer reset. The world inherits `Alarms`.

        stop = emergency_stop(
            unit, "stop", pressed=Pressed, reset=Reset, closes="motion", halt=bt.Act(cut_power)
        )

    Each press runs `halt`, ahead of other responses. Planners under `bt.Subsume(stop, ...)` are
    aborted, and a reset does not bring them back; other runs' calls only wait for it, and so
    do undos in the closed scopes.
    """
    return alarm(
        unit,
        name,
        raised=pressed,
        cleared=reset,
        where=where,
        closes=closes,
        do=halt,
        priority=HIGHEST_PRIORITY,
        aborts=True,
    )
