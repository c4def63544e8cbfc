"""One run mounted on its tree: which nodes hold its values, and how parts of it start afresh."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from py_trees.behaviour import Behaviour
from py_trees.blackboard import Blackboard
from py_trees.common import Status
from py_trees.composites import Selector

from bt_exec.kernel.build.adapters import ChoiceAdapter
from bt_exec.kernel.build.site import Site
from bt_exec.kernel.build.tree import Tree, pack_blackboard
from bt_exec.kernel.state.records import RunRecord
from bt_exec.kernel.work.grafts import Grafts
from bt_exec.model.errors import NotStorable
from bt_exec.model.values.packing import unpack
from bt_exec.sdk.node import FAILED, FRESH, INTERRUPTED, Node, stop

_UNSET = {"unset": None}


class Layout:
    """Only nodes that the run has reached are restored, and only those it touches are saved."""

    def __init__(
        self, tree: Tree, run: RunRecord, grafts: Grafts, stands: Callable[[Node], bool]
    ) -> None:
        self._grafts = grafts
        self._tree = tree
        self._run = run
        self._stands = stands
        self._checkpoint: dict[str, Any] | None = None
        self._mounted: dict[str, Site] = {}
        self.touched: dict[str, Site] = {}

    def mount(self) -> None:
        if self._run.blackboard or self._tree.blackboard:
            self.revert_blackboard()
        for graft in self._grafts.each() if self._run.grafts else ():
            self._tree.attach(graft)
        mounted, sites = self._mounted, self._tree.sites
        for path, saved in self._run.nodes.items():
            site = mounted[path] = sites.get(path) or self._tree.site_at(path)
            site.adapter.restore(saved)

    def save(self) -> list[tuple[Site, NotStorable]]:
        """Record what was touched. A value that cannot be stored is reverted, and returned."""
        problems = []
        self._mounted |= self.touched
        for path, site in self.touched.items():
            try:
                self._run.nodes[path] = site.adapter.save()
            except NotStorable as error:
                self.revert(site)
                problems.append((site, error))
        if not (Blackboard.storage or self._run.blackboard or self._tree.blackboard):
            self._checkpoint = None
            return problems
        try:
            blackboard = self._packed_blackboard()
            is_as_built = repr(blackboard) == repr(self._tree.blackboard)
            self._run.blackboard, self._checkpoint = None if is_as_built else blackboard, None
        except NotStorable as error:
            self.revert_blackboard()
            problems.append((self._tree.root, error))
        return problems

    def unmount(self) -> None:
        self._mounted |= self.touched
        for site in self._mounted.values():
            site.adapter.reset()
        if self._run.grafts:
            self._tree.detach_all()

    def revert(self, site: Site) -> None:
        """Put back what the node held when this tick began, except its status."""
        node: Any = site.node
        status, stage = node.status, getattr(node, "stage", None)
        site.adapter.reset()
        if saved := self._run.nodes.get(site.path):
            site.adapter.restore(saved)
        node.status = status
        if isinstance(node, Node):
            node.stage = stage or FRESH

    def checkpoint_blackboard(self) -> None:
        """What has been written so far stands, even if a later node raises."""
        if Blackboard.storage or self._run.blackboard or self._checkpoint:
            self._checkpoint = self._packed_blackboard()

    def revert_blackboard(self) -> None:
        versions = (self._checkpoint, self._run.blackboard, self._tree.blackboard)
        stored = next(version for version in versions if version is not None)
        # New code may have built the tree with keys that this run has never had.
        added = {key: value for key, value in self._tree.blackboard.items() if key not in stored}
        Blackboard.storage.clear()
        for key, value in (stored | added).items():
            if value != _UNSET:
                Blackboard.storage[self._tree.restored_as.get(key, key)] = unpack(value)

    def _packed_blackboard(self) -> dict[str, Any]:
        packed = pack_blackboard(Blackboard.storage, self._tree.stored_as)
        return packed | {key: _UNSET for key in self._tree.blackboard if key not in packed}

    def renew(self, subtree: Behaviour) -> None:
        """Make its finished nodes new, for the next turn of a loop."""
        top = self._tree.site_of(subtree)
        for site, node in self._durable(top):
            self.touched[site.path] = site
            node.stage, node.memory = FRESH, node.Memory()
        for choice in self._choices(top):
            choice.is_reopened = choice.site.undoable
        self._restart(top)
        for graft in self._grafts.prune(top) if self._run.grafts else ():
            for path in graft.sites:
                for known in (self._run.nodes, self._mounted, self.touched):
                    known.pop(path, None)

    def reopen(self, subtree: Behaviour) -> None:
        """Let the nodes that made it fail, and those cut short, try again.

        A failure that something else made up for stays as it is: if one way to pay was refused
        and another has had an effect, the first is not tried again.
        """
        top = self._tree.site_of(subtree)
        reached = list(self._durable(top))
        standing = [site.path for site, node in reached if self._stands(node)]
        for site, node in reached:
            way_up = [above for above in (site, *site.ancestors()) if top.contains(above.path)]
            if any(_is_replaced(above, standing) for above in way_up[:-1]):
                continue
            was_stopped = node.stage == INTERRUPTED or site.path in self._run.cut_short
            if was_stopped or all(_has_failed(above.node) for above in way_up):
                self.touched[site.path] = site
                node.reopen()
        for choice in self._choices(top):
            choice.is_reopened = True
        self._restart(top)

    def rewind(self, subtree: Behaviour, undone: Iterable[str]) -> None:
        """Let the undone calls at these paths, and the nodes above them, run again."""
        paths = list(undone)
        if stands := next((path for path in paths if path in self._run.not_cleaned_up), None):
            # The tree may now rely on that call, so its undo must never be tried again.
            self._run.beyond_retry = f"its tree went on after the undo of {stands} had failed"
        for site, node in self._durable(self._tree.site_of(subtree)):
            if any(map(site.contains, paths)):
                self.touched[site.path] = site
                node.rewind()

    def way_taken(self, selector: Behaviour) -> Behaviour | None:
        """The last of its alternatives in which a call stands."""
        return next(filter(self.has_had_effect, reversed(selector.children)), None)

    def has_had_effect(self, subtree: Behaviour) -> bool:
        return any(self._stands(node) for _, node in self._durable(self._tree.site_of(subtree)))

    def _choices(self, top: Site) -> Iterator[ChoiceAdapter]:
        for path, site in (self._mounted | self.touched).items():
            if isinstance(site.adapter, ChoiceAdapter) and top.contains(path):
                self.touched[path] = site
                yield site.adapter

    def _restart(self, top: Site) -> None:
        self._run.cut_short = [path for path in self._run.cut_short if not top.contains(path)]
        stop(top.node)

    def _durable(self, top: Site) -> Iterator[tuple[Site, Node]]:
        """The durable nodes that the run has reached at or beneath `top`, the deepest first."""
        reached = self._mounted | self.touched
        for path in sorted(filter(top.contains, reached), reverse=True):
            if isinstance(node := reached[path].node, Node):
                yield reached[path], node


def _has_failed(node: Behaviour) -> bool:
    return node.status is Status.FAILURE or (isinstance(node, Node) and node.stage == FAILED)


def _is_replaced(site: Site, standing: list[str]) -> bool:
    """Whether a later alternative to it holds one of the `standing` calls."""
    if site.parent is None or not isinstance(site.parent.node, Selector):
        return False
    siblings = site.parent.node.children
    later = map(site.tree.site_of, siblings[siblings.index(site.node) + 1 :])
    return any(sibling.contains(path) for sibling in later for path in standing)
