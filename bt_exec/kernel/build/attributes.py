"""The attributes of a user's behaviour, kept apart for each run (law 7).

An attribute that is data when the tree is built is copied for each run. Any other, such as a
connection, is a fixture that all runs see. A fixture may not be replaced by another, and one that
is a container may not be changed.
"""

import copy
from collections import deque
from typing import Any

from py_trees.behaviour import Behaviour

from bt_exec.kernel.build.mount import Mount
from bt_exec.model.errors import NotStorable
from bt_exec.model.values.packing import pack, unpack

HOOKS = ("tick", "stop", "update", "initialise", "terminate")
_PLUMBING = frozenset(
    {"id", "name", "qualified_name", "status", "iterator", "parent", "children", "logger"}
    | {"blackboards", "blackbox_level", "feedback_message", *HOOKS}
)
_CONTAINERS = (list, dict, set, deque)


class Attributes:
    def __init__(self, node: Behaviour, ignored: frozenset[str] = frozenset()) -> None:
        self._all = vars(node)
        self._ignored = _PLUMBING | ignored
        self._fixtures: dict[str, Any] = {}
        self._data: dict[str, Any] = {}
        for name, value in self._own().items():
            try:
                self._data[name] = pack(value, name)
            except NotStorable:
                self._fixtures[name] = value
        self._contents = {
            name: copy.copy(value)
            for name, value in self._fixtures.items()
            if isinstance(value, _CONTAINERS)
        }

    def restore(self, mount: Mount, data: dict[str, Any], nodes: dict[str, str]) -> None:
        self._all.update({name: unpack(value) for name, value in data.items()})
        for name, path in nodes.items():
            if (node := mount.node_at(path)) is not None:
                self._all[name] = node

    def save(self, mount: Mount) -> list[Any]:
        """What differs from the tree as built: `[{name: value}, {name: a node's path}]`."""
        data, nodes = {}, {}
        for name, value in self._own().items():
            if name in self._fixtures and value is self._fixtures[name] and self._is_intact(name):
                continue
            if isinstance(value, Behaviour):
                nodes[name] = mount.path_of(value)
                continue
            packed = pack(value, f"the attribute '{name}'")
            if name not in self._data or repr(packed) != repr(self._data[name]):
                data[name] = packed
        return [data, nodes]

    def reset(self) -> None:
        for name in self._own():
            del self._all[name]
        for name, contents in self._contents.items():
            if not self._is_intact(name):
                self._fixtures[name] = copy.copy(contents)
        self._all.update(self._fixtures)
        self._all.update({name: unpack(value) for name, value in self._data.items()})

    def _own(self) -> dict[str, Any]:
        return {name: value for name, value in self._all.items() if name not in self._ignored}

    def _is_intact(self, name: str) -> bool:
        return name not in self._contents or bool(self._contents[name] == self._fixtures[name])
