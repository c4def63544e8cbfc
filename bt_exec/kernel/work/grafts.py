"""Subtrees that one run grows, such as a plan.

The run stores only the data that a graft is grown from. The nodes are grown again on demand and
shared between runs, like the rest of the tree.
"""

import hashlib
import json
from typing import Any

from bt_exec.kernel.build import sketch
from bt_exec.kernel.build.site import Site, within
from bt_exec.kernel.build.tree import Subtree, Tree
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import RunRecord
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger import facts
from bt_exec.model.errors import Error


class Grafts:
    def __init__(self, txn: Transaction, run: RunRecord, tree: Tree) -> None:
        self._txn = txn
        self._run = run
        self._tree = tree

    def add(self, owner: Site, data: Any) -> Subtree:
        """Grow a graft for the owner in this run, unless it has that one already."""
        text = json.dumps(data)
        digest = hashlib.sha256(text.encode()).hexdigest()[:24]
        graft = self._tree.grown(owner, digest, lambda: json.loads(text))
        path = graft.root.path
        if path not in self._run.grafts:
            self._run.grafts[path] = digest
            self._keep(path, data, graft)
            rows = sketch.of_sites(graft.sites.values())
            self._txn.record(facts.SubtreeGrafted(node=owner.path, nodes=rows), self._run.id)
        elif self._run.grafts[path] != digest:
            raise graft.root.error("another subtree is grafted under this name. Choose a new one.")
        return graft

    def each(self) -> list[Subtree]:
        return [self._grown(path) for path in self._run.grafts]

    def data_of(self, root: str) -> Any:
        return self._kept(root)["data"]

    def site(self, path: str) -> Site | None:
        """A node's place in the tree or in one of the run's grafts."""
        if site := self._tree.sites.get(path):
            return site
        root = next((root for root in self._run.grafts if within(path, root)), None)
        return None if root is None else self._grown(root).sites.get(path)

    def nearest_site(self, path: str) -> Site:
        """For an undo, whose call may have been made in a graft that has since been pruned."""
        while (site := self.site(path)) is None and "/" in path:
            path = path.rpartition("/")[0]
        return site or self._tree.root

    def beneath(self, top: Site) -> list[str]:
        """The roots of the grafts of the nodes at and beneath `top`."""
        return [path for path in self._run.grafts if top.contains(path) and path != top.path]

    def prune(self, roots: list[str]) -> list[str]:
        """Returns those that it has removed."""
        run, pruned = self._run, []
        for path in roots:
            if not any(within(unwinding, path) for unwinding in run.unwinding):
                pruned.append(path)
                del run.grafts[path]
                self._txn.view.delete(keys.graft(run.id, path))
                self._txn.record(facts.SubtreePruned(root=path), run.id)
        return pruned

    def outline_when_kept(self) -> dict[str, Any]:
        kept = (self._kept(path)["outline"] for path in self._run.grafts)
        return {path: traits for outline in kept for path, traits in outline.items()}

    def adopt_definition(self) -> None:
        """The run goes on under new code, so that is what the next change is compared with."""
        for path in self._run.grafts:
            self._keep(path, self.data_of(path), self._grown(path))

    def _grown(self, path: str) -> Subtree:
        owner = self._tree.sites[path.rpartition("/")[0]]
        return self._tree.grown(owner, self._run.grafts[path], lambda: self.data_of(path))

    def _keep(self, path: str, data: Any, graft: Subtree) -> None:
        kept = {"data": data, "outline": graft.outline}
        self._txn.view.put(keys.graft(self._run.id, path), json.dumps(kept))

    def _kept(self, path: str) -> Any:
        return json.loads(self._txn.view.get(keys.graft(self._run.id, path)) or "null")


def site_of(
    txn: Transaction, run: RunRecord, path: str, *, may_be_pruned: bool = False
) -> Site | None:
    """The place of a run's node, whether or not the run is mounted on its tree."""
    if (tree := txn.program.trees.get(run.tree)) is None:
        return None
    if site := tree.sites.get(path):
        return site
    grafts = Grafts(txn, run, tree)
    try:
        return grafts.nearest_site(path) if may_be_pruned else grafts.site(path)
    except (Error, LookupError):
        # The code has changed, and the run is about to be parked.
        return None
