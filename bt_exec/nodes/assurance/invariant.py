"""Invariant: a monitor of the world as it is, and as each proposal would leave it."""

from dataclasses import replace

from bt_exec.model.binding import Function
from bt_exec.model.tool import Tool
from bt_exec.sdk import Breach, Duty, Look, Monitor, Offer, Proposal, Site, truth


class Invariant(Monitor):
    """`holds` must be true now, and in every world that a call with `changes=` may lead to.

    `repair` may take the `arguments` of a call that would break it, and return some to offer.
    """

    def __init__(
        self, name: str, holds: Function, *, repair: Function | None = None, shadow: bool = False
    ) -> None:
        super().__init__(name, shadow=shadow)
        self._function, self._mend = holds, repair
        self._at_hand: object = None

    def prepare(self, site: Site) -> None:
        self._holds = site.bind(self._function, subject="world")
        at_hand = [Offer("arguments", None, lambda _: self._at_hand)]
        self._repair = self._mend and site.bind(self._mend, subject="arguments", also=at_hand)

    def in_words(self) -> str:
        return type(self).__name__ + (", repairs" if self._mend else "")

    def check(self, duty: Duty) -> Breach | None:
        return self._breach(duty, duty.context.watch.look(), "it does not hold")

    def judges(self, tool: Tool) -> bool:
        return tool.changes is not None

    def judge(self, duty: Duty, proposal: Proposal) -> Breach | None:
        for world in proposal.worlds():
            if breach := self._breach(duty, world, "it would no longer hold"):
                self._at_hand = proposal.arguments
                return replace(breach, instead=self._repair and duty.read(self._repair))
        return None

    def _breach(self, duty: Duty, world: Look, reason: str) -> Breach | None:
        return None if truth(duty.read(self._holds, world)) else Breach(reason, world.shown_reads())
