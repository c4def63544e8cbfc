"""Bounds the signals that wait in memory for the executive, and keeps room for protective ones.

Only the event loop's thread uses it.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from bt_exec.kernel.build.program import Program, Route
from bt_exec.server.problems import Refusal
from bt_exec.server.signal_parsing import Arrival

MOST_WAITING = 2000
MOST_CHARACTERS = 16 * 1024 * 1024
RESERVE_OF_A_NAME = 256


class Backlog:
    def __init__(self, program: Program) -> None:
        self.waiting = 0
        self.turned_away = 0
        """Requests, since the start."""
        self._characters = 0
        self._protective = {kind: r for kind, r in program.routes.items() if r.is_protective}
        self._in_reserve: Counter[str] = Counter()

    @property
    def is_full(self) -> bool:
        return self.waiting >= MOST_WAITING or self._characters >= MOST_CHARACTERS

    def may_protect(self, source: str) -> bool:
        return any(_accepts(route, source) for route in self._protective.values())

    def refusal(self) -> Refusal:
        self.turned_away += 1
        return Refusal(429, f"{self.waiting:,} signals are waiting. None of these was taken.")

    @contextmanager
    def place_for(self, name: str, arrivals: list[Arrival]) -> Iterator[bool]:
        """Yields whether any is protective. A request is taken whole or not at all."""
        protects = any(map(self._protects, arrivals))
        if self.is_full and not (protects and self._in_reserve[name] < RESERVE_OF_A_NAME):
            raise self.refusal()
        reserved = Counter({name: len(arrivals) if self.is_full else 0})
        characters = sum(len(arrival.signal.text) for arrival in arrivals)
        self.waiting += len(arrivals)
        self._characters += characters
        self._in_reserve += reserved
        try:
            yield protects
        finally:
            self.waiting -= len(arrivals)
            self._characters -= characters
            self._in_reserve -= reserved

    def _protects(self, arrival: Arrival) -> bool:
        route = self._protective.get(arrival.type or "")
        return route is not None and _accepts(route, arrival.source)


def _accepts(route: Route, source: str | None) -> bool:
    return not route.signal.__signal_sources__ or source in route.signal.__signal_sources__
