"""Revoke a credential that has leaked, and use it for nothing until it is replaced."""

import bt_exec as bt
from reflexes.alarm import alarm
from reflexes.wiring import Scopes, Where, every_signal


def revoke_credential(
    unit: bt.Unit,
    name: str,
    *,
    compromised: type[bt.Signal],
    rotated: type[bt.Signal],
    closes: Scopes,
    revoke: bt.Behaviour,
    where: Where = every_signal,
    priority: int = 800,
) -> bt.Reflex:
    """Close scopes from a compromise until a newer rotation. The world inherits `Alarms`.

        leaked = revoke_credential(
            unit, "bank key", compromised=Compromised, rotated=Rotated,
            where=lambda signal: signal.key == "bank", closes="payments", revoke=bt.Act(revoke),
        )

    Each newer compromise revokes once. One whose reducer fails revokes too, whatever `where`
    would say, and keeps the scopes closed until it is redriven. After the rotation, planners
    under `bt.Subsume(leaked, ...)` go on where they were. Undos in the scopes wait for it too.
    """
    return alarm(
        unit,
        name,
        raised=compromised,
        cleared=rotated,
        where=where,
        closes=closes,
        do=revoke,
        priority=priority,
        aborts=False,
    )
