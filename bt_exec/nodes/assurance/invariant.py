"""Invariant: a monitor of the world as it is, and as each proposal would leave it."""

from bt_exec.model.binding import Function
from bt_exec.model.tool import Tool
from bt_exec.sdk import Breach, Duty, Look, Monitor, Proposal, Site, truth


class Invariant(Monitor):
    """`holds` must be true now, and in every world that a call with `changes=` may lead to."""

    def __init__(self, name: str, holds: Function, *, shadow: bool = False) -> None:
        super().__init__(name, shadow=shadow)
        self._function = holds

    def prepare(self, site: Site) -> None:
        self._holds = site.bind(self._function, subject="world")

    def check(self, duty: Duty) -> Breach | None:
        return self._breach(duty, duty.context.watch.look(), "it does not hold")

    def judges(self, tool: Tool) -> bool:
        return tool.changes is not None

    def judge(self, duty: Duty, proposal: Proposal) -> Breach | None:
        for world in proposal.worlds():
            if breach := self._breach(duty, world, "it would no longer hold"):
                return breach
        return None

    def _breach(self, duty: Duty, world: Look, reason: str) -> Breach | None:
        return None if truth(duty.read(self._holds, world)) else Breach(reason, world.shown_reads())
