"""Deadline: a limit on how long a subtree may take, on the driver's clock."""

from dataclasses import dataclass

from py_trees.behaviour import Behaviour
from py_trees.common import Status

from bt_exec.kernel import sketch
from bt_exec.kernel.node import Node
from bt_exec.kernel.site import Site
from bt_exec.nodes.wait import Time, due_of


class Deadline(Node):
    """Stops its child and fails once `time` has passed or come. A late success does not count."""

    fails_with_its_child = True

    @dataclass
    class Memory:
        due: int | None = None

    def __init__(
        self, time: Time, child: Behaviour, *, name: str = "deadline", version: int = 0
    ) -> None:
        super().__init__(name, [child], version=version)
        self.child = child
        self._time = time

    def prepare(self, site: Site) -> None:
        self._due = due_of(self._time, site)

    def diagram_facts(self) -> sketch.Row:
        return {"note": sketch.in_words(self._time)}

    def update(self) -> Status:
        if self.memory.due is None:
            self.memory.due = self._due(self.context)
        if self.context.clock.reached(self.memory.due):
            self.context.record(self, "deadline.missed")
            return self.fail(f"{self.child.name} missed its deadline")
        return self.run(self.child)

    def reopen(self) -> None:
        super().reopen()
        self.memory.due = None
