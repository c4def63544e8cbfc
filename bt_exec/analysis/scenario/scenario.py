"""`bt.Scenario`: built in Python or read from a file, and played on a simulator."""

import os
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Self, TypedDict, Unpack

from pydantic import BaseModel, ConfigDict, Field, PrivateAttr, StrictInt, WrapValidator

from bt_exec.analysis.scenario import callers, files, playing
from bt_exec.analysis.scenario import steps as kinds
from bt_exec.analysis.scenario.chance import Conditions, Person
from bt_exec.analysis.scenario.values import Ending, Moment, ToolName
from bt_exec.drivers.inputs import data_of
from bt_exec.drivers.simulator.simulator import START, Simulator
from bt_exec.files import json_files
from bt_exec.kernel.flow.slots import DEFAULT_SLOTS
from bt_exec.model.clock import Duration, to_datetime, to_instant
from bt_exec.model.errors import DefinitionError, Error, NotStorable, brief
from bt_exec.model.signal import Signal
from bt_exec.model.tool import Tool
from bt_exec.model.unit import Unit

AnyStep = Annotated[
    kinds.Send | kinds.Advance | kinds.Approve | kinds.Reject | kinds.Answer | kinds.End
    | kinds.TimeOut | kinds.Crash | kinds.Cancel | kinds.Settle | kinds.Rearm | kinds.Script
    | kinds.Outage | callers.Call | callers.Withdraw | callers.Close,
    Field(discriminator="do"),
]  # fmt: skip


class Timing(TypedDict, total=False):
    at: datetime | Duration
    optional: bool


class Choice(Timing, total=False):
    tool: Tool | str
    nth: int


class InASession(Timing, total=False):
    by: str
    gateway: str
    session: str
    run: str


def _all_or_some(value: object, validated: Callable[[object], object]) -> object:
    is_a_list = isinstance(value, list | tuple | set | frozenset)
    if not (isinstance(value, bool) or is_a_list):
        raise ValueError("give true, false or a list of tools")
    return validated(value)


class Scenario(BaseModel):
    """What the world does to a unit. A method that adds to it returns it, so calls can chain."""

    model_config = ConfigDict(extra="forbid")

    description: str = ""
    start: Moment | None = None
    seed: StrictInt | None = None
    slots: int = Field(default=DEFAULT_SLOTS, ge=1, strict=True)
    manual: Annotated[bool | tuple[ToolName, ...], WrapValidator(_all_or_some)] = False
    ignores_key: tuple[ToolName, ...] = ()
    tools: dict[ToolName, Conditions] = Field(default_factory=dict)
    people: dict[str, Person] = Field(default_factory=dict)
    steps: list[AnyStep] = Field(default_factory=list)
    _where: str = PrivateAttr("the scenario")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        with files.explained(str(path)):
            scenario = cls.model_validate(json_files.read(Path(path), files.FORMAT))
        scenario._where = str(path)
        return scenario

    def save(self, path: str | os.PathLike[str]) -> None:
        fields = self.model_dump(mode="json", exclude_defaults=True)
        written = zip(self.steps, fields.get("steps", []), strict=True)
        fields["steps"] = [{"do": step.do} | rest for step, rest in written]
        try:
            Path(path).write_bytes(files.as_text(fields).encode(errors="backslashreplace"))
        except OSError as error:
            raise Error(f"{path}: {error.strerror}") from None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Scenario) and vars(self) == vars(other)

    def prepare(self, on: Unit | Simulator, *, seed: int | None = None) -> Simulator:
        """A simulator with everything still to come. A given one is forked, and left as it is."""
        if isinstance(on, Simulator):
            simulator = on.fork()
        else:
            simulator = Simulator(on, start=self.begins(), slots=self.slots)
        simulator.seed = next(s for s in (seed, self.seed, simulator.seed) if s is not None)
        if not isinstance(self.manual, bool):
            playing.require_tools(simulator, self.manual, f"{self._where}: manual")
        if self.manual:
            simulator._manual = self.manual is True or frozenset(self.manual)
        playing.require_tools(simulator, self.ignores_key, f"{self._where}: ignores_key")
        simulator._receivers.ignores_key |= frozenset(self.ignores_key)
        playing.set_the_scene(simulator, self.tools, self.people, self._where)
        playing.cue_up(simulator, playing.timetable(self.steps, simulator._now, self._where)[0])
        return simulator

    def run(self, on: Unit | Simulator, *, seed: int | None = None) -> Simulator:
        """The same, played until the last step has ended."""
        simulator = self.prepare(on, seed=seed)
        simulator.advance(self.ends(simulator.now))
        return simulator

    def begins(self, *others: datetime) -> datetime:
        """At `start`, or else at the earliest date of a step or among `others`."""
        dates = [step.at for step in self.steps if isinstance(step.at, datetime)]
        return self.start or min([*dates, *others], default=START)

    def ends(self, begun: datetime) -> datetime:
        """When the last step is over, if the scenario has `begun` then."""
        return to_datetime(playing.timetable(self.steps, to_instant(begun), self._where)[1])

    def tool(self, tool: Tool | str, **conditions: Any) -> Self:
        """Give a tool, or "*" for all others, a `latency` and shares of failures."""
        name = tool.name if isinstance(tool, Tool) else tool
        with files.explained(f"{self._where}: tools.{name}"):
            self.tools[name] = Conditions(**conditions)
        return self

    def person(self, name: str, **habits: Any) -> Self:
        """Have someone respond to requests `after` a while, and say what share each `rejects`."""
        with files.explained(f"{self._where}: people.{name}"):
            self.people[name] = Person(**habits)
        return self

    def send(
        self,
        signal: Signal | Mapping[str, Any],
        *,
        id: str | None = None,
        source: str | None = None,
        time: datetime | None = None,
        **timing: Unpack[Timing],
    ) -> Self:
        """A signal object, or a CloudEvent as a dict."""
        if isinstance(signal, Signal):
            try:
                data = data_of(signal)
            except NotStorable as error:
                raise DefinitionError(f"{self._next_step}: {error}") from None
            source = source or next(iter(signal.__signal_sources__), None)
            signal = {"type": signal.__signal_type__, "data": data}
        if not isinstance(signal, Mapping):
            given = brief(repr(signal), 80)
            raise DefinitionError(f"{self._next_step}: {given} is not a signal object or a dict.")
        fields = {k: signal[k] for k in ("type", "data", "id", "source", "time") if k in signal}
        stated = {"id": id, "source": source, "time": time}
        fields |= {name: value for name, value in stated.items() if value is not None}
        return self._add(kinds.Send, **fields, **timing)

    def advance(self, time: Duration, /, **timing: Unpack[Timing]) -> Self:
        return self._add(kinds.Advance, by=time, **timing)

    def approve(
        self,
        run: str | None = None,
        *,
        by: str,
        reason: str = "",
        arguments: Mapping[str, object] | None = None,
        **which: Unpack[Choice],
    ) -> Self:
        return self._add(kinds.Approve, run=run, by=by, reason=reason, arguments=arguments, **which)

    def reject(
        self, run: str | None = None, *, by: str, reason: str = "", **which: Unpack[Choice]
    ) -> Self:
        return self._add(kinds.Reject, run=run, by=by, reason=reason, **which)

    def answer(self, run: str | None, value: object, *, by: str, **which: Unpack[Choice]) -> Self:
        return self._add(kinds.Answer, run=run, value=value, by=by, **which)

    def end(self, run: str | None = None, outcome: Any = ..., **which: Unpack[Choice]) -> Self:
        return self._add(kinds.End, run=run, outcome=self._ending(outcome), **which)

    def time_out(self, run: str | None = None, **which: Unpack[Choice]) -> Self:
        return self._add(kinds.TimeOut, run=run, **which)

    def crash(
        self, *, downtime: Duration = 0, landed: Iterable[Any] = (), **timing: Unpack[Timing]
    ) -> Self:
        """`landed` lists manual attempts, each as a dict of `run`, `tool`, `nth` and `result`."""
        return self._add(kinds.Crash, downtime=downtime, landed=landed, **timing)

    def cancel(self, run: str, *, by: str, **timing: Unpack[Timing]) -> Self:
        return self._add(kinds.Cancel, run=run, by=by, **timing)

    def settle(
        self, run: str, *, happened: bool, result: object = None, by: str, **which: Unpack[Choice]
    ) -> Self:
        return self._add(kinds.Settle, run=run, happened=happened, result=result, by=by, **which)

    def rearm(self, switch: str, *, by: str, run: str | None = None, **t: Unpack[Timing]) -> Self:
        return self._add(kinds.Rearm, switch=switch, run=run, by=by, **t)

    def call(
        self,
        tool: Tool | str,
        arguments: BaseModel | Mapping[str, Any] | None = None,
        *,
        state: BaseModel | Mapping[str, Any] | None = None,
        **where: Unpack[InASession],
    ) -> Self:
        """A caller asks through a gateway, or asks again. The next step does not wait for it."""
        given = {} if arguments is None else arguments
        return self._add(callers.Call, tool=tool, arguments=given, state=state, **where)

    def withdraw(self, *, by: str = callers.USUAL_CALLER, **which: Unpack[Choice]) -> Self:
        """The caller cancels its latest asking, or its `nth`."""
        return self._add(callers.Withdraw, by=by, **which)

    def close(self, failure: str = "", **where: Unpack[InASession]) -> Self:
        return self._add(callers.Close, failure=failure, **where)

    def script(
        self, tool: Tool | str, *outcomes: Any, then: Any = ..., **timing: Unpack[Timing]
    ) -> Self:
        *endings, last = map(self._ending, (*outcomes, then))
        return self._add(kinds.Script, tool=tool, outcomes=endings, then=last, **timing)

    def outage(
        self, *tools: Tool | str, lasts: Duration, outcome: Any = "busy", **timing: Unpack[Timing]
    ) -> Self:
        ending = self._ending(outcome)
        return self._add(kinds.Outage, tools=tools, lasts=lasts, outcome=ending, **timing)

    @property
    def _next_step(self) -> str:
        return f"{self._where}: step {len(self.steps) + 1}"

    def _add(self, kind: type[Any], /, **fields: Any) -> Self:
        with files.explained(self._next_step):
            self.steps.append(kind(**fields))
        return self

    def _ending(self, outcome: Any) -> Ending:
        with files.explained(self._next_step):
            return Ending.of(outcome)
