"""Wait: for a length of time, or until a moment."""

from py_trees.common import Status

from bt_exec.kernel.build import sketch
from bt_exec.nodes.timed import Time, Timed


class Wait(Timed):
    """Succeeds when `time` has passed or come. It is fixed when the node is first reached."""

    def __init__(self, time: Time, *, name: str = "wait", version: int = 0) -> None:
        super().__init__(name, (), time, version)

    def diagram_facts(self) -> sketch.Row:
        return {"family": "wait", "note": sketch.in_words(self._time)}

    def update(self) -> Status:
        return Status.SUCCESS if self.is_up() else Status.RUNNING
