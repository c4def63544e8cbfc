"""What the nodes that have an allowance share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from py_trees.behaviour import Behaviour

from bt_exec.model.allowance import Allowance
from bt_exec.model.errors import require
from bt_exec.sdk import Facts, Node, Site, in_words


class Limited(Node):
    """The gate counts turns, tokens, cost and calls. The node itself keeps the time."""

    @dataclass
    class Memory:
        due: int | None = None
        is_late: bool = False

    def __init__(
        self, name: str, children: Sequence[Behaviour], allowance: Allowance | None, version: int
    ) -> None:
        super().__init__(name, children, version=version)
        is_right = isinstance(allowance, Allowance | None)
        require(is_right, name, "allowance", allowance, "Give a bt.Allowance.")
        self.allowance = allowance
        self._span = allowance.span() if allowance else None
        self._limits = repr(allowance)  # For the definition's version.

    def diagram_facts(self) -> Facts:
        given = vars(self.allowance) if self.allowance else {}
        limits = [_in_words(what, limit) for what, limit in given.items() if limit is not None]
        return {"note": f"at most {', '.join(limits)}"} if limits else {}

    def enclose(self, child: Site) -> None:
        if self.allowance:
            child.restrict(self.allowance)

    def out_of_time(self) -> str | None:
        """The reason to fail with, once the time is up."""
        if self._span is None:
            return None
        if self.memory.due is None:
            self.memory.due = self.context.instant + self._span
        if not self.context.clock.reached(self.memory.due):
            return None
        if not self.memory.is_late:
            self.memory.is_late = True
            self.context.record(self, "deadline.missed")
        return f"{self.name} has used up its time: {self._span / 1e6:g} s are allowed"


def _in_words(what: str, limit: Any) -> str:
    if what == "time":
        return in_words(limit)
    return (
        f"a cost of {limit}"
        if what == "cost"
        else f"{limit:,} {what[: -1 if limit == 1 else None]}"
    )
