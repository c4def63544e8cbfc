"""Wait: for a length of time, or until a moment."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from py_trees.common import Status

from bt_exec.kernel import sketch
from bt_exec.kernel.context import Context
from bt_exec.kernel.node import Node
from bt_exec.kernel.site import Site
from bt_exec.model.binding import Function
from bt_exec.model.clock import Duration, span, to_instant

Time = Duration | datetime | Function


class Wait(Node):
    """Succeeds when `time` has passed or come. It is fixed when the node is first reached."""

    @dataclass
    class Memory:
        due: int | None = None

    def __init__(self, time: Time, *, name: str = "wait", version: int = 0) -> None:
        super().__init__(name, version=version)
        self._time = time

    def prepare(self, site: Site) -> None:
        self._due = due_of(self._time, site)

    def diagram_facts(self) -> sketch.Row:
        return {"family": "wait", "note": sketch.in_words(self._time)}

    def update(self) -> Status:
        if self.memory.due is None:
            self.memory.due = self._due(self.context)
        return Status.SUCCESS if self.context.clock.reached(self.memory.due) else Status.RUNNING

    def reopen(self) -> None:
        super().reopen()
        self.memory.due = None


def due_of(time: Time, site: Site) -> Callable[[Context], int]:
    """A function that gives the instant at which `time`, counted from now, is up."""
    if isinstance(time, datetime) and time.utcoffset() is None:
        raise site.error(f"{time} has no time zone. Add one, such as tzinfo=UTC.")
    if not (callable(time) or isinstance(time, datetime)):
        span(time, f"{site.path}: the time")
    given = site.bind(time if callable(time) else lambda: time)

    def due(context: Context) -> int:
        value = given(context)
        if isinstance(value, datetime):
            return to_instant(value)
        return context.after(span(value, "the time"))

    return due
