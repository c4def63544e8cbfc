"""LookAhead: a monitor that tries each proposal on a model of the plant first (law 17)."""

import copy
from collections.abc import Callable, Mapping
from datetime import datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import Any

from pydantic import BaseModel, ValidationError

from bt_exec.model.binding import Function
from bt_exec.model.clock import SECOND, Duration, span, to_instant
from bt_exec.model.errors import DefinitionError, Error, describe, require
from bt_exec.model.tool import Tool
from bt_exec.sdk import Breach, Duty, Monitor, Proposal, Site, truth

Plant = Callable[[Any, Any, timedelta], Any]
"""From a state, a tool's arguments and a length of time, to the state after that time."""

_NUMBERS = {bool, int, float, Decimal, Fraction}


class LookAhead(Monitor):
    """Refuses a call of `tool` unless the plant is still `safe` when the fallback could next act.

    `state` and `measured` take from the world the plant's last known state and its time. From
    there the plant runs for the input's age plus the actuation `delay`, under `meanwhile`, and
    then for `period` under the proposal. Give as `meanwhile` the worst command that may be in
    force; without it the proposal is used.

    With a `fallback`, a function from a state to the fallback's arguments, the plant then runs
    on in steps of `step` until it is `at_rest`, and must be safe after each. Without one, `safe`
    itself must mean that the fallback can still recover.
    """

    def __init__(
        self,
        name: str,
        tool: Tool,
        *,
        state: Function,
        measured: Function,
        plant: Plant,
        safe: Callable[[Any], bool],
        period: Duration,
        delay: Duration = 0,
        meanwhile: object = None,
        fallback: Callable[[Any], Any] | None = None,
        at_rest: Callable[[Any], bool] | None = None,
        step: Duration | None = None,
        max_steps: int = 1_000,
        shadow: bool = False,
    ) -> None:
        super().__init__(name, shadow=shadow)
        functions = {"plant": plant, "safe": safe, "fallback": fallback, "at_rest": at_rest}
        for role, given in functions.items():
            is_left_out = given is None and role in ("fallback", "at_rest")
            require(is_left_out or callable(given), name, role, given, "Give a function.")
        require(max_steps >= 1, name, "max_steps", max_steps, "Give 1 or more.")
        self._tool, self._functions = tool, (state, measured)
        self._plant, self._safe, self._meanwhile = plant, safe, meanwhile
        self._fallback, self._at_rest, self._max_steps = fallback, at_rest, max_steps
        self._period, self._delay = span(period, f"{name}: period"), span(delay, f"{name}: delay")
        self._step = self._period if step is None else span(step, f"{name}: step")
        if (fallback is None) != (at_rest is None) or (fallback and not self._step):
            raise DefinitionError(
                f"{name}: a roll-out needs fallback=, at_rest= and a step above 0."
            )

    def prepare(self, site: Site) -> None:
        site.require(self._tool)
        self._state, self._measured = (site.bind(f, subject="world") for f in self._functions)
        try:
            self._meanwhile = self._as_arguments(self._meanwhile)
        except (ValidationError, Error) as error:
            raise site.error(
                f"{self.name}: meanwhile does not fit {self._tool.name}: {describe(error)}"
            ) from None

    def judges(self, tool: Tool) -> bool:
        return tool is self._tool

    def judge(self, duty: Duty, proposal: Proposal) -> Breach | None:
        measured: datetime | None = duty.read(self._measured)
        if measured is None:
            return Breach("there is no input yet")
        start, command = duty.read(self._state), proposal.arguments
        blind = max(duty.context.instant - to_instant(measured), 0) + self._delay
        meanwhile = command if self._meanwhile is None else self._meanwhile
        # A plant that changes its state in place must not change the evidence.
        state, elapsed = start if _is_frozen(start) else copy.deepcopy(start), 0

        def breach(reason: str) -> Breach:
            horizon = (blind + self._period) / SECOND
            evidence = {"from": start, "horizon": horizon, "reaches": state, "in": elapsed / SECOND}
            return Breach(reason, evidence)

        for arguments, length in ((meanwhile, blind), (command, self._period)):
            state, elapsed = self._after(state, arguments, length), elapsed + length
            if not truth(self._safe(state), None, state, arguments):
                return breach("the proposal leads to an unsafe state")
        if self._fallback is None or self._at_rest is None:
            return None
        for _ in range(self._max_steps):
            if truth(self._at_rest(state)):
                return None
            state = self._after(state, self._as_arguments(self._fallback(state)), self._step)
            elapsed += self._step
            if not truth(self._safe(state), None, state):
                return breach("after the proposal, the fallback could not keep it safe")
        if truth(self._at_rest(state)):
            return None
        return breach(f"the fallback is not at rest after {self._max_steps:,} steps")

    def _as_arguments(self, given: object) -> object:
        """A dict reaches the plant as a proposal does: as the tool's model of its arguments."""
        if not isinstance(given, Mapping):
            return given
        return self._tool.arguments.validate(self._tool.unless_misspelt(given))

    def _after(self, state: Any, arguments: Any, length: int) -> Any:
        return self._plant(state, arguments, timedelta(microseconds=length)) if length else state


def _is_frozen(state: object) -> bool:
    """Whether it is a frozen model of plain numbers, which no plant can change."""
    if not (isinstance(state, BaseModel) and state.model_config.get("frozen")):
        return False
    return _NUMBERS.issuperset(map(type, vars(state).values()))
