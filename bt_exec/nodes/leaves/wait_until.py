"""WaitUntil: for a condition of the world."""

from py_trees.common import Status

from bt_exec.model.binding import Function, name_of
from bt_exec.sdk import RUNNING, SUCCESS, Facts, Node, Site, is_true


class WaitUntil(Node):
    """Runs until `guard` is true. It is asked again only when something that it read changes."""

    def __init__(self, guard: Function, *, name: str | None = None, version: int = 0) -> None:
        super().__init__(name or name_of(guard, "wait until"), version=version)
        self._function = guard

    def prepare(self, site: Site) -> None:
        self._guard = site.bind(self._function)

    def diagram_facts(self) -> Facts:
        return {"family": "wait", "note": "waits until true"}

    def update(self) -> Status:
        return SUCCESS if is_true(self._guard, self.context) else RUNNING
