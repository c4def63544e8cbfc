"""Invariant: a monitor of the world as it is, and as each proposal would leave it."""

from typing import Any

from bt_exec.kernel.build.site import Site
from bt_exec.kernel.safety.proposal import Proposal
from bt_exec.kernel.state.truth import truth
from bt_exec.kernel.state.world import World
from bt_exec.model.binding import Function
from bt_exec.sdk.monitor import Breach, Duty, Monitor, With


class Invariant(Monitor):
    """`holds` must be true now, and in every world that a call with `changes=` may lead to."""

    def __init__(self, name: str, holds: Function, *, shadow: bool = False) -> None:
        super().__init__(name, shadow=shadow)
        self._function = holds

    def prepare(self, site: Site) -> None:
        self._holds = site.bind(self._function, subject="world")

    def check(self, duty: Duty) -> Breach | None:
        world = duty.context.watch.world()
        try:
            return self._breach(duty, world, "it does not hold")
        finally:
            duty.context.watch.subscribe(world)

    def judge(self, duty: Duty, proposal: Proposal) -> Breach | None:
        for scenario in proposal.scenarios() if proposal.tool.changes else ():
            if breach := self._breach(duty, scenario.after, "it would no longer hold"):
                return breach
        return None

    def _breach(self, duty: Duty, world: World, reason: str) -> Breach | None:
        if truth(self._holds(With(duty.context, world=world.model)), world):
            return None
        evidence: dict[str, Any] = world.shown_reads()
        return Breach(reason, evidence)
