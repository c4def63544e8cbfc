"""ForEach: runs a subtree once for each item of a collection."""

import inspect
from collections.abc import Mapping
from typing import Any, get_args

from py_trees.behaviour import Behaviour

from bt_exec.model.binding import Function, name_of, resolve
from bt_exec.model.errors import Error
from bt_exec.nodes.control.loop import Loop
from bt_exec.sdk import Facts, Offer, Site


class ForEach(Loop):
    """Runs its child for each of `items`, in order. They are fixed when it is first reached.

    Functions beneath it get the current one as `item`, or under the name `called`, or by its
    type if `items` is annotated as returning, say, `list[Line]`.
    """

    def __init__(
        self,
        items: Function,
        child: Behaviour,
        *,
        called: str = "item",
        name: str = "for each",
        version: int = 0,
    ) -> None:
        super().__init__(name, child, version=version)
        self._function = items
        self._called = called

    def prepare(self, site: Site) -> None:
        if self._called != "item" and any(offer.name == self._called for offer in site.offers):
            raise site.error(f"called='{self._called}' would hide another value. Choose another.")
        self._items = site.bind(self._function)

    def enclose(self, child: Site) -> None:
        returns = resolve(inspect.signature(self._function).return_annotation, self._function)
        kind = next((kind for kind in get_args(returns)[:1] if isinstance(kind, type)), None)
        child.offer(Offer(self._called, kind, lambda _: self._item()))
        if self._called != "item":
            child.offer(Offer("item", kind, lambda _: self._item(), by_name_only=True))

    def diagram_facts(self) -> Facts:
        return {"family": "loop", "note": f"{self._called} in {name_of(self._function, 'a list')}"}

    def has_turn(self, turn: int) -> bool:
        if self.memory.size is None:
            self.memory.size = self._fix_items()
        return bool(turn < self.memory.size)

    def _item(self) -> Any:
        return self.context.stashed(self, f"item {self.memory.turn}")

    def _fix_items(self) -> int:
        """Each is stored apart, so a turn costs the same however many there are."""
        context = self.context
        size: int | None = context.stashed(self, "size")
        if size is None:
            given = self._items(context)
            if isinstance(given, str | bytes | Mapping):
                raise Error(f"{self._items.name} returned a {type(given).__name__}. Return a list.")
            items = sorted(given, key=repr) if isinstance(given, set | frozenset) else list(given)
            for index, item in enumerate(items):
                context.stash(self, f"item {index}", item)
            context.stash(self, "size", size := len(items))
        return size
