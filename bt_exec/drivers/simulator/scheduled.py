"""What the outside world is going to do to a simulator, and when."""

import heapq
from collections.abc import Callable
from copy import copy
from typing import Generic, TypeVar

from bt_exec.ledger.events import Entry

S = TypeVar("S")


class Schedule(Generic[S]):
    """A cue is given the simulator and holds none, so forks can share it."""

    def __init__(self) -> None:
        self.on_request: dict[str, Callable[[S, Entry], None]] = {}
        """People, by name, who are told of each request as it opens. They only schedule inputs."""
        self._heap: list[tuple[int, int, Callable[[S], None]]] = []
        self._count = 0

    def fork(self) -> "Schedule[S]":
        twin = copy(self)
        twin.on_request, twin._heap = self.on_request.copy(), self._heap.copy()
        return twin

    @property
    def due(self) -> int | None:
        return self._heap[0][0] if self._heap else None

    def add(self, instant: int, scheduled_input: Callable[[S], None]) -> None:
        self._count += 1
        heapq.heappush(self._heap, (instant, self._count, scheduled_input))

    def pop(self) -> Callable[[S], None]:
        return heapq.heappop(self._heap)[2]
