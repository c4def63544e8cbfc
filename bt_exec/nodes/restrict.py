"""Restrict: narrows what a subtree may call, or how much."""

from py_trees.behaviour import Behaviour
from py_trees.common import Status

from bt_exec.kernel.site import Site
from bt_exec.model.allowance import Allowance
from bt_exec.model.authority import Authority
from bt_exec.nodes.limited import Limited


class Restrict(Limited):
    """The gate refuses any call beneath it that is outside an authority, or past an allowance."""

    fails_with_its_child = True
    remembers = False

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
        self.child = child

    def enclose(self, child: Site) -> None:
        super().enclose(child)
        if isinstance(self.limit, Authority):
            child.authorities += (self.limit,)
        elif not self.allowance:
            raise self.site.error(f"expected a bt.Authority or bt.Allowance, got {self.limit!r}.")

    def update(self) -> Status:
        has_succeeded = self.status is Status.SUCCESS
        if not has_succeeded and (reason := self.out_of_time()):
            return self.fail(reason)
        return self.run(self.child)
