"""Simulated attempts between their sending and their report, and the slots that they take."""

import heapq
from copy import copy
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from bt_exec.drivers.attempt import Attempt
from bt_exec.kernel.events import AttemptEnded, Lane, Send
from bt_exec.model.clock import to_datetime

Ticket = tuple[str, int]
"""A call's key, and which of its sends this is."""


@dataclass(frozen=True)
class Flight:
    """An attempt of a manual tool, which has not reached its receiver until it is ended.

    At its `deadline` the unit is told that the outcome is unknown. It may still land after that.
    """

    key: str
    number: int
    run: str = field(compare=False)
    tool: str = field(compare=False)
    arguments: Any = field(compare=False)
    is_reconcile: bool = field(compare=False)
    deadline: datetime = field(compare=False)
    stop_asked: bool = field(compare=False)
    timed_out: bool = field(default=False, compare=False)


class Flights:
    def __init__(self, slots: dict[Lane, int]) -> None:
        self.free = dict(slots)
        self.held: dict[Ticket, tuple[Flight, Send]] = {}
        self._lanes: dict[Ticket, Lane] = {}
        self._reports: list[tuple[int, int, AttemptEnded]] = []
        self._count = 0

    def fork(self) -> "Flights":
        twin = copy(self)
        twin.free, twin.held = self.free.copy(), self.held.copy()
        twin._lanes, twin._reports = self._lanes.copy(), self._reports.copy()
        return twin

    @property
    def due(self) -> int | None:
        return self._reports[0][0] if self._reports else None

    def launch(self, attempt: Attempt, now: int, delay: int, report: AttemptEnded) -> None:
        """Start an attempt whose end is known already."""
        self._occupy(attempt.send)
        timeout = attempt.tool.timeout_span
        if delay >= timeout:
            self._expect(now + timeout, attempt.timed_out())
        if delay < timeout or report.ending == "done":
            self._expect(now + delay, report)

    def hold(self, attempt: Attempt, now: int) -> None:
        """Start an attempt that waits for `release`."""
        send, deadline = attempt.send, now + attempt.tool.timeout_span
        self._occupy(send)
        flight = Flight(
            send.key, send.send, send.run, send.tool, attempt.arguments,
            send.errand == "reconcile", to_datetime(deadline), send.stop,
        )  # fmt: skip
        self.held[send.key, send.send] = flight, send
        self._expect(deadline, attempt.timed_out())

    def release(self, now: int, report: AttemptEnded) -> None:
        ticket = report.key, report.send
        flight, _ = self.held.pop(ticket)
        self._reports = [r for r in self._reports if (r[2].key, r[2].send) != ticket]
        heapq.heapify(self._reports)
        if not flight.timed_out or report.ending == "done":
            self._expect(now, report)

    def ask_to_stop(self, key: str) -> None:
        for ticket, (flight, send) in self.held.items():
            if flight.key == key:
                self.held[ticket] = replace(flight, stop_asked=True), send

    def next_report(self, now: int) -> AttemptEnded | None:
        if not self._reports or self._reports[0][0] > now:
            return None
        report = heapq.heappop(self._reports)[2]
        ticket = report.key, report.send
        if lane := self._lanes.pop(ticket, None):
            self.free[lane] += 1
        if ticket in self.held:
            flight, send = self.held[ticket]
            self.held[ticket] = replace(flight, timed_out=True, stop_asked=True), send
        return report

    def _occupy(self, send: Send) -> None:
        self.free[send.lane] -= 1
        self._lanes[send.key, send.send] = send.lane

    def _expect(self, instant: int, report: AttemptEnded) -> None:
        self._count += 1
        heapq.heappush(self._reports, (instant, self._count, report))
