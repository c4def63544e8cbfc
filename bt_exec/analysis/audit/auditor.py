"""Holds the world that episodes begin with, and takes each episode through a fork of it."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any

from pydantic import BaseModel, ValidationError

from bt_exec.analysis.audit.chat import calls_of
from bt_exec.analysis.audit.gaps import Gaps
from bt_exec.analysis.audit.reading import Entry
from bt_exec.analysis.audit.recording import Episode, Recorded, an_object, as_json
from bt_exec.analysis.audit.report import Audit, Problem
from bt_exec.analysis.audit.rerun import Rerun
from bt_exec.kernel.build.program import Program, program_of
from bt_exec.kernel.state.view import Overlay
from bt_exec.kernel.state.world import World
from bt_exec.model.clock import to_instant
from bt_exec.model.errors import Error, describe, require
from bt_exec.model.unit import Unit


class Auditor:
    def __init__(
        self, unit: Unit, world: BaseModel | Mapping[str, Any] | None, start: datetime
    ) -> None:
        self._program = program_of(unit)
        self._gaps = Gaps(self._program)
        is_a_time = isinstance(start, datetime) and start.utcoffset() is not None
        require(is_a_time, "audit", "start", start, "Give a datetime with a time zone.")
        self._start = to_instant(start)
        self._first_state = _state_with(self._program, {} if world is None else world)

    def judge(self, entry: Entry) -> Audit:
        found, line = Audit(), entry.line
        # Others of a batch may share its line.
        item = f"item {entry.item}: " if entry.item else ""
        try:
            episode = Episode.model_validate(entry.content())
        except (Error, ValidationError) as error:
            return Audit(problems=[Problem(line, None, item + describe(error))])
        calls, unread = calls_of(episode)
        found.problems += [Problem(line, None, problem) for problem in unread]
        steps: dict[int, Recorded] = {}
        for index, call in enumerate(calls):
            try:
                steps[index] = Recorded.model_validate(an_object(call, "it"))
            except (Error, ValidationError) as error:
                found.problems.append(Problem(line, index, describe(error)))
        first_time = episode.time or next((step.time for step in steps.values() if step.time), None)
        start = to_instant(first_time) if first_time else self._start
        name = entry.name if episode.id is None else episode.id
        rerun = Rerun(self._gaps, self._first_state, start, name, line, found)
        for index, step in steps.items():
            rerun.take(index, step)
        found.episodes = 1
        found.problems = [replace(each, detail=item + each.detail) for each in found.problems]
        return found


def _state_with(program: Program, given: BaseModel | Mapping[str, Any]) -> Overlay:
    state, model = Overlay(), program.world.model
    state.apply(program.world.missing(state))
    world = World(program.world, state, writable=True)
    try:
        if not isinstance(given, model):
            given = model.model_validate_json(as_json(an_object(given, "it")), by_name=True)
        for name in model.model_fields:
            world.set_field(name, getattr(given, name))
        state.apply(world.differences())
    except (Error, ValueError) as error:
        raise Error(f"the world does not fit {model.__name__}: {describe(error)}") from None
    return state
