"""The state of the run or subtree being ticked: loaded when read, and kept when a node says so."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from bt_exec.kernel.state.records import RunRecord, ScopeRecord
from bt_exec.kernel.ticking.layout import Layout
from bt_exec.model.values.codec import Codec
from bt_exec.model.values.unset import data_in, text_of


class RunState:
    model: Any = None
    """None until it is read, and again once it is kept or is to be dropped."""
    was_read = False
    """A node has seen it in this tick, and so must be ticked again if it changes."""

    def __init__(self, layout: Layout) -> None:
        self._txn, self._run = layout.txn, layout.run
        self.holder: RunRecord | ScopeRecord = layout.run
        self.codec = layout.tree.state

    def get(self) -> Any:
        if self.model is None and self.codec:
            self.model = self.codec.load(self.holder.state)
        return self.model

    def set(self, values: Mapping[str, object]) -> None:
        was_read = self.model is not None
        self.model = self.get().model_copy(update=values)
        self.keep(was_read=was_read)

    def spelt(self, values: Mapping[str, object]) -> str:
        """These fields as they would be stored."""
        assert self.codec
        model = self.codec.load(self.text()).model_copy(update=values)
        stored = data_in(self.codec.dump(model))
        return text_of([stored.get(name) for name in values])

    @contextmanager
    def of(self, holder: ScopeRecord, codec: Codec | None) -> Iterator[None]:
        """Within the block it is a subtree's."""
        outer = self.holder, self.codec, self.model, self.was_read
        self.holder, self.codec, self.model, self.was_read = holder, codec, None, False
        try:
            yield
            self.keep()
        finally:
            self.holder, self.codec, self.model, self.was_read = outer

    def text(self) -> str:
        """As it would be kept now."""
        is_loaded = self.model is not None
        return self.codec.dump(self.model) if is_loaded and self.codec else self.holder.state

    def replace(self, text: str) -> None:
        assert self.codec
        was_read = self.model is not None
        self.model = self.codec.load(text)
        self.keep(was_read=was_read)

    def keep(self, *, was_read: bool = True) -> None:
        """Keep the changes made so far, even if a later node raises."""
        if self.model is not None and self.codec:
            text, self.model = self.codec.dump(self.model), None
            self.was_read |= was_read
            if text != self.holder.state:
                self.holder.state = text
                if self.was_read:
                    self._txn.to_tick.setdefault(self._run.id, self._txn.cause)
