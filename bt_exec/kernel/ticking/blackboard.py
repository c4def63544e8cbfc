"""A run's or a subtree's own values on py_trees' blackboard, while it is mounted (law 7)."""

from typing import Any

from py_trees.blackboard import Blackboard

from bt_exec.kernel.build.tree import Tree, pack_blackboard
from bt_exec.kernel.state.records import RunRecord, ScopeRecord
from bt_exec.model.values.packing import unpack

UNSET = {"unset": None}


class RunBlackboard:
    def __init__(self, tree: Tree, holder: RunRecord | ScopeRecord) -> None:
        self._tree = tree
        self._holder = holder
        self._checkpoint: dict[str, Any] | None = None

    def save(self) -> None:
        """Raises NotStorable."""
        if not (Blackboard.storage or self._holder.blackboard or self._tree.blackboard):
            self._checkpoint = None
            return
        blackboard = self.packed()
        is_as_built = repr(blackboard) == repr(self._tree.blackboard)
        self._holder.blackboard, self._checkpoint = None if is_as_built else blackboard, None

    def checkpoint(self) -> None:
        """What has been written so far stands, even if a later node raises."""
        if Blackboard.storage or self._holder.blackboard or self._checkpoint:
            self._checkpoint = self.packed()

    def revert(self) -> None:
        versions = (self._checkpoint, self._holder.blackboard, self._tree.blackboard)
        stored = next(version for version in versions if version is not None)
        # New code may have built the tree with keys that this run has never had.
        added = {key: value for key, value in self._tree.blackboard.items() if key not in stored}
        Blackboard.storage.clear()
        self._put(stored | added)

    def update(self, packed: dict[str, Any]) -> None:
        self._put(packed)
        if self._checkpoint is not None:
            self._checkpoint |= packed

    def packed(self) -> dict[str, Any]:
        packed = pack_blackboard(Blackboard.storage, self._tree.stored_as)
        return packed | {key: UNSET for key in self._tree.blackboard if key not in packed}

    def _put(self, packed: dict[str, Any]) -> None:
        for stored_as, value in packed.items():
            key = self._tree.restored_as.get(stored_as, stored_as)
            if value == UNSET:
                Blackboard.storage.pop(key, None)
            else:
                Blackboard.storage[key] = unpack(value)
