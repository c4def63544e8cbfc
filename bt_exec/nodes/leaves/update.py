"""Update: a change to the run's own state."""

from py_trees.common import Status

from bt_exec.model.binding import Function, name_of
from bt_exec.sdk import SUCCESS, Facts, Node, Site


class Update(Node):
    """Calls `change` once, which alters the state in place, and succeeds."""

    def __init__(self, change: Function, *, name: str | None = None, version: int = 0) -> None:
        super().__init__(name or name_of(change, "update"), version=version)
        self._function = change

    def prepare(self, site: Site) -> None:
        self._change = site.bind(self._function)
        if "state" not in self._change.takes:
            raise site.error(f"{self._change.name} does not take the state, so it changes nothing.")
        site.changes_state(self._change)

    def diagram_facts(self) -> Facts:
        return {"family": "update"}

    def update(self) -> Status:
        self.context.change_state(self._change)
        return SUCCESS
