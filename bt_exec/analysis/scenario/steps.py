"""The steps of a scenario. Each is a frozen value that does one thing to a simulator."""

from abc import abstractmethod
from datetime import timedelta
from typing import Literal

from pydantic import Field, StrictBool, field_validator

from bt_exec.analysis.scenario.values import (
    Ending,
    Length,
    Moment,
    Part,
    Plain,
    Result,
    ToolName,
    When,
    length_in_words,
)
from bt_exec.analysis.scenario.which import Which, id_of
from bt_exec.drivers.simulator.receivers import Outage as Down
from bt_exec.drivers.simulator.simulator import Simulator
from bt_exec.kernel.build.program import Program
from bt_exec.kernel.state import signal_buffer
from bt_exec.ledger.events import Reply
from bt_exec.model.errors import Error, brief, describe
from bt_exec.model.values.codec import as_json


class Step(Part):
    """It happens `at` a time or that long after the start, or else when the step before ends.

    An `optional` one is passed over if what it names is not there, or if it is invalid.
    """

    do: str
    at: When | None = None
    optional: StrictBool = False

    @abstractmethod
    def apply(self, simulator: Simulator) -> Reply | None:
        """Do it now, whatever `at` says."""

    @property
    def takes(self) -> timedelta:
        return timedelta(0)

    def check(self, simulator: Simulator) -> None:
        """Raise Error if it cannot fit the unit, whatever happens before it."""
        if isinstance(self, Which) and self.tool:
            simulator._name_of(self.tool)


class Send(Step):
    """`time` is what the signal says of itself. `source` defaults to its class's first."""

    do: Literal["send"] = "send"
    type: str
    data: Plain = None
    id: str | None = None
    source: str | None = None
    time: Moment | None = None

    def apply(self, simulator: Simulator) -> Reply:
        id = simulator._new_id() if self.id is None else self.id
        return simulator.send(self.event(simulator._program), id=id, time=self.time)

    def event(self, program: Program) -> dict[str, object]:
        route = program.routes.get(self.type)
        usual = next(iter(route.signal.__signal_sources__ if route else ()), "local")
        source = usual if self.source is None else self.source
        return {"specversion": "1.0", "source": source, "type": self.type, "data": self.data}

    def check(self, simulator: Simulator) -> None:
        if not self.optional:
            self.require_fit(simulator._program, " Mark the step optional to send it all the same.")

    def require_fit(self, program: Program, advice: str = "") -> None:
        if self.type not in (routes := program.routes):
            known = ", ".join(name for name in routes if not name.startswith("call.")) or "none"
            kind = brief(self.type, 60)
            raise Error(f"the unit takes no signal '{kind}'. It takes: {known}.{advice}")
        try:
            signal_buffer.validated(routes[self.type].signal, self.data)
        except Exception as error:
            raise Error(f"data: {describe(error)}") from None

    def __str__(self) -> str:
        return f"{self.type} arrives" + (f": {brief(as_json(self.data), 120)}" if self.data else "")


class Advance(Step):
    do: Literal["advance"] = "advance"
    by: Length

    def apply(self, simulator: Simulator) -> None:
        simulator.advance(self.by)

    @property
    def takes(self) -> timedelta:
        return self.by

    def __str__(self) -> str:
        return f"{length_in_words(self.by)} passes"


class Approve(Which, Step):
    do: Literal["approve"] = "approve"
    by: str
    reason: str = ""
    arguments: dict[str, Plain] | None = None

    def apply(self, simulator: Simulator) -> Reply:
        request = self._request(simulator, simulator.approvals())
        return simulator.approve(request, by=self.by, reason=self.reason, arguments=self.arguments)

    def __str__(self) -> str:
        changed = f", changed to {brief(as_json(self.arguments), 120)}" if self.arguments else ""
        return f"{self.by} approves {self._named()}{changed}"


class Reject(Which, Step):
    """With no tool it means a question, if the run has one open, and otherwise an approval."""

    do: Literal["reject"] = "reject"
    by: str
    reason: str = ""

    def apply(self, simulator: Simulator) -> Reply:
        requests = simulator.questions() + simulator.approvals()
        return simulator.reject(self._request(simulator, requests), by=self.by, reason=self.reason)

    def __str__(self) -> str:
        return f"{self.by} rejects {self._named('the request')}"


class Answer(Which, Step):
    do: Literal["answer"] = "answer"
    value: Plain
    by: str

    def apply(self, simulator: Simulator) -> Reply:
        request = self._request(simulator, simulator.questions())
        return simulator.answer(request, self.value, by=self.by)

    def __str__(self) -> str:
        return f"{self.by} answers {self._named('the question')}: {brief(as_json(self.value), 120)}"


class End(Which, Step):
    do: Literal["end"] = "end"
    outcome: Ending = Ending.of(...)

    @field_validator("outcome")
    @classmethod
    def _is_at_once(cls, outcome: Ending) -> Ending:
        if outcome.after is not None:
            raise ValueError("this step ends the attempt now. Put an advance before it")
        return outcome

    def apply(self, simulator: Simulator) -> None:
        simulator.end(self._flight(simulator), self.outcome.scripted())

    def __str__(self) -> str:
        return f"{self._named()} ends {self.outcome}"


class TimeOut(Which, Step):
    do: Literal["time_out"] = "time_out"

    def apply(self, simulator: Simulator) -> None:
        simulator.time_out(self._flight(simulator))

    def __str__(self) -> str:
        return f"{self._named()} times out"


class Landed(Which):
    result: Result


class Crash(Step):
    """Manual attempts in flight are lost, except those in `landed`."""

    do: Literal["crash"] = "crash"
    downtime: Length = timedelta(0)
    landed: tuple[Landed, ...] = ()

    def apply(self, simulator: Simulator) -> None:
        results = {each._flight(simulator): each.result for each in self.landed}
        simulator.restart(after=self.downtime, landed=results)

    @property
    def takes(self) -> timedelta:
        return self.downtime

    def check(self, simulator: Simulator) -> None:
        for tool in filter(None, (each.tool for each in self.landed)):
            simulator._name_of(tool)

    def __str__(self) -> str:
        landed = " and ".join(each._named() for each in self.landed)
        down = f", and is down for {length_in_words(self.downtime)}" if self.downtime else ""
        return "the executive crashes" + (landed and f" after {landed} landed") + down


class Cancel(Step):
    do: Literal["cancel"] = "cancel"
    run: str
    by: str

    def apply(self, simulator: Simulator) -> Reply:
        return simulator.cancel(id_of(simulator, self.run), by=self.by)

    def __str__(self) -> str:
        return f"{self.by} cancels {self.run}"


class Settle(Which, Step):
    do: Literal["settle"] = "settle"
    run: str
    happened: StrictBool
    result: Plain = None
    by: str

    def apply(self, simulator: Simulator) -> Reply:
        run = simulator.run(id_of(simulator, self.run))
        sent = simulator.ledger(run=run.id, kind="call.sent")
        tools = {entry.data["key"]: entry.data["tool"] for entry in sent}
        doubts = [(run.id, tools[key], key) for key in run.in_doubt]
        key = self._pick(simulator, "call is in doubt", doubts)
        return simulator.settle(run.id, key, happened=self.happened, result=self.result, by=self.by)

    def __str__(self) -> str:
        verdict = "happened" if self.happened else "did not happen"
        return f"{self.by} says that {self._named()} {verdict}"


class Rearm(Step):
    do: Literal["rearm"] = "rearm"
    switch: str
    run: str | None = None
    by: str

    def apply(self, simulator: Simulator) -> Reply:
        run = id_of(simulator, self.run) if self.run else ""
        return simulator.rearm(self.switch, by=self.by, run=run)

    def __str__(self) -> str:
        return f"{self.by} re-arms {self.switch}" + (f" for {self.run}" if self.run else "")


class Script(Step):
    do: Literal["script"] = "script"
    tool: ToolName
    outcomes: tuple[Ending, ...] = ()
    then: Ending = Ending.of(...)

    def apply(self, simulator: Simulator) -> None:
        outcomes = (ending.scripted() for ending in self.outcomes)
        simulator.script(self.tool, *outcomes, then=self.then.scripted())

    def check(self, simulator: Simulator) -> None:
        simulator._name_of(self.tool)

    def __str__(self) -> str:
        return f"{self.tool} will end " + ", then ".join(map(str, (*self.outcomes, self.then)))


class Outage(Step):
    """Every attempt of these tools ends so, for this long. Later steps do not wait for it."""

    do: Literal["outage"] = "outage"
    tools: tuple[ToolName, ...] = Field(min_length=1)
    lasts: Length
    outcome: Ending = Ending.of("busy")

    def apply(self, simulator: Simulator) -> None:
        receivers, now = simulator._receivers, simulator.now
        new = (Down(tool, now + self.lasts, self.outcome.scripted()) for tool in self.tools)
        receivers.outages = (*(old for old in receivers.outages if old.until > now), *new)

    def check(self, simulator: Simulator) -> None:
        for tool in self.tools:
            simulator._name_of(tool)

    def __str__(self) -> str:
        return f"an outage of {', '.join(self.tools)} begins, for {length_in_words(self.lasts)}"
