"""Update: a change to the run's own state."""

from py_trees.common import Status

from bt_exec.kernel.build import sketch
from bt_exec.kernel.build.site import Site
from bt_exec.kernel.state.truth import in_place
from bt_exec.model.binding import Function, name_of
from bt_exec.sdk.node import Node


class Update(Node):
    """Calls `change` once, which alters the state in place, and succeeds."""

    def __init__(self, change: Function, *, name: str | None = None, version: int = 0) -> None:
        super().__init__(name or name_of(change, "update"), version=version)
        self._function = change

    def prepare(self, site: Site) -> None:
        self._change = site.bind(self._function)
        if "state" not in self._change.takes:
            raise site.error(f"{self._change.name} does not take the state, so it changes nothing.")

    def diagram_facts(self) -> sketch.Row:
        return {"family": "update"}

    def update(self) -> Status:
        context = self.context
        # A loop in a saga goes over its turns again after an undo, and this is not undone.
        may_come_again = self.site.may_come_again
        if not (may_come_again and context.stashed(self, "done")):
            in_place(self._change(context), context.state)
            context.keep_state()
        if may_come_again:
            context.stash(self, "done", True)
        return Status.SUCCESS
