"""WaitForSignal: for one signal that concerns this run."""

from collections.abc import Mapping

from py_trees.common import Status

from bt_exec.model.binding import Function
from bt_exec.model.errors import require
from bt_exec.model.signal import Signal
from bt_exec.sdk import RUNNING, SUCCESS, Facts, Node, Site, signal_name


class WaitForSignal(Node):
    """Takes the oldest `signal` that has come since the run began, and that it has not taken.

    `match` maps fields of the signal to functions that give the value each must have.
    """

    def __init__(
        self,
        signal: type[Signal],
        *,
        match: Mapping[str, Function] | None = None,
        into: str | None = None,
        name: str | None = None,
        version: int = 0,
    ) -> None:
        super().__init__(name or f"wait for {getattr(signal, '__name__', '')}", version=version)
        self._signal = signal
        require(
            isinstance(match, Mapping | None), self.name, "match", match, "Map fields to functions."
        )
        self._functions = dict(match or {})
        self._into = into

    def prepare(self, site: Site) -> None:
        self._buffer = site.awaits(self._signal, list(self._functions))
        self._match = {field: site.bind(function) for field, function in self._functions.items()}
        site.state_field(self._into, self._signal)

    def diagram_facts(self) -> Facts:
        return {"family": "wait", "note": signal_name(self._signal)}

    def update(self) -> Status:
        context = self.context
        values = {field: value(context) for field, value in self._match.items()}
        if (signal := context.take(self._buffer, values)) is None:
            return RUNNING
        context.store(self._into, signal)
        return SUCCESS
