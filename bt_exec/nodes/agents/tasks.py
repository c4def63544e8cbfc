"""The subtree that a plan becomes: a call for each task, made once those before it are done."""

import json
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from py_trees.common import Status
from pydantic import ValidationError

from bt_exec.model.authority import Approval
from bt_exec.model.errors import NotStorable
from bt_exec.model.task_graph import Task
from bt_exec.model.tool import Tool
from bt_exec.model.values import redaction
from bt_exec.model.values.unset import text_of
from bt_exec.nodes.agents.plan_check import BadPlan
from bt_exec.nodes.agents.plan_inputs import possible_sources, source_of, stored_name, value_at
from bt_exec.nodes.leaves.act import Act
from bt_exec.sdk import FAILURE, RUNNING, SUCCESS, CallView, Facts, JsonText, Node, Site

MOST_AT_WORK = 64


class PlannedAct(Act):
    parent: "Tasks"

    def __init__(self, task: Task, tool: Tool, approval: Approval | None) -> None:
        super().__init__(tool, lambda: self._checked_arguments(), approval=approval, name=task.id)
        self.task = task

    def prepare(self, site: Site) -> None:
        super().prepare(site)
        site.facts["after"] = self.task.after

    def update(self) -> Status:
        try:
            return super().update()
        except BadPlan as problem:
            return self.fail(str(problem))

    def _checked_arguments(self) -> JsonText:
        """Only now are its inputs known, and so whether it would repeat an earlier plan's work."""
        assert self.parent.parent is not None
        plans = plans_of(self.parent.parent.children)
        sources = [id for each in self.task.inputs.values() for id in possible_sources(each)]
        arguments = Finished(plans, sources).arguments_of(self.task, self.tool)
        earlier = Finished(plan for plan in plans if plan is not self.parent)
        if id := earlier.effect_like(self.tool, arguments):
            raise BadPlan(f"it repeats '{id}', which is finished")
        return arguments


class Tasks(Node):
    """Its children come in an order in which none waits for a later one. A failure stops all.

    A tick looks only at the tasks that are at work and at those that wait for them, so it costs
    the same however long the plan is.
    """

    fails_with_its_child = True
    is_concurrent = True

    @dataclass
    class Memory:
        """Sets of tasks, with a bit for each, in hexadecimal. None until they are worked out."""

        ready: str | None = None
        at_work: str = "0"

    def __init__(self, name: str, acts: Sequence[PlannedAct], trace: int) -> None:
        super().__init__(name, acts)
        self.acts = {act.name: act for act in acts}
        self._trace = trace
        self._followers: dict[str, list[int]] = {name: [] for name in self.acts}
        for place, act in enumerate(acts):
            for earlier in act.task.after:
                self._followers[earlier].append(place)
        self._in_order = [*acts]

    def setup(self, **kwargs: Any) -> None:
        self._bits = {act.site.path: 1 << place for place, act in enumerate(self._in_order)}

    def diagram_facts(self) -> Facts:
        return {"family": "parallel"}

    def activation(self) -> int:
        """Another plan under the same name has other calls."""
        return self._trace

    def update(self) -> Status:
        ready, at_work = self._unfinished()
        # A task whose call has yet to settle has nothing to do.
        waiting = {*self.context.calls.unsettled(self).values()} if at_work else ()
        self.memory, passed = self.Memory(), at_work & sum(map(self._bits.__getitem__, waiting))
        while due := (at_work | ready if at_work.bit_count() < MOST_AT_WORK else at_work) & ~passed:
            bit = due & -due
            act, passed, ready = self._in_order[bit.bit_length() - 1], passed | bit, ready & ~bit
            if (status := self.run(act)) is FAILURE:
                return self.fail(f"task '{act.name}' failed: {self.context.why}")
            at_work = at_work | bit if status is RUNNING else at_work & ~bit
            ready |= self._ready_among(self._followers[act.name]) if status is SUCCESS else 0
        if not (ready or at_work):
            return SUCCESS
        self.memory = self.Memory(f"{ready:x}", f"{at_work:x}")
        return RUNNING

    def _unfinished(self) -> tuple[int, int]:
        """After a stop or an undo, the tasks themselves say how far each has come."""
        if self.status is RUNNING and self.memory.ready is not None:
            return int(self.memory.ready, 16), int(self.memory.at_work, 16)
        acts = self._in_order
        at_work = sum(1 << place for place, act in enumerate(acts) if act.status is RUNNING)
        return self._ready_among(range(len(acts))) & ~at_work, at_work

    def _ready_among(self, places: Iterable[int]) -> int:
        return sum(1 << place for place in places if self._is_ready(self._in_order[place]))

    def _is_ready(self, act: PlannedAct) -> bool:
        # The latest first, which is the likeliest to be unfinished.
        earlier = (self.acts[name] for name in reversed(act.task.after))
        return not act.has_succeeded and all(each.has_succeeded for each in earlier)


def plans_of(children: Iterable[object]) -> list[Tasks]:
    return [child for child in children if isinstance(child, Tasks)]


class Finished(dict[str, tuple[PlannedAct, CallView]]):
    """The tasks of some plans whose calls are done and not undone, by id."""

    def __init__(self, plans: Iterable[Tasks], among: Collection[str] | None = None) -> None:
        for plan in plans:
            for act in filter(None, map(plan.acts.get, plan.acts if among is None else among)):
                if (call := act.context.calls.of(act)) and call.status is SUCCESS:
                    self[act.name] = act, call

    def arguments_of(self, task: Task, tool: Tool) -> JsonText:
        """Raises BadPlan if an input is missing, or is a secret that the tool would lay bare."""
        whole = {name: self._value(each, masked=False) for name, each in task.inputs.items()}
        arguments = JsonText(text_of(task.arguments | whole))
        for name, reference in task.inputs.items():
            masked = self._value(reference, masked=True)
            is_secret = json.dumps(masked) != json.dumps(whole[name])
            if is_secret and _as_recorded(tool, arguments, name) != masked:
                raise BadPlan(f"'{reference}' holds a secret, and '{name}' would not keep it one")
        return arguments

    def effect_like(self, tool: Tool, arguments: JsonText) -> str | None:
        """The task whose effect this call would have a second time, if there is one."""
        calls = {id: call for id, (_, call) in self.items() if call.tool == tool.name}
        if tool.effect == "none" or tool.repeats or not calls:
            return None
        try:
            wanted = tool.arguments.parse(arguments)
        except ValidationError:
            return None  # The gate refuses it, with the reason.
        same = (id for id, call in calls.items() if tool.takes_alike(call.arguments, wanted))
        return next(same, None)

    def _value(self, reference: str, *, masked: bool) -> Any:
        source, path = source_of(reference, self)
        if source not in self:
            raise BadPlan(f"'{source}' is not finished")
        _, call = self[source]
        with suppress(KeyError):
            return value_at(path, call.data(masked=masked), call.result)
        try:
            # A computed field is not stored.
            return value_at(path, call.shown(filtered=False), call.result)
        except KeyError:
            raise BadPlan(f"the result of '{source}' has no '{'.'.join(path)}'") from None


def _as_recorded(tool: Tool, arguments: JsonText, name: str) -> Any:
    """What the ledger would show of one argument."""
    try:
        shown = redaction.shown(tool.arguments.dump(tool.arguments.parse(arguments)))
    except (ValidationError, NotStorable):
        raise BadPlan(f"the arguments of {tool.name}, which hold a secret, do not fit") from None
    return shown.get(stored_name(tool.arguments_type, name))
