"""What the state adapters ask of the run that is mounted on their tree."""

from typing import Any, Protocol

from py_trees.behaviour import Behaviour

from bt_exec.model.errors import Error
from bt_exec.sdk.seat import Host, Seat


class Mount(Host, Protocol):
    def path_of(self, node: Behaviour) -> str: ...

    def node_at(self, path: str) -> Behaviour | None:
        """In the tree as it was built."""

    def checkpoint_blackboard(self) -> None:
        """What has been written so far stands, even if a later node raises."""

    def way_taken(self, selector: Behaviour) -> Behaviour | None:
        """The last of its alternatives in which a call stands."""

    def before_choosing(self, selector: Any) -> None:
        """Around each tick of the composite at this site, if something in it may act again."""

    def after_choosing(self, selector: Any) -> None: ...


class TreeSeat(Seat):
    host: Mount | None = None

    def __init__(self, tree: str, *, is_visited: bool) -> None:
        self._tree = tree
        self.is_visited = is_visited

    @property
    def mount(self) -> Mount:
        if self.host is None:
            raise Error(f"{self._tree} ticks only in a run. Use bt.Simulator or bt.Executive.")
        return self.host
