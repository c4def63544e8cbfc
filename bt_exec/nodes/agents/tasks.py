"""The subtree that a plan becomes: a call for each task, made once those before it are done."""

import json
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

from py_trees.common import Status
from pydantic import ValidationError

from bt_exec.kernel.build import sketch
from bt_exec.kernel.build.site import Site
from bt_exec.kernel.state.records import CallRecord
from bt_exec.kernel.ticking.run_calls import JsonText, RunCalls
from bt_exec.model.authority import Approval
from bt_exec.model.errors import NotStorable
from bt_exec.model.task_graph import Task
from bt_exec.model.tool import Tool
from bt_exec.model.values import redaction
from bt_exec.nodes.agents.plan_check import BadPlan
from bt_exec.nodes.agents.plan_inputs import possible_sources, source_of, stored_name, value_at
from bt_exec.nodes.leaves.act import Act
from bt_exec.sdk.node import SUCCEEDED, Node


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
    """Its children come in an order in which none waits for a later one. A failure stops all."""

    fails_with_its_child = True
    is_concurrent = True

    def __init__(self, name: str, acts: Sequence[PlannedAct], trace: int) -> None:
        super().__init__(name, acts)
        self.acts = {act.name: act for act in acts}
        self._trace = trace

    def diagram_facts(self) -> sketch.Row:
        return {"family": "parallel"}

    def activation(self) -> int:
        """Another plan under the same name has other calls."""
        return self._trace

    def update(self) -> Status:
        done: set[str] = set()
        for name, act in self.acts.items():
            is_due = act.stage != SUCCEEDED and done.issuperset(act.task.after)
            if is_due and self.run(act) is Status.FAILURE:
                return self.fail(f"task '{name}' failed: {self.context.why}")
            if act.stage == SUCCEEDED:
                done.add(name)
        return Status.SUCCESS if len(done) == len(self.acts) else Status.RUNNING


def plans_of(children: Iterable[object]) -> list[Tasks]:
    return [child for child in children if isinstance(child, Tasks)]


class Finished(dict[str, tuple[PlannedAct, CallRecord]]):
    """The tasks of some plans whose calls are done and not undone, by id."""

    def __init__(self, plans: Iterable[Tasks], among: Collection[str] | None = None) -> None:
        for plan in plans:
            for act in filter(None, map(plan.acts.get, plan.acts if among is None else among)):
                if (call := act.context.calls.of(act)) and call.phase == "done":
                    self[act.name] = act, call

    def arguments_of(self, task: Task, tool: Tool) -> JsonText:
        """Raises BadPlan if an input is missing, or is a secret that the tool would lay bare."""
        whole = {name: self._value(each, RunCalls.data) for name, each in task.inputs.items()}
        arguments = JsonText(json.dumps(task.arguments | whole))
        for name, reference in task.inputs.items():
            masked = self._value(reference, RunCalls.without_secrets)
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
        same = (id for id, call in calls.items() if tool.arguments.load(call.arguments) == wanted)
        return next(same, None)

    def _value(self, reference: str, read: Callable[[RunCalls, CallRecord], Any]) -> Any:
        source, path = source_of(reference, self)
        if source not in self:
            raise BadPlan(f"'{source}' is not finished")
        act, call = self[source]
        calls = act.context.calls
        try:
            return value_at(path, read(calls, call), calls.result(call))
        except KeyError:
            raise BadPlan(f"the result of '{source}' has no '{'.'.join(path)}'") from None


def _as_recorded(tool: Tool, arguments: JsonText, name: str) -> Any:
    """What the ledger would show of one argument."""
    try:
        shown = redaction.shown(tool.arguments.dump(tool.arguments.parse(arguments)))
    except (ValidationError, NotStorable):
        raise BadPlan(f"the arguments of {tool.name}, which hold a secret, do not fit") from None
    return shown.get(stored_name(tool.arguments_type, name))
