"""Condition: a question about the world or the run, answered afresh on every tick."""

from py_trees.common import Status

from bt_exec.model.binding import Function, name_of
from bt_exec.sdk import SUCCESS, Facts, Node, Site, is_true


class Condition(Node):
    """Succeeds if `guard` is true, and fails if not. It never runs."""

    remembers = False

    def __init__(self, guard: Function, *, name: str | None = None, version: int = 0) -> None:
        super().__init__(name or name_of(guard, "condition"), version=version)
        self._function = guard

    def prepare(self, site: Site) -> None:
        self._guard = site.bind(self._function)

    def diagram_facts(self) -> Facts:
        return {"family": "condition"}

    def update(self) -> Status:
        if is_true(self._guard, self.context):
            return SUCCESS
        # The guard of the next alternative is not why the last one failed.
        return self.fail(f"{self.name} does not hold", is_minor=True)
