"""Restrict: narrows what a subtree may call, or how much."""

from dataclasses import dataclass

from py_trees.behaviour import Behaviour
from py_trees.common import Status

from bt_exec.model.allowance import Allowance
from bt_exec.model.authority import Authority
from bt_exec.nodes.control.limited import Limited
from bt_exec.sdk import RUNNING, Site


class Restrict(Limited):
    """The gate refuses any call beneath it that is outside an authority, or past an allowance."""

    fails_with_its_child = True
    remembers = False

    @dataclass
    class Memory(Limited.Memory):
        was_in_time: bool = False

    def __init__(
        self,
        limit: Authority | Allowance,
        child: Behaviour,
        *,
        name: str = "restrict",
        version: int = 0,
    ) -> None:
        super().__init__(name, [child], limit if isinstance(limit, Allowance) else None, version)
        self.limit = limit
        self.authority = limit if isinstance(limit, Authority) else None
        self.child = child

    def enclose(self, child: Site) -> None:
        child.restrict(self.limit)

    def update(self) -> Status:
        """Work that finished in time gives its result again, however late it is ticked."""
        if not self.memory.was_in_time and (reason := self.out_of_time()):
            return self.fail(reason)
        status = self.run(self.child)
        self.memory.was_in_time = self._span is not None and status is not RUNNING
        if status is RUNNING and (reason := self.out_of_time()):
            return self.fail(reason)
        return status
