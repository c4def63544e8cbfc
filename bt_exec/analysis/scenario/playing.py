"""Lays a scenario's steps, tools and people on a simulator."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

from bt_exec.analysis.scenario.chance import Conditions, Person
from bt_exec.analysis.scenario.steps import Advance, Outage, Script, Send, Step
from bt_exec.analysis.scenario.values import LAST_YEAR, MICROSECOND
from bt_exec.analysis.scenario.which import NothingThere
from bt_exec.drivers.simulator.simulator import Simulator
from bt_exec.model.clock import to_datetime, to_instant, to_text
from bt_exec.model.errors import DefinitionError, Error, brief
from bt_exec.query.facts import PUT_TO_A_ROLE

EVERY_TOOL = "*"
_LAST = to_instant(datetime(LAST_YEAR, 12, 31, tzinfo=UTC))


@dataclass(frozen=True)
class ScheduledInput:
    step: Step
    where: str
    due: int

    def __call__(self, simulator: Simulator) -> None:
        step = self.step
        if isinstance(step, Send) and step.time is None and simulator._downtime:
            # It will be taken late, so it says when it was sent.
            step = step.model_copy(update={"time": to_datetime(self.due)})
        try:
            reply = step.apply(simulator)
            if reply and reply.reason == "invalid":
                raise NothingThere(reply.detail)
        except NothingThere as error:
            if not step.optional:
                raise Error(
                    f"{self.where}, at {to_text(simulator._now)}: {step}: {error}"
                ) from None


def timetable(steps: Sequence[Step], start: int, where: str) -> tuple[list[ScheduledInput], int]:
    """The scheduled inputs in the order of their times, and when the last step ends."""
    cues, cursor, end = [], start, start
    for number, step in enumerate(steps, 1):
        place = f"{where}: step {number} ({step.do})"
        if step.at is not None:
            at = step.at
            cursor = to_instant(at) if isinstance(at, datetime) else start + at // MICROSECOND
        if cursor < start:
            raise DefinitionError(f"{place}: at is before the start, {to_text(start)}.")
        if not isinstance(step, Advance):
            cues.append(ScheduledInput(step, place, cursor))
        cursor += step.takes // MICROSECOND
        end = max(end, cursor)
        if cursor > _LAST:
            raise DefinitionError(f"{place}: it goes beyond the year {LAST_YEAR}.")
    return sorted(cues, key=lambda scheduled_input: scheduled_input.due), end


def require_tools(simulator: Simulator, names: Sequence[str], where: str) -> None:
    with _blaming(where):
        for name in names:
            simulator._name_of(name)


@contextmanager
def _blaming(where: str) -> Iterator[None]:
    try:
        yield
    except Error as error:
        raise DefinitionError(f"{where}: {error}") from None


def set_the_scene(
    simulator: Simulator, tools: Mapping[str, Conditions], people: Mapping[str, Person], where: str
) -> None:
    unit = simulator._program.unit
    require_tools(simulator, [name for name in tools if name != EVERY_TOOL], f"{where}: tools")
    for name, person in people.items():
        require_tools(simulator, [person.tool] if person.tool else [], f"{where}: people")
        if not any(name in holders for holders in unit.roles.values()):
            raise DefinitionError(f"{where}: people: {brief(name, 60)} holds no role in the unit.")
    for name, contract in simulator._program.contracts.items():
        # Of the tools that nodes provide, only a chat's summaries leave the process.
        usual = tools.get(EVERY_TOOL) if name in unit.tools or contract.tool.prompt else None
        if conditions := tools.get(name, usual):
            simulator._receivers.luck[name] = conditions
    waiting = {request.id for request in simulator._requests()}
    asked = (e for kind in PUT_TO_A_ROLE for e in simulator._entries(kind=kind))
    opened = [entry for entry in asked if entry.data["request"] in waiting]
    for name, person in people.items():
        simulator._schedule.on_request[name] = partial(person.notice, name)
        for entry in opened:
            person.notice(name, simulator, entry)


def cue_up(simulator: Simulator, cues: list[ScheduledInput]) -> None:
    """Scripts and outages that open the scenario are set at once, before a standing tree calls."""
    for scheduled_input in cues:
        with _blaming(scheduled_input.where):
            scheduled_input.step.check(simulator)
    is_opening = True
    for scheduled_input in cues:
        is_opening &= scheduled_input.due == simulator._now and isinstance(
            scheduled_input.step, Script | Outage
        )
        if is_opening:
            scheduled_input(simulator)
        else:
            simulator._schedule.add(scheduled_input.due, scheduled_input)
