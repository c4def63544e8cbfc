"""One episode on the simulator: what the unit commands at each step, and whose command that is."""

from collections.abc import Container, Iterable
from itertools import takewhile
from typing import Any, Literal, NamedTuple

from pydantic_core import to_json

from bt_exec.drivers.simulator.script import Attempted
from bt_exec.drivers.simulator.simulator import Simulator
from bt_exec.ledger.events import Entry
from bt_exec.model.signal import Signal
from bt_exec.model.unit import Unit
from bt_exec.views.wording import sentence

Control = Literal["advanced", "repair", "fallback", "reflex", "idle"]

_SETBACKS = frozenset(
    {"signal.ignored", "signal.kept", "node.failed", "run.ended", "run.suspended", "run.escalated"}
    | {"call.refused", "call.held", "call.delayed", "call.in_doubt", "request.opened"}
    | {"turns.lost"}
)
_MOST_TOLD = 3


class SignalOfSpaces(Signal):
    """Its fields are all of `field_for`, whose JSON is exact, so sending it needs no proof."""


class Objection(NamedTuple):
    monitor: str = ""
    reason: str = ""


class Decision(NamedTuple):
    """`command` is a tool and its arguments, or None. `has_switched` is about this step alone."""

    command: tuple[str, Any] | None
    control: Control
    objection: Objection
    has_switched: bool


class Episode:
    def __init__(self, unit: Unit, tools: Container[str], period: int, seed: int) -> None:
        self.simulator = Simulator(unit, seed=seed)
        self._tools, self._period = tools, period
        self._next_instant = self.simulator._now
        self._entries_read = self._attempts_read = 0
        self._callers: dict[str, str] = {}
        """The path of the node that made each call, by the call's key."""
        self._fallbacks: dict[str, Objection] = {}
        """Why each fallback last took control, by its path."""
        self._responses = {
            reflex.response.name: name
            for name, reflex in self.simulator._program.reflexes.items()
            if reflex.response
        }
        self._setbacks: list[Entry] = []
        self._dwell_error = ""

    def decide(self, signals: Iterable[Signal]) -> Decision:
        """Go on to the next step's time, and send these. The last command since then counts."""
        simulator = self.simulator
        # A timer that is due at this very instant must find the new observation, not the old one.
        while simulator._now < self._next_instant and simulator._take_next(self._next_instant - 1):
            pass
        simulator._now = max(simulator._now, self._next_instant)
        self._next_instant = simulator._now + self._period
        for signal in signals:
            simulator.send(self._as_sent(signal))
        latest = self._read_the_ledger()
        has_switched = "simplex.switched" in latest
        if (command := self._last_command()) is None:
            return Decision(None, "idle", Objection("", self._why_idle()), has_switched)
        return Decision(
            (command.tool, command.arguments), *self._whose(command, latest), has_switched
        )

    def _as_sent(self, signal: Signal) -> Signal | bytes:
        if type(signal).__base__ is not SignalOfSpaces:
            return signal
        about = {"specversion": "1.0", "id": self.simulator._new_id(), "source": "local"}
        return to_json({**about, "type": signal.__signal_type__, "data": signal})

    def _read_the_ledger(self) -> dict[str, Objection]:
        """Returns the last objection of each kind since the step before."""
        ledger, read = self.simulator._ledger, self._entries_read
        new = [*takewhile(lambda entry: entry.seq > read, reversed(ledger))]
        self._entries_read, latest, setbacks = ledger[-1].seq, {}, []
        for entry in reversed(new):
            kind, data = entry.kind, entry.data
            if kind == "call.proposed":
                self._callers[data["key"]] = data["node"]
            elif kind == "dwell.failed":
                self._dwell_error = data["error"]
            elif kind == "simplex.returned":
                self._dwell_error = ""
            elif kind in _SETBACKS:
                setbacks.append(entry)
            elif kind.startswith("simplex.") and "reason" in data:
                monitor = data.get("property", "")
                latest[kind] = Objection(monitor, data["reason"].removeprefix(f"{monitor}: "))
                if kind in ("simplex.switched", "simplex.followed"):
                    self._fallbacks[f"{data['node']}/fallback/"] = latest[kind]
        # A run that has ended says nothing more, and stays the reason.
        self._setbacks = setbacks or [e for e in self._setbacks if e.kind.startswith("run.")]
        return latest

    def _last_command(self) -> Attempted | None:
        attempts = self.simulator._receivers.attempts
        new, self._attempts_read = attempts[self._attempts_read :], len(attempts)
        return next((a for a in reversed(new) if a.landed and a.tool in self._tools), None)

    def _whose(self, command: Attempted, latest: dict[str, Objection]) -> tuple[Control, Objection]:
        path = self._callers.pop(command.key, "")
        if self._responses and (
            reflex := self._responses.get(self.simulator.run(command.run).tree)
        ):
            return "reflex", Objection(reflex, "the reflex has fired")
        if above := [fallback for fallback in self._fallbacks if path.startswith(fallback)]:
            monitor, reason = self._fallbacks[max(above, key=len)]
            stuck = self._dwell_error and f"; and its dwell has failed: {self._dwell_error}"
            return "fallback", Objection(monitor, reason + stuck)
        if repair := latest.get("simplex.repaired"):
            return "repair", repair
        return "advanced", latest.get("simplex.shadowed", Objection())

    def _why_idle(self) -> str:
        told = (sentence(entry.kind, entry.data) for entry in self._setbacks[-_MOST_TOLD:])
        return " ".join(told) or "No call of a command's tool took effect."
