"""Subsume: shows reflexes in a tree, beneath the planner that they suspend (law 16)."""

from py_trees.behaviour import Behaviour
from py_trees.common import Status

from bt_exec.kernel.node import Node
from bt_exec.kernel.site import Site
from bt_exec.model.declarations import Reflex
from bt_exec.model.errors import DefinitionError


class Subsume(Node):
    """While any of the reflexes holds, the planner is not ticked and sends nothing.

    It keeps its progress, and goes on where it was.
    """

    remembers = False

    def __init__(
        self, *reflexes: Reflex, planner: Behaviour, name: str = "subsume", version: int = 0
    ) -> None:
        if not reflexes or not all(isinstance(reflex, Reflex) for reflex in reflexes):
            raise DefinitionError(f"{name}: give it one or more reflexes from unit.reflex().")
        self.planner = planner
        self._reflexes = [ReflexHolds(reflex) for reflex in reflexes]
        super().__init__(name, [planner, *self._reflexes], version=version)

    def update(self) -> Status:
        if Status.SUCCESS in [self.run(reflex) for reflex in self._reflexes]:
            self.context.suspend(self.planner)
            return Status.RUNNING
        return self.run(self.planner)


class ReflexHolds(Node):
    remembers = False

    def __init__(self, reflex: Reflex) -> None:
        super().__init__(reflex.name)
        self.reflex = reflex

    def prepare(self, site: Site) -> None:
        if site.tree.program.unit.reflexes.get(self.name) is not self.reflex:
            raise site.error("this reflex belongs to another unit. Declare it here.")

    def update(self) -> Status:
        return Status.SUCCESS if self.context.holds(self.name) else Status.FAILURE
