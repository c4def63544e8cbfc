"""Restrict: narrows what a subtree may call."""

from py_trees.behaviour import Behaviour
from py_trees.common import Status

from bt_exec.kernel.node import Node
from bt_exec.kernel.site import Site
from bt_exec.model.authority import Authority


class Restrict(Node):
    """The gate refuses any call beneath it that is outside `authority`."""

    fails_with_its_child = True
    remembers = False

    def __init__(
        self, authority: Authority, child: Behaviour, *, name: str = "restrict", version: int = 0
    ) -> None:
        super().__init__(name, [child], version=version)
        self.authority = authority
        self.child = child

    def enclose(self, child: Site) -> None:
        if not isinstance(self.authority, Authority):
            raise self.site.error(f"expected a bt.Authority, got {self.authority!r}.")
        child.authorities += (self.authority,)

    def update(self) -> Status:
        return self.run(self.child)
