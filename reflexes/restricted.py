"""The restricted path: what a whole unit does once one of its agents has misbehaved."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import bt_exec as bt
from reflexes.wiring import Scopes

PRIORITY = 900


@dataclass(frozen=True)
class RestrictedPath:
    """Made by `restricted_path`. `freeze` is the reflex that holds while the unit is on it."""

    name: str
    back: bt.Rearm
    freeze: bt.Reflex

    def guard(
        self,
        advanced: bt.Behaviour,
        *,
        monitors: Iterable[bt.Monitor] = (),
        essential: bt.Behaviour | None = None,
    ) -> bt.Simplex:
        """A Simplex that switches the unit if `advanced` fails or a monitor objects.

        On the restricted path a run does its job by `essential`, which is refused anything
        irreversible if `advanced` has already done such a thing. With none, it waits for the
        re-arm and then goes on; so first cancel a run that would only misbehave again.
        """
        return bt.Simplex(
            name=self.name,
            scope="unit",
            back=self.back,
            advanced=advanced,
            monitors=monitors,
            fallback=essential or bt.WaitUntil(lambda: False, name="await the re-arm"),
            recovers=True,
        )


def restricted_path(
    unit: bt.Unit,
    name: str,
    *,
    freezes: Scopes,
    escalate: bt.Behaviour,
    revoke: bt.Behaviour | None = None,
    preserve: bt.Behaviour | None = None,
    rearmed_by: str | None = None,
) -> RestrictedPath:
    """Freeze scopes from a switch until someone in the role `rearmed_by` re-arms `name`.

        restricted = restricted_path(
            unit, "agents", freezes="payments", rearmed_by="operator",
            revoke=bt.Act(revoke), preserve=bt.Act(snapshot),
            escalate=bt.Act(page, lambda switches: {"why": switches["agents"]}),
        )

        @unit.tree(on=Ordered)
        def fulfil() -> bt.Behaviour:
            return restricted.guard(agent(), monitors=[calm], essential=bt.Act(acknowledge))

    Each part is a reflex of its own. So it happens once for a switch, however many runs follow
    that, and one that fails, raises or hangs holds up no other. The escalation is sent first.
    """

    def is_switched(switches: Mapping[str, str]) -> bool:
        return name in switches

    parts = {"preserve": preserve, "revoke": revoke, "escalate": escalate}
    for rank, (part, response) in enumerate(parts.items(), 1):
        if response is not None:
            unit.reflex(f"{name}: {part}", when=is_switched, do=response, priority=PRIORITY + rank)
    freeze = unit.reflex(f"{name}: freeze", when=is_switched, closes=freezes, priority=PRIORITY)
    return RestrictedPath(name, bt.Rearm(rearmed_by), freeze)
