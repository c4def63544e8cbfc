"""Parallel: children that run at the same time."""

from typing import Literal

from py_trees.behaviour import Behaviour
from py_trees.common import Status
from py_trees.composites import Composite
from py_trees.decorators import Inverter

from bt_exec.model.errors import DefinitionError, require
from bt_exec.sdk import FAILURE, RUNNING, SUCCESS, Facts, Node, Site


class Parallel(Node):
    """Runs its children `until` all, or any, have succeeded. A failure stops the rest.

    Unlike py_trees' own, it remembers a success, so a re-tick does not restart the losers of a
    race. A failure is judged afresh, so that a guard among the children can come true. A
    guard is asked for as long as the rest run. One that holds only conditions is a condition.
    """

    remembers_failure = False
    fails_with_its_child = True
    is_concurrent = True

    def __init__(
        self,
        *children: Behaviour,
        until: Literal["all", "any"] = "all",
        name: str = "parallel",
        version: int = 0,
    ) -> None:
        super().__init__(name, children, version=version)
        require(until in ("all", "any"), name, "until", until, "Use 'all' or 'any'.")
        if not children:
            raise DefinitionError(f"{name} has no children. Give it at least one.")
        self.until = until
        self.is_a_race = until == "any"
        self._guards = [*filter(_is_a_condition, children)]
        self.remembers = len(self._guards) < len(children)
        self._sites: dict[Behaviour, Site] = {}

    def diagram_facts(self) -> Facts:
        return {"family": "parallel", "note": "until any succeeds" if self.until == "any" else ""}

    def enclose(self, child: Site) -> None:
        self._sites[child.node] = child

    def wrapped_children(self) -> list[Behaviour]:
        return [] if self.is_a_race else self.children

    def update(self) -> Status:
        if winner := self._earlier_winner():
            return self.run(winner)
        held = [g for g in self._guards if self.status is RUNNING and g.status is SUCCESS]
        for child in self.children:
            has_succeeded = self.status is RUNNING and child.status is SUCCESS
            may_react = not self.is_a_race and self._sites[child].is_reactive
            if (may_react or not has_succeeded) and self.run(child) is FAILURE:
                return FAILURE
        succeeded = [child.status is SUCCESS for child in self.children]
        is_done = all(succeeded) if self.until == "all" else any(succeeded)
        # Last, so that work which ends by turning its own guard has succeeded.
        if not is_done and any(self.run(guard) is FAILURE for guard in held):
            return FAILURE
        if is_done and self._may_be_rewound:
            winner = self.children[succeeded.index(True)]
            self.context.stash(self, "winner", self.context.activation_of(winner))
        return SUCCESS if is_done else RUNNING

    @property
    def _may_be_rewound(self) -> bool:
        return self.until == "any" and self.site.undoable

    def _earlier_winner(self) -> Behaviour | None:
        """After an undo, a race is not run again if part of the winner's work still stands."""
        context = self.context
        won_by = context.stashed(self, "winner") if self._may_be_rewound else None
        for child in self.children if won_by else ():
            if context.activation_of(child) == won_by and context.calls.any_stands(child):
                return child
        return None


def _is_a_condition(top: Behaviour) -> bool:
    """A plain behaviour may be an action."""
    return all(
        not node.remembers if isinstance(node, Node) else isinstance(node, Composite | Inverter)
        for node in top.iterate()
    )
