"""Decides the ordinary steps of the usual unit without the kernel, which costs several times more.

It asks the unit's own look-ahead and dwell, and knows only the switch between them. Whatever else
happens, such as NaN, an exception or an action outside the space, it leaves to the kernel. That
then takes the episode again from its start, as it does when someone asks for the ledger.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any
from weakref import WeakKeyDictionary

from bt_exec.adapters.gymnasium.episode import Control, Decision, Objection
from bt_exec.adapters.gymnasium.spaces import Layout
from bt_exec.drivers.simulator.simulator import START
from bt_exec.kernel.build.program import program_of
from bt_exec.model.binding import Function
from bt_exec.model.clock import to_datetime, to_instant
from bt_exec.model.tool import Tool
from bt_exec.model.unit import Unit
from bt_exec.model.values.codec import holds_nan
from bt_exec.nodes.assurance.look_ahead import LookAhead
from bt_exec.sdk import truth


@dataclass
class Fallback:
    """The controller is not asked again what it has `said` at a step, since it may have a state."""

    controller: Function
    said: list[Any] = field(default_factory=list)

    def act(self, observation: Any) -> Any:
        return self.said.pop() if self.said else self.controller(observation)


@dataclass(frozen=True)
class Usual:
    """The parts of a usual unit whose only monitor is its look-ahead."""

    version: str
    period: int
    tool: Tool
    look_ahead: LookAhead
    fallback: Fallback
    observations: Layout


USUAL: WeakKeyDictionary[Unit, Usual] = WeakKeyDictionary()


class Shortcut:
    """For one episode."""

    def __init__(self, unit: Unit, usual: Usual) -> None:
        self._world, self._usual = unit.world, usual
        [self._back] = program_of(unit).switch_policies.values()
        self._now = to_instant(START) - usual.period
        self._objection: Objection | None = None
        """Set while the fallback has control."""
        self._calm_since: int | None = None

    @classmethod
    def of(cls, unit: Unit, period: int) -> "Shortcut | None":
        usual = USUAL.get(unit)
        if usual is None or (usual.version, usual.period) != (program_of(unit).version, period):
            return None
        shortcut = cls(unit, usual)
        back = shortcut._back
        # A dwell that ends between two steps, or reads the clock, needs the kernel's timers.
        is_in_step = not (back.dwell and (back.dwell_span % period or back.dwell.takes - {"world"}))
        return shortcut if is_in_step else None

    @contextmanager
    def as_it_was(self, applied: Any) -> Iterator[None]:
        """While the kernel takes a step again."""
        self._usual.fallback.said = [applied]
        try:
            yield
        finally:
            self._usual.fallback.said = []

    def decide(self, observation: Any, action: Any) -> Decision | None:
        """None if it takes the kernel."""
        self._now += self._usual.period
        with suppress(Exception):
            state = self._usual.observations.take(observation)
            if not holds_nan(state):
                return self._decide(state, self._command(action))
        return None

    def _decide(self, state: Any, command: Any) -> Decision:
        look_ahead = self._usual.look_ahead
        if self._objection and not self._has_dwelt(state):
            return self._fall_back(state, self._objection, has_switched=False)
        self._objection = None
        if (breach := look_ahead.look(state, 0, command)) is None:
            return self._decision(command, "advanced", Objection())
        objection = Objection(look_ahead.name, breach.reason)
        if breach.instead is not None:
            return self._decision(breach.instead, "repair", objection)
        self._objection, self._calm_since = objection, None
        self._has_dwelt(state)
        return self._fall_back(state, objection, has_switched=True)

    def _has_dwelt(self, state: Any) -> bool:
        if (when := self._back.dwell) is None:
            return False
        world = self._world.model_construct(
            observation=self._usual.observations.take(state), measured=to_datetime(self._now)
        )
        if not truth(when(SimpleNamespace(world=world))):
            self._calm_since = None
        elif self._calm_since is None:
            self._calm_since = self._now
        since = self._calm_since
        return since is not None and since + self._back.dwell_span <= self._now

    def _fall_back(self, state: Any, objection: Objection, *, has_switched: bool) -> Decision:
        command = self._command(self._usual.fallback.act(state))
        return self._decision(command, "fallback", objection)._replace(has_switched=has_switched)

    def _command(self, action: Any) -> Any:
        return self._usual.tool.arguments.validate({"action": action})

    def _decision(self, arguments: Any, control: Control, objection: Objection) -> Decision:
        return Decision((self._usual.tool.name, arguments), control, objection, False)
