"""Subsume: shows reflexes in a tree, beneath the planner that they suspend or abort (law 16)."""

from dataclasses import dataclass

from py_trees.behaviour import Behaviour
from py_trees.common import Status

from bt_exec.model.declarations import Reflex
from bt_exec.model.errors import DefinitionError
from bt_exec.sdk import FAILURE, RUNNING, SUCCESS, Facts, Node, Site, reflex_facts, stop


class Subsume(Node):
    """While any of the reflexes holds, the planner is not ticked and sends nothing.

    It keeps its progress and goes on where it was. But if a reflex that `aborts` holds, or has
    fired since the planner began, the planner is stopped and the node fails.
    """

    fails_with_its_child = True
    remembers = False

    @dataclass
    class Memory:
        began: int | None = None
        is_suspended: bool = False
        aborted_by: str = ""

    def __init__(
        self, *reflexes: Reflex, planner: Behaviour, name: str = "subsume", version: int = 0
    ) -> None:
        if not reflexes or not all(isinstance(reflex, Reflex) for reflex in reflexes):
            raise DefinitionError(f"{name}: give it one or more reflexes from unit.reflex().")
        self.planner = planner
        by_priority = sorted(reflexes, key=lambda reflex: -reflex.priority)
        self._reflexes = [ReflexHolds(reflex) for reflex in by_priority]
        super().__init__(name, [planner, *self._reflexes], version=version)

    def diagram_facts(self) -> Facts:
        return {"family": "subsume"}

    def update(self) -> Status:
        holding = [node.reflex for node in self._reflexes if self.run(node) is SUCCESS]
        if aborted_by := self.memory.aborted_by or self._aborting(holding):
            return self.fail(f"the reflex '{aborted_by}' aborted it")
        if bool(holding) != self.memory.is_suspended:
            self.memory.is_suspended = bool(holding)
            about = {"by": holding[0].name} if holding else {}
            self.context.record(self, "run.suspended" if holding else "run.resumed", **about)
        if holding:
            self.context.subtrees.suspend(self.planner)
            return RUNNING
        status = self.run(self.planner)
        if status is not RUNNING:
            self.memory.began = None
        return status

    def reopen(self) -> None:
        super().reopen()
        self.memory = self.Memory()

    def _aborting(self, holding: list[Reflex]) -> str:
        """An onset counts even if the reflex had cleared again before this run was ticked."""
        context, memory = self.context, self.memory
        aborting = [node.reflex for node in self._reflexes if node.reflex.aborts]
        for reflex in aborting:
            fired_at = context.watch.reflex(reflex.name).fired_at
            if reflex in holding or (memory.began is not None and fired_at > memory.began):
                memory.aborted_by = reflex.name
                context.record(self, "planner.aborted", reflex=reflex.name)
                stop(self.planner)
                break
        if aborting and memory.began is None:
            memory.began = context.position
        return str(memory.aborted_by)


class ReflexHolds(Node):
    remembers = False

    def __init__(self, reflex: Reflex) -> None:
        super().__init__(reflex.name)
        self.reflex = reflex

    def prepare(self, site: Site) -> None:
        site.require(self.reflex)

    def diagram_facts(self) -> Facts:
        return reflex_facts(self.reflex)

    def update(self) -> Status:
        return SUCCESS if self.context.watch.reflex(self.name).holds else FAILURE
