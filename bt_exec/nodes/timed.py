"""What Wait and Deadline share: a time that is fixed when the node is first reached."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from py_trees.behaviour import Behaviour

from bt_exec.model.binding import Function
from bt_exec.model.clock import Duration, span, to_instant
from bt_exec.sdk import Node, Site

Time = Duration | datetime | Function


class Timed(Node):
    @dataclass
    class Memory:
        due: int | None = None

    def __init__(self, name: str, children: Sequence[Behaviour], time: Time, version: int) -> None:
        super().__init__(name, children, version=version)
        self._time = time

    def prepare(self, site: Site) -> None:
        time = self._time
        if isinstance(time, datetime) and time.utcoffset() is None:
            raise site.error(f"{time} has no time zone. Add one, such as tzinfo=UTC.")
        if not (callable(time) or isinstance(time, datetime)):
            span(time, f"{site.path}: the time")
        self._given = site.bind(time if callable(time) else lambda: time)

    def is_up(self) -> bool:
        context, memory = self.context, self.memory
        if memory.due is None:
            time = self._given(context)
            memory.due = to_instant(time) if isinstance(time, datetime) else context.due_in(time)
        return context.clock.reached(memory.due)

    def reopen(self) -> None:
        super().reopen()
        self.memory.due = None
