"""How many attempts may be in flight at once, lane by lane, and which ones are."""

from copy import copy
from typing import Self

from bt_exec.ledger.events import AttemptEnded, Lane, Send

DEFAULT_SLOTS = 64
RESERVED_SLOTS = 8
RESPONSE_SLOTS = 512
"""For all reflexes together. The gate lets each have a few."""
MOST_HUNG = 256

Ticket = tuple[str, int]
"""A call's key, and which of its sends this is."""


def slots_by_lane(ordinary: int) -> dict[Lane, int]:
    if not isinstance(ordinary, int) or ordinary < 1:
        raise ValueError(f"slots is {ordinary!r}. Give a whole number of 1 or more.")
    return {"reflex": RESPONSE_SLOTS, "immediate": RESERVED_SLOTS, "ordinary": ordinary}


class Slots:
    """An attempt that outlives its timeout gives up its slot, and is *hung* until it returns."""

    def __init__(self, free: dict[Lane, int]) -> None:
        self.free = dict(free)
        self.flying: dict[Ticket, Lane] = {}
        self.hung: dict[Ticket, Lane | None] = {}
        """With no lane, it runs in another process."""

    def fork(self) -> Self:
        twin = copy(self)
        twin.free, twin.flying, twin.hung = self.free.copy(), self.flying.copy(), self.hung.copy()
        return twin

    def take(self, send: Send) -> None:
        self.free[send.lane] -= 1
        self.flying[send.key, send.send] = send.lane

    def hang(self, report: AttemptEnded) -> None:
        self.hung[report.key, report.send] = self._release(report)

    def end(self, report: AttemptEnded) -> bool:
        """Returns whether it came in time."""
        self._release(report)
        return self.hung.pop((report.key, report.send), False) is False

    def obstacle(self, send: Send) -> AttemptEnded | None:
        """How the attempt ends at once, if hung ones are in its way."""
        if not self.hung:
            return None
        if send.attempt_kind == "reconcile" and any(key == send.key for key, _ in self.hung):
            # "It did not happen" would not be final.
            return send.ended("unknown", reason="an earlier attempt is still running")
        if [*self.hung.values()].count(send.lane) >= MOST_HUNG:
            return too_many_hung(send)
        return None

    def _release(self, report: AttemptEnded) -> Lane | None:
        if lane := self.flying.pop((report.key, report.send), None):
            self.free[lane] += 1
        return lane


def too_many_hung(send: Send) -> AttemptEnded:
    return send.ended("busy", reason=f"{MOST_HUNG} earlier attempts have not returned")
