"""One run mounted on its tree: which nodes hold its values, and which grafts hang on it."""

from typing import Any

from py_trees.behaviour import Behaviour
from py_trees.blackboard import Blackboard

from bt_exec.kernel.build.adapters import Saved
from bt_exec.kernel.build.site import Site
from bt_exec.kernel.build.tree import Subtree, Tree
from bt_exec.kernel.state.records import RunRecord
from bt_exec.kernel.ticking import resting
from bt_exec.kernel.ticking.blackboard import RunBlackboard
from bt_exec.kernel.work.grafts import Grafts
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.model.errors import Error, NotStorable
from bt_exec.sdk.node import Node


class Layout:
    """A node is *loaded* when something first looks at it, and saved only if it is *touched*."""

    def __init__(self, txn: Transaction, run: RunRecord, tree: Tree) -> None:
        self.txn = txn
        self.run = run
        self.tree = tree
        self._blackboard: RunBlackboard | None = None
        self.touched: dict[str, Site] = {}
        self.suspended: list[str] = []
        self.paused: list[str] = []
        """The subtrees that this tick holds."""
        self.first_statuses: dict[str, str] = {}
        """What the run had at its mounting, for each node whose status has changed."""
        self.has_skipped = False
        """This tick has passed by conditions that the next would ask."""
        self._loaded: dict[str, Site] = {}
        self._rested: dict[str, Saved] = {}
        self._attached: dict[str, Subtree] = {}

    @property
    def grafts(self) -> Grafts:
        return Grafts(self.txn, self.run, self.tree)

    @property
    def blackboard(self) -> RunBlackboard:
        if self._blackboard is None:
            self._blackboard = RunBlackboard(self.tree, self.run)
        return self._blackboard

    @blackboard.setter
    def blackboard(self, blackboard: RunBlackboard) -> None:
        self._blackboard = blackboard

    def mount(self) -> None:
        if self.run.blackboard or self.tree.blackboard:
            self.blackboard.revert()
        if self.tree.eager and self.run.nodes:
            self._load_eager(self.tree)
        for graft in self.grafts.each() if self.run.grafts else ():
            self._attach(graft)

    def unmount(self) -> None:
        for site in self._loaded.values():
            site.adapter.reset()
        for graft in self._attached.values():
            _owner_of(graft).children.remove(graft.root.node)

    def begin_another_tick(self) -> None:
        self.touched, self.suspended, self.paused = {}, [], []
        self.has_skipped = False

    # Where nodes are

    def site_of(self, node: Behaviour) -> Site:
        if site := self.tree.by_node.get(id(node)) or self._grafted(id(node)):
            return site
        name = node.name if isinstance(node, Behaviour) else repr(node)
        raise Error(f"{name} was not in the tree when the unit was built")

    def site_at(self, path: str) -> Site | None:
        if site := self.tree.sites.get(path):
            return site
        return next((g.sites[path] for g in self._attached.values() if path in g.sites), None)

    def culprit(self, error: BaseException, otherwise: Site) -> Site:
        """The innermost node on the error's way up."""
        site, trace = otherwise, error.__traceback__
        while trace is not None:
            node = id(trace.tb_frame.f_locals.get("self"))
            site = self.tree.by_node.get(node) or self._grafted(node) or site
            trace = trace.tb_next
        return site

    def reached(self, top: Site) -> list[Site]:
        """Those that the run has reached at or beneath `top`, each after all beneath it."""
        inside = f"{top.path}/"
        paths = {
            p for p in (*self.run.nodes, *self.touched) if p.startswith(inside) or p == top.path
        }
        if self.run.has_resting_nodes:
            paths.update(path for path, _ in resting.beneath(self.txn.view, self.run, top.path))
        return [*filter(None, map(self.site_at, sorted(paths, reverse=True)))]

    # Their values

    def load(self, node: Behaviour) -> None:
        self._load(self.site_of(node))

    def touch(self, site: Any) -> None:
        path = site.path
        self.touched[path] = site
        if self.run.has_resting_nodes:
            if path not in self._loaded:
                self._load(site)
            if path in self._rested:
                self.run.nodes[path] = self._rested.pop(path)
        elif path not in self._loaded:
            self._loaded[path] = site
            site.adapter.restore(self.run.nodes.get(path))

    def save(self) -> list[tuple[Site, NotStorable]]:
        """Record what was touched. A value that cannot be stored is reverted, and returned."""
        problems, nodes = [], self.run.nodes
        for path, site in self.touched.items():
            try:
                saved = site.adapter.save()
            except NotStorable as error:
                self.revert(site)
                problems.append((site, error))
                continue
            if saved[0] != (status := nodes.get(path, "I")[0]):
                self.first_statuses.setdefault(path, status)
                self.has_skipped |= site.skips_conditions and (status, saved[0]) == ("R", "S")
            nodes[path] = saved
        # A run that has a blackboard has had it put up at the mounting.
        if self._blackboard or Blackboard.storage:
            try:
                self.blackboard.save()
            except NotStorable as error:
                self.blackboard.revert()
                problems.append((self.tree.root, error))
        return problems

    def revert(self, site: Site) -> None:
        """Put back what the node held when this tick began, except its status."""
        self.touch(site)
        node: Any = site.node
        status, stage = node.status, node.stage if isinstance(node, Node) else None
        site.adapter.reset()
        site.adapter.restore(self.run.nodes.get(site.path))
        node.status = status
        if stage is not None:
            node.stage = stage

    def rest(self) -> None:
        """Move the nodes that have been left behind out of the run's record."""
        for path, saved in [*self.run.nodes.items()]:
            is_left_behind = saved[0] != "R" and path not in self._loaded
            site = self.site_at(path) if is_left_behind else None
            if site and site.parent and site.adapter.may_rest(saved):
                resting.put(self.txn.view, self.run, path)

    # Grafts

    def graft(self, owner: Site, data: Any) -> Behaviour:
        graft = self.grafts.add(owner, data)
        if graft.root.path not in self._attached:
            self._attach(graft)
        return self._attached[graft.root.path].root.node

    def prune(self, roots: list[str]) -> None:
        for root in self.grafts.prune(roots):
            graft = self._attached.pop(root)
            _owner_of(graft).children.remove(graft.root.node)
            resting.drop(self.txn.view, self.run, root)
            for path in graft.sites:
                for known in (self.run.nodes, self.touched, self.first_statuses, self._rested):
                    known.pop(path, None)
                if site := self._loaded.pop(path, None):
                    site.adapter.reset()

    def _attach(self, graft: Subtree) -> None:
        _owner_of(graft).children.append(graft.root.node)
        self._attached[graft.root.path] = graft
        self._load_eager(graft)

    def _grafted(self, node: int) -> Site | None:
        for graft in self._attached.values():
            if site := graft.by_node.get(node):
                return site
        return None

    def _load_eager(self, subtree: Subtree) -> None:
        eager, nodes = subtree.eager, self.run.nodes
        for path in eager if len(eager) < len(nodes) else nodes:
            if path in eager and path in nodes:
                self._load(eager[path])

    def _load(self, site: Site) -> None:
        path, run = site.path, self.run
        saved = run.nodes.get(path)
        if saved is None and run.has_resting_nodes:
            saved = resting.get(self.txn.view, run, path)
            self._rested |= {path: saved} if saved else {}
        self._loaded[path] = site
        site.adapter.restore(saved)


def _owner_of(graft: Subtree) -> Behaviour:
    assert graft.root.parent is not None
    return graft.root.parent.node
