"""`bt.Examples`: the inputs that the verifier combines, its bounds, and what must hold."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypeVar, overload

from pydantic import BaseModel

from bt_exec.analysis.scenario import Scenario
from bt_exec.analysis.scenario.callers import Call
from bt_exec.analysis.scenario.files import explained
from bt_exec.analysis.scenario.steps import Send
from bt_exec.drivers.simulator.simulator import START
from bt_exec.model.binding import Bound, Function, Offer, bind, name_of
from bt_exec.model.clock import Duration, positive_span, span
from bt_exec.model.errors import DefinitionError, require
from bt_exec.model.formula import Formula, Per, Property, require_formula
from bt_exec.model.reasoner import Use
from bt_exec.model.signal import Signal
from bt_exec.model.tool import Tool
from bt_exec.model.unit import Unit

F = TypeVar("F", bound=Function)
Example = Signal | Mapping[str, Any]
Asking = Use | Mapping[str, Any]

MOST_OF_A_BOUND = 20


@dataclass(frozen=True)
class Invariant:
    name: str
    check: Bound
    only_at_the_end: bool


@dataclass(frozen=True)
class Sensor:
    period: int
    read: Bound


class Examples:
    """Each signal may arrive once, at any moment. Those in an inner list keep their order.

    So may each of the `calls` that a gateway's caller asks for, and `repeats` times again.
    `results` lists what a tool or reasoner may return, and `answers` what a role may reply.
    `edits` lists the changes that an approver may make to a tool's arguments.
    A path has at most so many `faults`, `crashes` and `interventions` of an operator.
    `docs/verification.md` explains the rest.
    """

    def __init__(
        self,
        unit: Unit,
        *,
        signals: Iterable[Example | Sequence[Example]] = (),
        calls: Iterable[Asking | Sequence[Asking]] | None = None,
        results: Mapping[Tool, Iterable[Any]] | None = None,
        answers: Mapping[str, Iterable[Any]] | None = None,
        edits: Mapping[Tool, Iterable[Mapping[str, Any]]] | None = None,
        faults: int = 2,
        crashes: int = 1,
        interventions: int = 0,
        repeats: int = 1,
        downtime: Duration = 0,
        horizon: Duration | None = None,
        moments: Iterable[Duration] = (),
        start: datetime = START,
        reliable: Iterable[Tool] = (),
        instant: Iterable[Tool] = (),
        ignores_key: Iterable[Tool] = (),
        needs_no_undo: Iterable[Tool] = (),
        may_raise: bool = False,
        reality: BaseModel | None = None,
        name: str = "",
    ) -> None:
        require(isinstance(unit, Unit), "Examples", "the unit", unit, "Give a bt.Unit first.")
        self.unit, self.name = unit, name
        self._where = where = f"examples of {unit.name}" + (f" ({name})" if name else "")
        self.faults = self._bound("faults", faults)
        self.crashes = self._bound("crashes", crashes)
        self.interventions = self._bound("interventions", interventions)
        self.repeats = self._bound("repeats", repeats)
        self._downtime = span(downtime, f"{where}: downtime")
        self._horizon = None if horizon is None else span(horizon, f"{where}: horizon")
        self._moments = sorted(
            {positive_span(it, f"{where}: moments") for it in self._listed("moments", moments)}
        )
        if self._horizon is not None and max(self._moments, default=0) > self._horizon:
            raise DefinitionError(f"{where}: one of the moments is beyond the horizon.")
        is_a_time = isinstance(start, datetime) and start.utcoffset() is not None
        require(is_a_time, where, "start", start, "Give a datetime with a time zone.")
        self._start = start
        self._chains = [
            [self._step_for(signal) for signal in (it if isinstance(it, list | tuple) else [it])]
            for it in self._listed("signals", signals)
        ]
        self._leaves_gateways_out = calls is not None and not (
            calls := self._listed("calls", calls)
        )
        self._calls = [
            [self._call_for(call) for call in (it if isinstance(it, list | tuple) else [it])]
            for it in calls or ()
        ]
        self._results = {
            self._tool("results", tool): self._choices(f"results of {tool.name}", values)
            for tool, values in self._mapping("results", results).items()
        }
        self._answers = {
            role: self._choices(f"answers of {role}", values)
            for role, values in self._mapping("answers", answers).items()
        }
        self._edits = {
            self._tool("edits", tool): [
                {**self._mapping(f"an edit of {tool.name}", each)}
                for each in self._choices(f"edits of {tool.name}", values)
            ]
            for tool, values in self._mapping("edits", edits).items()
        }
        for tool, changes in self._edits.items():
            fields = unit.tools[tool].arguments_type.model_fields
            for stray in (name for change in changes for name in change if name not in fields):
                raise DefinitionError(f"{where}: edits: {tool} takes no {stray!r}.")
        for role in self._answers:
            require(role in unit.roles, where, "a key of answers", role, "Name one of its roles.")
        self._reliable = self._tools("reliable", reliable)
        self._instant = self._tools("instant", instant)
        self._ignores_key = self._tools("ignores_key", ignores_key)
        self._needs_no_undo = self._tools("needs_no_undo", needs_no_undo)
        require(isinstance(may_raise, bool), where, "may_raise", may_raise, "Give True or False.")
        self._may_raise = may_raise
        is_a_model = isinstance(reality, BaseModel | None)
        require(is_a_model, where, "reality", reality, "Give an instance of a pydantic model.")
        self._reality = reality
        self._invariants: list[Invariant] = []
        self._properties: list[Property] = []
        self._effects: dict[str, list[Bound]] = {}
        self._sensors: list[Sensor] = []

    def __repr__(self) -> str:
        return f"<{self._where}>"

    @overload
    def invariant(self, function: F, /) -> F: ...
    @overload
    def invariant(self, /, *, name: str = "", at_the_end: bool = False) -> Callable[[F], F]: ...
    def invariant(
        self, function: Function | None = None, /, *, name: str = "", at_the_end: bool = False
    ) -> Any:
        """Declare a check of every state: True holds, False or a reason does not.

        It may take `landed`, `status`, `world` and `reality`. With `at_the_end` it judges only
        the states in which nothing more is to come.
        """

        def declare(function: F) -> F:
            called = self._new_name(name or name_of(function, "").replace("_", " "))
            offers = [Offer("landed"), Offer("status"), Offer("world", self.unit.world)]
            self._invariants.append(Invariant(called, self._bind(function, offers), at_the_end))
            return function

        return declare(function) if function else declare

    def require(self, name: str, formula: Formula, *, per: Per = "unit") -> None:
        """Declare a temporal property that must always hold. Here `done` means really landed."""
        self._properties.append(Property(self._new_name(name), require_formula(formula), per))

    def effect(self, *tools: Tool) -> Callable[[F], F]:
        """Declare what a call does to `reality` as it lands. A signal it returns arrives later."""
        require(tools, self._where, "effect", tools, "Name its tools: @examples.effect(pay).")
        self._tools("effect", tools)

        def declare(function: F) -> F:
            for tool in tools:
                offers = [Offer("arguments", tool.arguments_type), Offer("now")]
                self._effects.setdefault(tool.name, []).append(self._bind(function, offers))
            return function

        return declare

    def every(self, period: Duration) -> Callable[[F], F]:
        """Declare a sensor: it moves `reality` on to `now`, and returns a signal or None."""
        length = positive_span(period, f"{self._where}: every")
        if self._horizon is None:
            raise DefinitionError(f"{self._where}: a sensor never stops. Give horizon= too.")

        def declare(function: F) -> F:
            self._sensors.append(Sensor(length, self._bind(function, [Offer("now")])))
            return function

        return declare

    def _bind(self, function: Function, offers: list[Offer]) -> Bound:
        reality = [] if self._reality is None else [Offer("reality", type(self._reality))]
        return bind(function, [*offers, *reality], self._where)

    def _new_name(self, name: str) -> str:
        require(name and isinstance(name, str), self._where, "a name", name, "Give one as text.")
        if name in [each.name for each in self._invariants] + [p.name for p in self._properties]:
            raise DefinitionError(f"{self._where}: two properties are named '{name}'. Rename one.")
        return name

    def _step_for(self, signal: object) -> Send:
        is_a_signal = isinstance(signal, Signal | Mapping)
        require(is_a_signal, self._where, "a signal", signal, "Give a signal object or a dict.")
        assert isinstance(signal, Signal | Mapping)
        scenario = Scenario()
        scenario._where = self._where
        [step] = scenario.send(signal).steps
        assert isinstance(step, Send)
        return step

    def _call_for(self, call: object) -> Call:
        fields = {"tool": call.tool, "arguments": call.arguments} if isinstance(call, Use) else call
        is_a_call = isinstance(fields, Mapping) and not fields.keys() & {"at", "optional"}
        advice = "Give a bt.Use, or a dict of tool, arguments, by, gateway, session, state and run."
        require(is_a_call, self._where, "a call", call, advice)
        with explained(f"{self._where}: calls"):
            return Call.model_validate(fields)

    def _bound(self, what: str, count: int) -> int:
        fits = type(count) is int and 0 <= count <= MOST_OF_A_BOUND
        require(fits, self._where, what, count, f"Give a whole number from 0 to {MOST_OF_A_BOUND}.")
        return count

    def _listed(self, what: str, given: Any) -> list[Any]:
        is_a_list = isinstance(given, Iterable) and not isinstance(given, str | Mapping | BaseModel)
        require(is_a_list, self._where, what, given, "Give a list.")
        return list(given)

    def _choices(self, what: str, given: Any) -> list[Any]:
        values = self._listed(what, given)
        require(values, self._where, what, given, "Give at least one.")
        return values

    def _mapping(self, what: str, given: Any) -> Mapping[Any, Any]:
        require(isinstance(given, Mapping | None), self._where, what, given, "Give a dict.")
        return given or {}

    def _tools(self, what: str, given: Any) -> frozenset[str]:
        return frozenset(self._tool(what, tool) for tool in self._listed(what, given))

    def _tool(self, what: str, tool: Any) -> str:
        tools = self.unit.tools.values()
        own = [*tools, *(each.summariser for each in tools if each.prompt)]
        is_own = any(tool is each for each in own)
        require(is_own, self._where, f"a tool in {what}", tool, "Give one of this unit's tools.")
        return str(tool.name)
