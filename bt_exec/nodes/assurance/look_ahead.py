"""LookAhead: a monitor that tries each proposal on a model of the plant first (law 17)."""

import copy
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from itertools import islice
from typing import Any

from pydantic import BaseModel, ValidationError

from bt_exec.model.binding import Function
from bt_exec.model.clock import SECOND, Duration, span, to_instant
from bt_exec.model.errors import DefinitionError, Error, describe, require
from bt_exec.model.tool import Tool
from bt_exec.nodes.assurance.nearest import nearest_safe
from bt_exec.sdk import Breach, Duty, Monitor, Proposal, Site, truth

Plant = Callable[[Any, Any, timedelta], Any]
"""From a state, a tool's arguments and a length of time, to the state after that time."""

MOST_OFFERS = 1_000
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

    With `repair` it offers a safe call in place of an unsafe one. Given arguments to retreat
    toward, or True for the fallback's, it finds the nearest safe ones on the way to them. Given a
    function of the state and the proposal, it offers the first safe one of those that it returns.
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
        repair: object = None,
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
        self._repair = None if repair is False else repair
        is_a_repair = callable(repair) or isinstance(repair, Mapping | BaseModel | bool | None)
        require(is_a_repair, name, "repair", repair, "Give arguments, a function, or True.")
        if repair is True and fallback is None:
            raise DefinitionError(f"{name}: repair=True retreats toward fallback=, so give that.")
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
        fields = self._tool.arguments_type.model_fields
        for name in self._repair if isinstance(self._repair, Mapping) else ():
            if name not in fields:
                raise site.error(
                    f"{self.name}: repair has {name!r}, which {self._tool.name} lacks."
                )

    def in_words(self) -> str:
        return type(self).__name__ + ("" if self._repair is None else ", repairs")

    def judges(self, tool: Tool) -> bool:
        return tool is self._tool

    def judge(self, duty: Duty, proposal: Proposal) -> Breach | None:
        measured: datetime | None = duty.read(self._measured)
        if measured is None:
            return Breach("there is no input yet")
        start, command = duty.read(self._state), proposal.arguments
        blind = max(duty.context.instant - to_instant(measured), 0) + self._delay
        return self.look(start, blind, command)

    def look(self, start: Any, blind: int, command: BaseModel) -> Breach | None:
        """From a state that is `blind` microseconds older than the command's effect."""
        breach = self._try(start, blind, command)
        if breach is None or self._repair is None:
            return breach
        return replace(breach, instead=self._safe_instead(start, blind, command))

    def _safe_instead(self, start: Any, blind: int, command: BaseModel) -> object:
        def is_safe(arguments: BaseModel) -> bool:
            return self._try(start, blind, arguments) is None

        def whole(given: Any) -> Any:
            return self._as_arguments(vars(command) | dict(given))

        repair = self._repair
        if not callable(repair):
            refuge = self._fallback(_own(start)) if repair is True and self._fallback else repair
            return nearest_safe(self._tool, command, whole(refuge), is_safe)
        offered = repair(_own(start), command.model_copy(deep=True))
        if not isinstance(offered, Iterable | None):
            raise Error(f"repair returned {offered!r}. Return the arguments, as a dict or a model.")
        several = [offered] if isinstance(offered, Mapping | BaseModel) else offered or ()
        return next(filter(is_safe, map(whole, islice(several, MOST_OFFERS))), None)

    def _try(self, start: Any, blind: int, command: BaseModel) -> Breach | None:
        meanwhile = command if self._meanwhile is None else self._meanwhile
        state, elapsed = _own(start), 0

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


def _own(state: Any) -> Any:
    """A plant that changes its state in place must not change the evidence."""
    return state if _is_frozen(state) else copy.deepcopy(state)


def _is_frozen(state: object) -> bool:
    """Whether it is a frozen model of plain numbers, which no plant can change."""
    if not (isinstance(state, BaseModel) and state.model_config.get("frozen")):
        return False
    return _NUMBERS.issuperset(map(type, vars(state).values()))
