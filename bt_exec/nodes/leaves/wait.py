"""Wait: for a length of time, or until a moment."""

from py_trees.common import Status

from bt_exec.nodes.timed import Time, Timed
from bt_exec.sdk import RUNNING, SUCCESS, Facts, in_words


class Wait(Timed):
    """Succeeds when `time` has passed or come. It is fixed when the node is first reached."""

    def __init__(self, time: Time, *, name: str = "wait", version: int = 0) -> None:
        super().__init__(name, (), time, version)

    def diagram_facts(self) -> Facts:
        return {"family": "wait", "note": in_words(self._time)}

    def update(self) -> Status:
        return SUCCESS if self.is_up() else RUNNING
