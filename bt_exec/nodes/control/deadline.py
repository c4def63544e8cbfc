"""Deadline: a limit on how long a subtree may take, on the driver's clock."""

from dataclasses import dataclass

from py_trees.behaviour import Behaviour
from py_trees.common import Status

from bt_exec.nodes.timed import Time, Timed
from bt_exec.sdk import Facts, in_words


class Deadline(Timed):
    """Stops its child and fails once `time` has passed or come. A late success does not count."""

    fails_with_its_child = True

    @dataclass
    class Memory(Timed.Memory):
        was_kept_waiting: bool = False
        """When it was up, a perishable call beneath it had had to wait."""

    def __init__(
        self, time: Time, child: Behaviour, *, name: str = "deadline", version: int = 0
    ) -> None:
        super().__init__(name, [child], time, version)
        self.child = child

    def diagram_facts(self) -> Facts:
        return {"note": in_words(self._time)}

    def wrapped_children(self) -> list[Behaviour]:
        return self.children

    def update(self) -> Status:
        if self.is_up():
            self.context.record(self, "deadline.missed")
            perishables = self.context.perishables
            self.memory.was_kept_waiting = perishables.have_waited(self) or bool(
                perishables.why_dropped(self)
            )
            perishables.drop(self, "its deadline has passed")
            return self.fail(f"{self.child.name} missed its deadline")
        return self.run(self.child)
