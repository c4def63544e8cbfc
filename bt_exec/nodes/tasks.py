"""The subtree that a plan becomes: a call for each task, made once those before it are done."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from py_trees.common import Status
from pydantic import BaseModel, ValidationError

from bt_exec.kernel import sketch
from bt_exec.kernel.node import SUCCEEDED, Node
from bt_exec.kernel.records import CallRecord
from bt_exec.kernel.run_calls import JsonText
from bt_exec.kernel.site import Site
from bt_exec.model.authority import Approval
from bt_exec.model.task_graph import Task
from bt_exec.model.tool import Tool
from bt_exec.nodes.act import Act
from bt_exec.nodes.plan_check import BadPlan, source_of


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
        arguments = Finished(plans if self.task.inputs else ()).arguments_of(self.task)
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
        for act in self.acts.values():
            is_ready = all(self.acts[name].stage == SUCCEEDED for name in act.task.after)
            if act.stage != SUCCEEDED and is_ready and self.run(act) is Status.FAILURE:
                return self.fail(f"task '{act.name}' failed: {self.context.why}")
        is_done = all(act.stage == SUCCEEDED for act in self.acts.values())
        return Status.SUCCESS if is_done else Status.RUNNING


def plans_of(children: Iterable[object]) -> list[Tasks]:
    return [child for child in children if isinstance(child, Tasks)]


class Finished(dict[str, tuple[PlannedAct, CallRecord]]):
    """The tasks of some plans whose calls are done and not undone, by id."""

    def __init__(self, plans: Iterable[Tasks]) -> None:
        for act in (act for plan in plans for act in plan.acts.values()):
            if (call := act.context.calls.of(act)) and call.phase == "done":
                self[act.name] = act, call

    def arguments_of(self, task: Task) -> JsonText:
        """Raises BadPlan for an input that is not there, which no default may stand in for."""
        inputs = {name: self._value(reference) for name, reference in task.inputs.items()}
        return JsonText(json.dumps(task.arguments | inputs))

    def effect_like(self, tool: Tool, arguments: JsonText) -> str | None:
        """The task whose effect this call would have a second time, if there is one."""
        calls = {id: call for id, (_, call) in self.items() if call.tool == tool.name}
        if tool.effect == "none" or not calls:
            return None
        try:
            wanted = tool.arguments.parse(arguments)
        except ValidationError:
            return None  # The gate refuses it, with the reason.
        same = (id for id, call in calls.items() if tool.arguments.load(call.arguments) == wanted)
        return next(same, None)

    def _value(self, reference: str) -> Any:
        source, field = source_of(reference, self)
        if source not in self:
            raise BadPlan(f"'{source}' is not finished")
        act, call = self[source]
        data = act.context.calls.data(call)
        if field is None:
            return data
        # The planner knows a field by the name in the schema, which may be an alias.
        kind = act.tool.result_type
        fields = kind.model_fields if type(kind) is type(BaseModel) else {}
        stored = next((n for n, info in fields.items() if info.validation_alias == field), field)
        if not (isinstance(data, dict) and stored in data):
            raise BadPlan(f"the result of '{source}' has no '{field}'")
        return data[stored]
