"""Simulated attempts between their sending and their report, and the slots that they take."""

import heapq
from copy import copy
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from bt_exec.drivers.attempt import Attempt
from bt_exec.ledger.events import AttemptEnded, Lane, Send
from bt_exec.model.clock import to_datetime

Ticket = tuple[str, int]
"""A call's key, and which of its sends this is."""


@dataclass(frozen=True)
class Flight:
    """An attempt of a manual tool, which has not reached its receiver until it is ended.

    An executive would give up on it at `deadline`. Here that takes `Simulator.time_out`.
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
            send.attempt_kind == "reconcile", to_datetime(deadline), send.stop,
        )  # fmt: skip
        self.held[send.key, send.send] = flight, send

    def time_out(self, now: int, report: AttemptEnded) -> None:
        flight, send = self.held[report.key, report.send]
        self.held[report.key, report.send] = replace(flight, timed_out=True, stop_asked=True), send
        if not flight.timed_out:
            self._expect(now, report)

    def release(self, now: int, report: AttemptEnded) -> None:
        flight, _ = self.held.pop((report.key, report.send))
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
        if lane := self._lanes.pop((report.key, report.send), None):
            self.free[lane] += 1
        return report

    def _occupy(self, send: Send) -> None:
        self.free[send.lane] -= 1
        self._lanes[send.key, send.send] = send.lane

    def _expect(self, instant: int, report: AttemptEnded) -> None:
        self._count += 1
        heapq.heappush(self._reports, (instant, self._count, report))
