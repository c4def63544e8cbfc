"""The steps of a gateway's caller. None of them waits for an outcome."""

from typing import Literal

from pydantic import Field

from bt_exec.analysis.scenario.steps import Step
from bt_exec.analysis.scenario.values import Plain, ToolName
from bt_exec.analysis.scenario.which import NothingThere, id_of
from bt_exec.commands.sessions import CallLeft, CloseAsked
from bt_exec.drivers.sessions import Line
from bt_exec.drivers.simulator.simulator import Simulator
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import TicketRecord, decode
from bt_exec.kernel.state.view import View
from bt_exec.ledger.events import Reply
from bt_exec.model.errors import Error, brief
from bt_exec.model.gateway import session_key
from bt_exec.model.values.codec import as_json
from bt_exec.model.values.exact import untagged

USUAL_CALLER = "the agent"


class InASession(Step):
    """In the caller's session of this name, or else with the `bt.Gateway` in a `run`'s tree."""

    by: str = USUAL_CALLER
    gateway: str | None = None
    session: str = ""
    run: str | None = None

    def check(self, simulator: Simulator) -> None:
        if self.run is None:
            self._line(simulator)
        elif not any(tree.gateway for tree in simulator._program.trees.values()):
            raise Error("none of the unit's trees has a bt.Gateway.")

    def _line(self, simulator: Simulator, state: object = None) -> Line:
        run = self.run and id_of(simulator, self.run)
        return Line(
            simulator, simulator._submit, by=self.by, gateway=self.gateway, run=run,
            name=self.session, state=untagged(state),
        )  # fmt: skip

    def _where(self) -> str:
        return f" in {name}" if (name := self.run or self.session) else ""


class Call(InASession):
    """It opens the session with this `state`, unless that is open. A repeat is the same step."""

    do: Literal["call"] = "call"
    tool: ToolName
    arguments: Plain = Field(default_factory=dict)
    state: Plain = None

    def apply(self, simulator: Simulator) -> None:
        _require_it_up(simulator)
        line = self._line(simulator, self.state)
        try:
            line.ask(self.tool, self.text)
        except Error:
            # The ledger has the refusal. Only a state that can never fit is the scenario's fault.
            refusal = simulator._ledger[-1]
            if refusal.kind != "session.refused":
                raise
            if refusal.data["reason"] == "invalid":
                raise NothingThere(refusal.data["detail"]) from None

    @property
    def text(self) -> str:
        return as_json(untagged(self.arguments), by_alias=True)

    @property
    def state_text(self) -> str:
        return as_json({} if self.state is None else untagged(self.state), by_alias=True)

    def check(self, simulator: Simulator) -> None:
        super().check(simulator)
        if self.run and (self.gateway or self.session or self.state is not None):
            raise Error("a session with a run takes no gateway, session or state.")
        if not self.optional:
            simulator._name_of(self.tool)

    def __str__(self) -> str:
        return (
            f"{self.by} asks for {self.tool}{self._where()}: {brief(as_json(self.arguments), 120)}"
        )


class Withdraw(Step):
    """The caller cancels its latest asking, of this `tool` if one is named, or else its `nth`."""

    do: Literal["withdraw"] = "withdraw"
    by: str = USUAL_CALLER
    tool: ToolName | None = None
    nth: int | None = Field(default=None, ge=1, strict=True)

    def apply(self, simulator: Simulator) -> Reply:
        _require_it_up(simulator)
        found = tickets_of(simulator._state, self.by, self.tool)
        if len(found) < (self.nth or 1):
            what = f"{self.tool or 'a call'} {len(found)} times"
            raise NothingThere(f"the gateways have taken {brief(self.by, 60)}'s asking for {what}")
        return simulator._submit(CallLeft(found[(self.nth or 0) - 1], self.by, withdraws=True))

    def check(self, simulator: Simulator) -> None:
        if self.tool:
            simulator._name_of(self.tool)

    def __str__(self) -> str:
        number = f" (number {self.nth})" if self.nth else ""
        return f"{self.by} cancels its asking for {self.tool or 'a call'}{number}"


class Close(InASession):
    """With a `failure`, the caller gives the work up."""

    do: Literal["close"] = "close"
    failure: str = ""

    def apply(self, simulator: Simulator) -> Reply:
        _require_it_up(simulator)
        line = self._line(simulator)
        run = line.run or latest_session(simulator._state, gateway_of(line), self.by, self.session)
        if run is None:
            raise NothingThere(f"{brief(self.by, 60)} has opened no such session")
        return simulator._submit(CloseAsked(run, self.by, brief(self.failure)))

    def __str__(self) -> str:
        return f"{self.by} {'gives up' if self.failure else 'closes'} the session{self._where()}"


def gateway_of(line: Line) -> str:
    assert line._opening is not None
    return line._opening.gateway


def latest_session(view: View, gateway: str, by: str, name: str) -> str | None:
    return view.get(keys.run_with_key(gateway, session_key(by, name)))


def tickets_of(view: View, by: str, tool: str | None) -> list[str]:
    """Their keys, by run and then in the order of asking."""
    rows = (row for row in view.scan("session/") if keys.is_a_ticket(row[0]))
    tickets = ((key, decode(TicketRecord, text)) for key, text in rows)
    return [key for key, ticket in tickets if ticket.by == by and tool in (None, ticket.tool)]


def _require_it_up(simulator: Simulator) -> None:
    if simulator._downtime:
        raise NothingThere("the executive is down, so no caller can reach it")
