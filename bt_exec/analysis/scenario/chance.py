"""What a scenario leaves to its seed: how tools behave, and how people respond."""

from datetime import timedelta
from functools import partial
from random import Random
from typing import Self

from pydantic import model_validator

from bt_exec.analysis.scenario.values import (
    MICROSECOND,
    Part,
    Plain,
    Range,
    Share,
    ToolName,
    drawn_from,
)
from bt_exec.drivers.simulator.script import USUAL, After, Unknown
from bt_exec.drivers.simulator.simulator import Simulator
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import read
from bt_exec.kernel.state.records import RequestRecord
from bt_exec.ledger.events import Entry
from bt_exec.model.call import Busy, Refused
from bt_exec.model.errors import Error

AT_ONCE = (timedelta(0), timedelta(0))


class Conditions(Part):
    """How long a tool's attempts take, and the share of them that ends in each way but done."""

    latency: Range = AT_ONCE
    refused: Share = 0.0
    busy: Share = 0.0
    unknown_landed: Share = 0.0
    unknown_lost: Share = 0.0

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if round(self.refused + self.busy + self.unknown_landed + self.unknown_lost, 9) > 1:
            raise ValueError("the shares add up to more than 1")
        return self

    def __call__(self, random: Random) -> After:
        delay, roll = drawn_from(self.latency, random), random.random()
        for share, outcome in (
            (self.refused, Refused("refused by chance")),
            (self.busy, Busy()),
            (self.unknown_landed, Unknown(landed=True)),
            (self.unknown_lost, Unknown(landed=False)),
        ):
            if (roll := roll - share) < 0:
                return After(delay, outcome)
        return After(delay, USUAL)


class Person(Part):
    """Responds to each request to a role that they hold, or only to those for one `tool`.

    They reject and ignore these shares, and approve the rest. A question gets `answers`, and is
    left alone if that is not given.
    """

    after: Range = AT_ONCE
    rejects: Share = 0.0
    ignores: Share = 0.0
    tool: ToolName | None = None
    answers: Plain = None

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if round(self.rejects + self.ignores, 9) > 1:
            raise ValueError("the shares add up to more than 1")
        return self

    def notice(self, name: str, simulator: Simulator, opened: Entry) -> None:
        """Of a request that has opened, or has passed to another role."""
        request = read(simulator._state, RequestRecord, keys.request(opened.data["request"]))
        if request is None:
            return
        tool, holders = request.tool or None, simulator._program.unit.roles
        is_theirs = name in holders.get(opened.data["role"], ()) and self.tool in (None, tool)
        if opened.kind == "request.passed" and name in holders.get(request.role, ()):
            return  # They have had their turn.
        if not is_theirs or (tool is None and self.answers is None):
            return
        # Not by the request's id, which changes whenever anything before it does.
        subject = opened.data.get("key") or (opened.run, opened.instant)
        random = Random(f"{simulator.seed} {name} {subject}")
        due = opened.instant + drawn_from(self.after, random) // MICROSECOND
        if (roll := random.random()) >= self.ignores:
            agrees = roll >= self.ignores + self.rejects
            simulator._schedule.add(
                due, partial(self._respond, name, opened.data["request"], agrees)
            )

    def _respond(self, name: str, id: str, agrees: bool, simulator: Simulator) -> None:
        for request in (request for request in simulator._requests() if request.id == id):
            if not agrees:
                simulator.reject(id, by=name)
            elif request.tool:
                simulator.approve(id, by=name)
            elif (reply := simulator.answer(id, self.answers, by=name)).reason == "invalid":
                raise Error(f"people.{name}.answers: {reply.detail}")
