"""Condition: a question about the world or the run, answered afresh on every tick."""

from py_trees.common import Status

from bt_exec.kernel.build import sketch
from bt_exec.kernel.build.site import Site
from bt_exec.kernel.state.truth import is_true
from bt_exec.model.binding import Function, name_of
from bt_exec.sdk.node import Node


class Condition(Node):
    """Succeeds if `guard` is true, and fails if not. It never runs."""

    remembers = False

    def __init__(self, guard: Function, *, name: str | None = None, version: int = 0) -> None:
        super().__init__(name or name_of(guard, "condition"), version=version)
        self._function = guard

    def prepare(self, site: Site) -> None:
        self._guard = site.bind(self._function)

    def diagram_facts(self) -> sketch.Row:
        return {"family": "condition"}

    def update(self) -> Status:
        if is_true(self._guard, self.context):
            return Status.SUCCESS
        if self.context.has_just_failed:
            # The guard of the next alternative is not why the last one failed.
            return Status.FAILURE
        return self.fail(f"{self.name} does not hold")
