"""Condition: a question about the world or the run, answered afresh on every tick."""

from py_trees.common import Status

from bt_exec.kernel.context import Context
from bt_exec.kernel.node import Node
from bt_exec.kernel.site import Site
from bt_exec.model.binding import Bound, Function, name_of
from bt_exec.model.codec import is_nan
from bt_exec.model.errors import Error


class Condition(Node):
    """Succeeds if `guard` is true, and fails if not. It never runs."""

    remembers = False

    def __init__(self, guard: Function, *, name: str | None = None, version: int = 0) -> None:
        super().__init__(name or name_of(guard, "condition"), version=version)
        self._function = guard

    def prepare(self, site: Site) -> None:
        self._guard = site.bind(self._function)

    def update(self) -> Status:
        if is_true(self._guard, self.context):
            return Status.SUCCESS
        return self.fail(f"{self.name} does not hold")


def is_true(guard: Bound, context: Context) -> bool:
    answer = guard(context)
    # Python takes both of these for true.
    if isinstance(answer, Status) or is_nan(answer):
        raise Error(f"{guard.name} returned {answer}. Return True or False.")
    return bool(answer)
