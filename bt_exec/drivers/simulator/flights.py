"""Simulated attempts between their sending and their report."""

import heapq
from copy import copy
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, NamedTuple

from bt_exec.drivers.attempt import Attempt
from bt_exec.kernel.flow.slots import Ticket
from bt_exec.ledger.events import AttemptEnded, Send
from bt_exec.model.clock import to_datetime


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


class Report(NamedTuple):
    instant: int
    number: int
    ended: AttemptEnded
    is_a_timeout: bool


class Flights:
    def __init__(self) -> None:
        self.held: dict[Ticket, tuple[Flight, Send]] = {}
        self._reports: list[Report] = []
        self._count = 0

    def fork(self) -> "Flights":
        twin = copy(self)
        twin.held, twin._reports = self.held.copy(), self._reports.copy()
        return twin

    @property
    def due(self) -> int | None:
        return self._reports[0].instant if self._reports else None

    def launch(self, attempt: Attempt, now: int, delay: int, report: AttemptEnded) -> None:
        """Start an attempt whose end is known already."""
        timeout = attempt.tool.timeout_span
        if delay >= timeout and attempt.is_async:
            # It is cancelled then, so nobody hears how it would have ended.
            delay, report = timeout, attempt.timed_out()
        elif delay >= timeout:
            self._expect(now + timeout, attempt.timed_out(), is_a_timeout=True)
        self._expect(now + delay, report)

    def hold(self, attempt: Attempt, now: int) -> None:
        """Start an attempt that waits for `release`."""
        send, deadline = attempt.send, now + attempt.tool.timeout_span
        flight = Flight(
            send.key, send.send, send.run, send.tool, attempt.arguments,
            send.attempt_kind == "reconcile", to_datetime(deadline), send.stop,
        )  # fmt: skip
        self.held[send.key, send.send] = flight, send

    def time_out(self, now: int, report: AttemptEnded) -> None:
        flight, send = self.held[report.key, report.send]
        self.held[report.key, report.send] = replace(flight, timed_out=True, stop_asked=True), send
        if not flight.timed_out:
            self._expect(now, report, is_a_timeout=True)

    def release(self, now: int, report: AttemptEnded) -> None:
        del self.held[report.key, report.send]
        self._expect(now, report)

    def ask_to_stop(self, key: str) -> None:
        for ticket, (flight, send) in self.held.items():
            if flight.key == key:
                self.held[ticket] = replace(flight, stop_asked=True), send

    def next_report(self, now: int) -> Report | None:
        is_due = self._reports and self._reports[0].instant <= now
        return heapq.heappop(self._reports) if is_due else None

    def _expect(self, instant: int, report: AttemptEnded, *, is_a_timeout: bool = False) -> None:
        self._count += 1
        heapq.heappush(self._reports, Report(instant, self._count, report, is_a_timeout))
