"""The run's own state while it is ticked: loaded when first read, and kept when a node says so."""

from typing import Any

from bt_exec.kernel.ticking.layout import Layout


class RunState:
    model: Any = None
    """None until it is read, and again once it is kept or is to be dropped."""
    was_read = False
    """A node has seen it in this tick, and so must be ticked again if it changes."""

    def __init__(self, layout: Layout) -> None:
        self._txn, self._run, self._codec = layout.txn, layout.run, layout.tree.state

    def get(self) -> Any:
        if self.model is None and self._codec:
            self.model = self._codec.load(self._run.state)
        return self.model

    def set(self, field: str, value: object) -> None:
        was_read = self.model is not None
        self.model = self.get().model_copy(update={field: value})
        self.keep(was_read=was_read)

    def text(self) -> str:
        """As it would be kept now."""
        is_loaded = self.model is not None
        return self._codec.dump(self.model) if is_loaded and self._codec else self._run.state

    def replace(self, text: str) -> None:
        assert self._codec
        was_read = self.model is not None
        self.model = self._codec.load(text)
        self.keep(was_read=was_read)

    def keep(self, *, was_read: bool = True) -> None:
        """Keep the changes made so far, even if a later node raises."""
        if self.model is not None and self._codec:
            text, self.model = self._codec.dump(self.model), None
            self.was_read |= was_read
            if text != self._run.state:
                self._run.state = text
                if self.was_read:
                    self._txn.to_tick.setdefault(self._run.id, self._txn.cause)
